"""The paper's Table 1, measured on a data folder, and its Table 2, quoted."""

import contextlib
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

from cat_bert.core.dialogue import Dialogue, NoSpan, Span
from cat_bert.core.output.tables import ResultTable
from cat_bert.core.text.overlap import mean
from cat_bert.errors import InputError
from cat_bert.research.experiments.published_figures import TABLE_1, TABLE_2
from cat_bert.research.tasks import PUBLIC_DATASETS, DatasetTask, dataset_task

_COLUMNS = {
    "Questions": ",.0f",
    "Dialogues": ",.0f",
    "Questions a dialogue": ".1f",
    "Words a question": ".1f",
    "Words an answer": ".1f",
    "Words a passage": ".0f",
    "% unanswerable": ".1f",
}

logger = logging.getLogger(__name__)


def table_1(data_dir: Path) -> ResultTable:
    if not data_dir.is_dir():
        raise InputError(f"`data_dir`={data_dir}: no such folder")
    rows, measured = [], False
    for task in _tasks_in(data_dir):
        for split in ("train", "dev", "test"):
            path, name = task.find_file(data_dir, split), f"{task.name} {split}"
            if cells := _measured(task, path):
                rows.append([name, "this folder", *cells])
                measured = True
            if published := TABLE_1.get((task.name, split)):
                rows.append([name, "the paper", *_cells(published)])
    if not measured:
        raise InputError(f"`data_dir`={data_dir}: holds no TASK/train.json or TASK/dev.json")
    note = (
        "Words are split at white space. An answer is the span that is trained on, which for CoQA "
        "is the rationale. For SQuAD a dialogue is a passage. No reading that we tried gives the "
        "paper's unanswerable share for CoQA."
    )
    return ResultTable("Table 1: the data", ["Split", "Figures from", *_COLUMNS], rows, note)


def measure(task: DatasetTask, dialogues: Sequence[Dialogue]) -> tuple[float, ...]:
    passages = [dialogue.passage for dialogue in dialogues]
    if task.name == "squad2":
        passages = list(dict.fromkeys(passages))
    turns = [(dialogue.passage, turn) for dialogue in dialogues for turn in dialogue.turns]
    answers = [p[t.label.start : t.label.end] for p, t in turns if isinstance(t.label, Span)]
    return (
        len(turns),
        len(passages),
        len(turns) / len(passages),
        *(
            mean([len(text.split()) for text in texts])
            for texts in ([turn.question for _, turn in turns], answers, passages)
        ),
        100 * mean([turn.label is NoSpan.UNANSWERABLE for _, turn in turns]),
    )


def _measured(task: DatasetTask, path: Path) -> list[str] | None:
    """Table 1's cells for one file. An unreadable file outside the public tasks is skipped."""
    try:
        return _cells(measure(task, task.read(path))) if path.is_file() else None
    except InputError as error:
        if task.is_public:
            raise
        logger.warning("Left out of Table 1: %s", error)
        return None


def _tasks_in(data_dir: Path) -> Iterator[DatasetTask]:
    yield from PUBLIC_DATASETS.values()
    for name in sorted({path.name.lower() for path in data_dir.glob("*/")} - set(PUBLIC_DATASETS)):
        with contextlib.suppress(InputError):  # The folder's name is not a valid task name.
            if (task := dataset_task(name)).name == name:
                yield task


def _cells(values: Sequence[float]) -> list[str]:
    return [format(value, spec) for value, spec in zip(values, _COLUMNS.values(), strict=True)]


def table_2() -> ResultTable:
    rows = [
        [name, *(f"{value:.1f}" for value in (*scores, sum(scores)))]
        for name, scores in TABLE_2.items()
    ]
    note = "The paper's figures, on QuAC's test set. That set is hidden, so none was rerun."
    return ResultTable(
        "Table 2: the leaderboard", ["System", "F1", "HEQ-Q", "HEQ-D", "Total"], rows, note
    )
