"""Time and peak memory as the data, the model and the passage grow.

    python -m benchmarks.speed.scale --data_dir=D [--only prepare corpus bert_base passage]

Each figure is for a whole command in a process of its own, start-up included.
"""

import argparse
import itertools
import json
import re
import tempfile
from pathlib import Path

from benchmarks.speed.processes import CAT_BERT, measure
from benchmarks.speed.workloads import BERT_BASE, MINILM
from cat_bert.research.tasks import PUBLIC_DATASETS

# The official training sets' numbers of questions.
FULL_SIZE = {"quac": 83_568, "coqa": 108_647, "squad2": 130_319}


def report(title: str, *arguments: str) -> None:
    _, seconds, peak_gb = measure(*CAT_BERT, *arguments)
    print(f"{title}: {seconds:.0f} s, {peak_gb:.2f} GB", flush=True)


def generate(source: Path, target: Path, questions: int) -> Path:
    """Repeats a file's entries up to `questions`, each copy with ids and texts of its own."""
    entries: list[str] = []
    for entry in json.loads(source.read_text(encoding="utf-8"))["data"]:
        paragraphs = [{"paragraphs": [paragraph]} for paragraph in entry.get("paragraphs", ())]
        entries += map(json.dumps, paragraphs or [entry])
    target.parent.mkdir(parents=True, exist_ok=True)
    with target.open("w") as file:
        file.write('{"data": [')
        for number, text in enumerate(itertools.cycle(entries)):
            copy = number // len(entries)
            entry = json.loads(re.sub(r'"(id|question)": "', rf'"\1": "{copy} ', text))
            record, key = (
                (entry, "story") if "story" in entry else (entry["paragraphs"][0], "context")
            )
            body, marker, _ = record[key].partition(" CANNOTANSWER")
            record[key] = f"{body} {number}{marker}"
            file.write("," * (number > 0) + json.dumps(entry))
            questions -= len(record.get("qas") or record["questions"])
            if questions <= 0:
                break
        file.write("]}")
    return target


def generate_datasets(data_dir: Path, folder: Path, sizes: dict[str, int]) -> Path:
    for task, questions in sizes.items():
        generate(data_dir / task / "train.json", folder / task / "train.json", questions)
        generate(data_dir / task / "dev.json", folder / task / "dev.json", 10)
    return folder


def prepare(data_dir: Path, scratch: Path) -> None:
    for count in (10_000, 100_000):
        source = generate(data_dir / "quac/train.json", scratch / f"{count}.json", count)
        report(
            f"Prepare {count:,} QuAC questions",
            *("prepare", "--task=quac", f"--input_file={source}", f"--records_dir={scratch}/r"),
            *("--recipe=paper_base", f"--backbone={MINILM}"),
        )


def corpus(data_dir: Path, scratch: Path) -> None:
    for divisor in (10, 1):
        sizes = {task: count // divisor for task, count in FULL_SIZE.items()}
        data = generate_datasets(data_dir, scratch / f"data{divisor}", sizes)
        report(
            f"Prepare {sum(sizes.values()):,} questions and train MiniLM for 20 steps",
            *("train", f"--data_dir={data}", "--recipe=paper_base", f"--backbone={MINILM}"),
            *("--num_train_steps=20", f"--output_dir={scratch}/run{divisor}"),
        )


def bert_base(data_dir: Path, scratch: Path) -> None:
    data = generate_datasets(data_dir, scratch / "data", dict.fromkeys(FULL_SIZE, 1000))
    report(
        "Train BERT-base for 6 steps at batch 12 and length 512, score and export",
        *("train", f"--data_dir={data}", "--recipe=paper_base", f"--backbone={BERT_BASE}"),
        *("--num_train_steps=6", "--save_checkpoints_steps=3", f"--output_dir={scratch}/run"),
    )


def passage(data_dir: Path, scratch: Path) -> None:
    dialogues = PUBLIC_DATASETS["quac"].read(data_dir / "quac/train.json")
    words = [word for dialogue in dialogues for word in dialogue.passage.split()]
    for count in (10_000, 100_000):
        text = " ".join(itertools.islice(itertools.cycle(words), count))
        (scratch / "passage.txt").write_text(text, encoding="utf-8")
        report(
            f"Ask the bundled model about {count:,} words",
            *("ask", f"--passage_file={scratch}/passage.txt", "--question=Who won the award?"),
        )


def main() -> None:
    measurements = {each.__name__: each for each in (prepare, corpus, bert_base, passage)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data_dir", type=Path, required=True)
    parser.add_argument("--only", nargs="+", choices=[*measurements], default=[*measurements])
    args = parser.parse_args()
    for name in args.only:
        with tempfile.TemporaryDirectory() as scratch:
            measurements[name](args.data_dir, Path(scratch))


if __name__ == "__main__":
    main()
