"""Makes the bundled model's training folder from a folder of QuAC, CoQA and SQuAD 2.0.

CoQA's stories that may not be redistributed are left out, and the conversations in
`data_prep/conversations` are added to the rest, so that one head learns from both.
"""

import json
import shutil
from pathlib import Path
from typing import Any

from absl import app, flags

_DATA_DIR = flags.DEFINE_string("data_dir", None, "Holds TASK/train.json.", required=True)
_OUTPUT_DIR = flags.DEFINE_string("output_dir", None, "A new folder to write.", required=True)

# The other sources, MCTest and RACE, are for non-commercial research only.
_OPEN_SOURCES = ("wikipedia", "gutenberg", "cnn")
_CONVERSATIONS = Path(__file__).parent / "conversations"
# A run needs dev files. These small ones end it quickly, and `cat-bert evaluate` scores it.
_SAMPLE = Path(__file__).parents[1] / "cat_bert" / "sample"


def as_coqa_story(dialogue: dict[str, Any]) -> dict[str, Any]:
    questions, answers = [], []
    for number, turn in enumerate(dialogue["turns"], 1):
        quoted = turn.get("evidence", turn["answer"])
        start = turn.get("evidence_start", turn.get("answer_start", -1))
        questions.append({"turn_id": number, "input_text": turn["question"]})
        answers.append(
            {
                "turn_id": number,
                "input_text": turn["answer"] or "unknown",
                "span_text": quoted or "unknown",
                "span_start": start,
                "span_end": start + len(quoted) if quoted else -1,
            }
        )
    story = {"source": "written", "id": dialogue["id"], "story": dialogue["passage"]}
    return story | {"questions": questions, "answers": answers}


def write_folder(data_dir: Path, output_dir: Path) -> None:
    official = json.loads((data_dir / "coqa/train.json").read_bytes())
    stories = [story for story in official["data"] if story["source"] in _OPEN_SOURCES]
    for path in sorted(_CONVERSATIONS.glob("*.jsonl")):
        stories += [as_coqa_story(json.loads(line)) for line in path.read_bytes().splitlines()]
    for task in ("coqa", "quac", "squad2"):
        (output_dir / task).mkdir(parents=True)
        shutil.copyfile(_SAMPLE / task / "dev.json", output_dir / task / "dev.json")
    (output_dir / "coqa/train.json").write_text(json.dumps(official | {"data": stories}))
    for task in ("quac", "squad2"):
        shutil.copyfile(data_dir / task / "train.json", output_dir / task / "train.json")


if __name__ == "__main__":
    app.run(lambda _: write_folder(Path(_DATA_DIR.value), Path(_OUTPUT_DIR.value)))
