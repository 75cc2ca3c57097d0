"""Time and peak memory as the data, the model and the passage grow.

    python benchmarks/scale.py --data_dir=D [--only prepare corpus bert_base passage]
    python benchmarks/scale.py --only word history

The first four figures are for a whole command in a process of its own, start-up included. The last
two give the model's part to random logits, and so time only the work around it.
"""

import argparse
import itertools
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from cat_bert.config import FeatureConfig
from cat_bert.core import machine
from cat_bert.core.runtimes.base import Logits, Runtime
from cat_bert.research.tasks import PUBLIC_DATASETS

if TYPE_CHECKING:
    from cat_bert import Reader

# The official training sets' numbers of questions.
FULL_SIZE = {"quac": 83_568, "coqa": 108_647, "squad2": 130_319}


def measure(title: str, *arguments: str) -> None:
    start = time.perf_counter()
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(
            [sys.executable, "-m", "cat_bert", *arguments], stdout=log, stderr=log
        )
        _, status, usage = os.wait4(process.pid, 0)
        log.seek(0)
        if status:
            sys.exit(log.read())
    print(
        f"{title}: {time.perf_counter() - start:.0f} s, {usage.ru_maxrss / 1e6:.2f} GB", flush=True
    )


def generate(source: Path, target: Path, questions: int) -> Path:
    """Repeats a file's entries up to `questions`, each copy with ids and texts of its own."""
    entries = []
    for entry in json.loads(source.read_text(encoding="utf-8"))["data"]:
        parts = [{"paragraphs": [part]} for part in entry.get("paragraphs", ())]
        entries += [json.dumps(part) for part in parts or [entry]]
    target.parent.mkdir(parents=True, exist_ok=True)
    with target.open("w") as file:
        file.write('{"data": [')
        for number, text in enumerate(itertools.cycle(entries)):
            entry = json.loads(
                re.sub(r'"(id|question)": "', rf'"\1": "{number // len(entries)} ', text)
            )
            holder, key = (
                (entry, "story") if "story" in entry else (entry["paragraphs"][0], "context")
            )
            body, word, _ = holder[key].partition(" CANNOTANSWER")
            holder[key] = f"{body} {number}{word}"
            file.write("," * (number > 0) + json.dumps(entry))
            questions -= len(holder.get("qas") or holder["questions"])
            if questions <= 0:
                break
        file.write("]}")
    return target


def corpus(data_dir: Path, folder: Path, sizes: dict[str, int]) -> str:
    for task, questions in sizes.items():
        generate(data_dir / task / "train.json", folder / task / "train.json", questions)
        generate(data_dir / task / "dev.json", folder / task / "dev.json", 10)
    return f"--data_dir={folder}"


class RandomLogits(Runtime):
    def by_head(self, windows: Sequence[dict[str, np.ndarray]]) -> list[list[Logits]]:
        random = np.random.default_rng(0)
        pairs = [random.normal(size=(len(window["input_word_ids"]), 2)) for window in windows]
        return [[Logits(pair[:, 0], pair[:, 1], np.empty(0))] for pair in pairs]


def reader_without_a_model() -> "Reader":
    """It reads history, and has byte pairs, which split a long word where BERT sees one [UNK]."""
    machine.prepare_tensorflow()
    from cat_bert import Reader
    from cat_bert.core.features.featurizer import Featurizer
    from cat_bert.core.inference.loading import load_bundle
    from cat_bert.core.inference.predictor import Predictor
    from cat_bert.core.tokenizers.factory import tokenizer_for

    bundle = load_bundle("deepset/tinyroberta-squad2")
    spec = replace(bundle.spec, features=FeatureConfig())
    tokenizer = tokenizer_for(spec, bundle.vocabulary)
    featurizer = Featurizer(tokenizer, spec.features, PUBLIC_DATASETS["quac"])
    reader = Reader(Predictor(spec, featurizer, RandomLogits(), "quac"))
    reader.conversation("Warm up.").ask("Why?")
    return reader


def time_conversation(title: str, reader: "Reader", passage: str, turns: int) -> None:
    start = time.perf_counter()
    conversation = reader.conversation(passage)
    for turn in range(turns):
        conversation.ask(f"What else is said about it, apart from those {turn} things?")
    print(f"{title}: {time.perf_counter() - start:.2f} s", flush=True)


def time_around_the_model(checks: list[str]) -> None:
    reader = reader_without_a_model()
    for count in (10_000, 100_000, 900_000) if "word" in checks else ():
        word = "".join(np.random.default_rng(0).choice(list("ACGT"), count))
        passage = f"The sequence of the gene is {word}. It was found in 1990."
        time_conversation(f"Widen answers around a word of {count:,} letters", reader, passage, 1)
    for count in (300, 3_000) if "history" in checks else ():
        passage = "The ferry leaves at noon, and a ticket costs six pounds."
        time_conversation(f"Hold a conversation of {count:,} turns", reader, passage, count)


def measure_commands(data_dir: Path, checks: list[str]) -> None:
    quac = data_dir / "quac" / "train.json"
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        for count in (10_000, 100_000) if "prepare" in checks else ():
            source = generate(quac, scratch / f"{count}.json", count)
            measure(
                f"Prepare {count:,} QuAC questions",
                *("prepare", "--task=quac", f"--input_file={source}", f"--records_dir={scratch}/r"),
                *("--recipe=paper_base", "--backbone=cross-encoder/ms-marco-MiniLM-L6-v2"),
            )
        for divisor in (10, 1) if "corpus" in checks else ():
            sizes = {task: count // divisor for task, count in FULL_SIZE.items()}
            measure(
                f"Prepare {sum(sizes.values()):,} questions and train MiniLM for 20 steps",
                *("train", corpus(data_dir, scratch / f"data{divisor}", sizes)),
                *("--recipe=paper_base", "--backbone=cross-encoder/ms-marco-MiniLM-L6-v2"),
                *("--num_train_steps=20", f"--output_dir={scratch}/run{divisor}"),
            )
        if "bert_base" in checks:
            measure(
                "Train BERT-base for 6 steps at batch 12 and length 512, score and export",
                *("train", corpus(data_dir, scratch / "data", dict.fromkeys(FULL_SIZE, 1000))),
                *("--recipe=paper_base", "--backbone=google-bert/bert-base-uncased"),
                *(
                    "--num_train_steps=6",
                    "--save_checkpoints_steps=3",
                    f"--output_dir={scratch}/run",
                ),
            )
        for count in (10_000, 100_000) if "passage" in checks else ():
            words = (word for d in PUBLIC_DATASETS["quac"].read(quac) for word in d.passage.split())
            text = " ".join(itertools.islice(itertools.cycle(words), count))
            (scratch / "passage.txt").write_text(text, encoding="utf-8")
            measure(
                f"Ask the bundled model about {count:,} words",
                *("ask", f"--passage_file={scratch}/passage.txt", "--question=Who won the award?"),
            )


def main() -> None:
    on_data, on_no_data = ["prepare", "corpus", "bert_base", "passage"], ["word", "history"]
    checks = on_data + on_no_data
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data_dir", type=Path)
    parser.add_argument("--only", nargs="+", choices=checks, default=checks)
    args = parser.parse_args()
    if set(args.only) & set(on_data):
        if args.data_dir is None:
            parser.error(f"--data_dir is required for {', '.join(on_data)}")
        measure_commands(args.data_dir, args.only)
    if set(args.only) & set(on_no_data):
        time_around_the_model(args.only)


if __name__ == "__main__":
    main()
