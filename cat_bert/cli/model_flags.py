"""The flags that load a model to answer with, and the passage to ask it about."""

import logging
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING

from cat_bert import files
from cat_bert.cli.parsing import Flags
from cat_bert.config import BUNDLED, PRECISIONS
from cat_bert.dialogue import MAX_PASSAGE_CHARACTERS

if TYPE_CHECKING:
    from cat_bert.inference.reader import Reader

MODEL_HELP = "bundled, a run folder, an export, or a Hugging Face question-answering checkpoint."

logger = logging.getLogger(__name__)


def define_runtime(flags: Flags) -> None:
    flags.add("precision", PRECISIONS, "The type to compute in.", "auto")
    flags.add(
        "null_score_diff_threshold",
        float,
        "Abstain when no answer beats the best span by more than this. By default the model's own.",
    )


def define_reader(flags: Flags) -> None:
    flags.add("model", str, MODEL_HELP, BUNDLED)
    flags.add("task", str, "Whose head answers. By default the target task's.")
    define_runtime(flags)


def define_passage(flags: Flags) -> None:
    flags.add("passage_file", Path, "The text to ask about.", required=True)


def read_passage(args: SimpleNamespace) -> str:
    return files.read_text(args.passage_file, MAX_PASSAGE_CHARACTERS)


def load_reader(args: SimpleNamespace) -> "Reader":
    from cat_bert.inference.reader import Reader

    reader = Reader.load(
        args.model,
        args.task,
        precision=args.precision,
        null_score_diff_threshold=args.null_score_diff_threshold,
    )
    if not reader.uses_history:
        logger.info(
            "%s is single-turn: it reads each question on its own. The bundled model, which is the "
            "default, follows a conversation.",
            args.model,
        )
    return reader
