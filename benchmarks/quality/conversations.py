"""Holds conversations about real licences and manuals, on the model's own history.

The documents come with Debian and with Python. The questions and their labels, in
`conversations.jsonl`, are model-written and model-labelled, and no model was trained on them. An
answer is right if it holds one of the turn's phrases, and a turn with none has no answer.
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
    held = any(re.search(rf"(?<!\w){re.escape(phrase)}", text) for phrase in quotable)
    return "right" if held else "wrong"


def main(_: list[str]) -> None:
    reader = Reader.load(MODEL.value)
    tallies: dict[str, Counter[str]] = {}
    for line in Path(__file__).with_suffix(".jsonl").read_text(encoding="utf-8").splitlines():
        evaluate_conversations = json.loads(line)
        text = document(evaluate_conversations["document"])
        text = text[text.index(evaluate_conversations["from"]) :]
        chat = reader.conversation(
            text.partition(evaluate_conversations["to"])[0]
            if evaluate_conversations["to"]
            else text
        )
        print(f"\n{evaluate_conversations['document']}")
        for turn in evaluate_conversations["turns"]:
            answer = chat.ask(turn["question"])
            result = verdict(answer, turn["right"])
            group = "follow-ups" if turn["follows"] else "other questions"
            for name in ("all", group if turn["right"] else "not in the text"):
                tallies.setdefault(name, Counter())[result] += 1
            said = " ".join(answer.text.split()) or "(no answer)"
            print(f"  {result:<10}{turn['question']}  ->  {said} ({answer.score:.0%})")
    print()
    for name, tally in tallies.items():
        print(f"{name}: {tally.total()} turns; {dict(tally)}")


if __name__ == "__main__":
    app.run(main)
