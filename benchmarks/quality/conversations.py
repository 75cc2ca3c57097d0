"""Holds conversations about real licences and manuals, on the model's own history.

The documents come with Debian and with Python. The questions and their labels, in
`conversations.jsonl`, are model-written and model-labelled, and no model was trained on them. An
answer is right if it contains one of the turn's phrases, and a turn with none has no answer.
"""

import importlib
import json
import re
import sys
import sysconfig
from collections import Counter
from pathlib import Path

from absl import app, flags

from cat_bert import Answer, Reader

MODEL = flags.DEFINE_string("model", "bundled", "The model to ask.")
LICENCES = flags.DEFINE_string("licences", "/usr/share/common-licenses", "Debian's licences.")


def document(name: str) -> str:
    if name in sys.stdlib_module_names:
        return importlib.import_module(name).__doc__ or ""
    if name == "python-licence":
        return Path(sysconfig.get_path("stdlib"), "LICENSE.txt").read_text(encoding="utf-8")
    return Path(LICENCES.value, name).read_text(encoding="utf-8")


def verdict(answer: Answer, phrases: list[str] | None) -> str:
    if answer.kind == "none":
        return "abstained" if phrases else "right"
    if answer.kind != "span":
        return "right" if answer.kind in (phrases or ()) else "wrong"
    text = " ".join(answer.text.split())
    quotable = [phrase for phrase in phrases or () if phrase not in ("yes", "no")]
    is_found = any(re.search(rf"(?<!\w){re.escape(phrase)}", text) for phrase in quotable)
    return "right" if is_found else "wrong"


def main(_: list[str]) -> None:
    reader = Reader.load(MODEL.value)
    counts: dict[str, Counter[str]] = {}
    for line in Path(__file__).with_suffix(".jsonl").read_text(encoding="utf-8").splitlines():
        row = json.loads(line)
        text = document(row["document"])
        text = text[text.index(row["from"]) :]
        chat = reader.conversation(text.partition(row["to"])[0] if row["to"] else text)
        print(f"\n{row['document']}")
        for turn in row["turns"]:
            answer = chat.ask(turn["question"])
            result = verdict(answer, turn["right"])
            group = "follow-ups" if turn["follows"] else "other questions"
            for name in ("all", group if turn["right"] else "not in the text"):
                counts.setdefault(name, Counter())[result] += 1
            reply = " ".join(answer.text.split()) or "(no answer)"
            print(f"  {result:<10}{turn['question']}  ->  {reply} ({answer.score:.0%})")
    print()
    for name, count in counts.items():
        print(f"{name}: {count.total()} turns; {dict(count)}")


if __name__ == "__main__":
    app.run(main)
