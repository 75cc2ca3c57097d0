"""Packs the windows that the bundled model is trained on, with labels for each head."""

import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from random import Random

import numpy as np
from absl import app, flags

from cat_bert.core.features.featurizer import Featurizer
from cat_bert.core.modeling.network import WINDOW_INPUTS
from cat_bert.core.storage.bundle import Bundle
from cat_bert.core.tasks import get_task
from cat_bert.core.tokenizers.factory import tokenizer_for
from data_prep.bundled import manuals, public, settings, templates, written
from data_prep.bundled.examples import Example
from data_prep.bundled.windows import Labelled, windows_of, with_unrelated_passages

MANUALS_ROOT = flags.DEFINE_string("manuals_root", "/", "Where the manuals' packages are unpacked.")
QUESTIONS_DIR = flags.DEFINE_string("questions_dir", None, "CLAPnq and contracts.", required=True)


def examples(random: np.random.Generator) -> Iterator[list[Example]]:
    data, more = Path(settings.DATA_DIR.value), Path(settings.MORE_DATA_DIR.value)
    yield list(public.coqa(public.coqa_stories(data, more), random))
    yield list(public.quac("quac", data / "quac/train.json"))
    yield list(public.quac("doqa", more / "doqa_cooking_train.json"))
    yield list(public.squad(data / "squad2/train.json", random))
    yield list(public.boolq(more / "boolq_train.jsonl", random))
    yield list(public.doc2dial(more, random))
    yield list(public.clapnq(Path(QUESTIONS_DIR.value), random))
    yield list(public.contracts(Path(QUESTIONS_DIR.value), random))
    for folder in ("conversations", "written"):
        yield list(written.of_dialogues(folder, written.dialogues_in(folder), random))
    yield list(written.with_distractors(written.dialogues_in("written")[::2], random))
    synthetic = [*templates.tables(600, Random(0)), *templates.settings(250, Random(0))]
    yield list(written.of_dialogues("templates", synthetic, random))
    with tempfile.TemporaryDirectory() as scratch:
        for manual in manuals.MANUALS:
            pages = manuals.gather(manual, Path(MANUALS_ROOT.value), Path(scratch))
            yield list(written.of_manual(manual, pages))


def write_windows(start: Bundle, folder: Path) -> None:
    tokenizer, random = tokenizer_for(start.spec, start.vocabulary), np.random.default_rng(0)
    featurizer = Featurizer(tokenizer, start.spec.features, get_task("coqa"))
    windows: list[Labelled] = []
    for some in examples(random):
        windows += windows_of(with_unrelated_passages(some, random), featurizer, random)
    print(Counter(window.source for window in windows))
    arrays = {
        name: np.concatenate([window.inputs[name] for window in windows]).astype(np.uint16)
        for name in WINDOW_INPUTS
    }
    arrays["lengths"] = np.array([len(window.inputs["input_word_ids"]) for window in windows])
    for field in ("source", "is_held_out", "labels"):
        arrays[field] = np.array([getattr(window, field) for window in windows])
    np.savez_compressed(folder / "windows.npz", allow_pickle=False, **arrays)


def main(_: list[str]) -> None:
    folder = Path(settings.PACK_DIR.value)
    folder.mkdir(parents=True, exist_ok=True)
    write_windows(settings.starting_model(), folder)


if __name__ == "__main__":
    app.run(main)
