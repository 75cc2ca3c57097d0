"""Marks 50 answers about a TV's manual on the page, trains on them, and scores other questions.

    python -m benchmarks.corrections --questions_dir=questions --work_dir=data/corrections

The questions and answers are those of Nandy et al. 2021. The script stands in for the person: it
presses Right where the reply holds a marked sentence, and otherwise selects the marked sentences.
The questions that are scored are about other sections than those. Each finished step is kept.
"""

import argparse
import json
import re
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from playwright.sync_api import Page, expect

from benchmarks.browsing import ask, opened_page, wait_for_the_viewer
from cat_bert.research.held_out import stable_hash

CORRECTIONS = 50
_MIN_SENTENCE_LENGTH = 25
_SELECT = """([start, end]) => {
    const edge = (offset, isInside) => {
        const pieces = [...document.querySelectorAll("#shown [data-at]")];
        const piece = pieces.findLast((each) => isInside(Number(each.dataset.at)));
        return [piece.firstChild, offset - piece.dataset.at];
    };
    const edges = [...edge(start, (at) => at <= start), ...edge(end, (at) => at < end)];
    getSelection().setBaseAndExtent(...edges);
}"""


class Marked(NamedTuple):
    question: str
    document: str
    start: int
    end: int
    sentences: list[str]


def marked_questions(rows: list[dict[str, Any]], texts: dict[str, str]) -> list[Marked]:
    """The answers were retyped. This keeps those that are mostly sentences of one section."""
    found = {}
    for row in rows:
        typed = [
            s for s in re.split(r"(?<=[.!?])\s+", row["answer"]) if len(s) >= _MIN_SENTENCE_LENGTH
        ]
        for name in row["documents"]:
            held = [sentence for sentence in typed if sentence in texts[name]]
            if held and 2 * len("".join(held)) >= len(row["answer"]):
                start = min(texts[name].index(sentence) for sentence in held)
                end = max(texts[name].index(sentence) + len(sentence) for sentence in held)
                if end - start <= 1500:
                    found[row["question"]] = Marked(row["question"], name, start, end, held)
    return sorted(found.values(), key=lambda marked: stable_hash(marked.question))


def correct(page: Page, marked: Marked) -> None:
    page.click("#new")
    expect(page.locator(".turn")).to_have_count(0)
    ask(page, marked.question)
    if any(sentence in page.locator(".answer").first.inner_text() for sentence in marked.sentences):
        page.get_by_role("button", name="Right", exact=True).click()
        return
    page.fill("#filter", marked.document)
    page.locator("#documents .name").first.click()
    expect(page.locator("#viewer-title")).to_have_text(marked.document)
    wait_for_the_viewer(page)
    page.evaluate(_SELECT, [marked.start, marked.end])
    page.click("#use")
    expect(page.locator(".score").first).to_have_text("Corrected")


def cat_bert(*flags: str) -> str:
    return subprocess.check_output([sys.executable, "-m", "cat_bert", *flags], text=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--questions_dir", type=Path, required=True)
    parser.add_argument("--work_dir", type=Path, default=Path("data/corrections"))
    args = parser.parse_args()
    work, manual = args.work_dir, args.work_dir / "manual"
    documents, rows = (
        list(map(json.loads, (args.questions_dir / name).read_bytes().splitlines()))
        for name in ("tv_manual_documents.jsonl", "tv_manual_questions.jsonl")
    )
    texts = {each["name"]: each["text"] for each in documents}
    if not manual.exists():
        manual.mkdir(parents=True)
        for name, text in texts.items():
            (manual / name).write_text(text, encoding="utf-8")
    by_section = sorted(marked_questions(rows, texts), key=lambda each: stable_hash(each.document))
    taught = by_section[:CORRECTIONS]
    others = [each for each in by_section if each.document not in {t.document for t in taught}]
    lines = [
        {"question": m.question, "documents": [m.document], "evidence": m.sentences} for m in others
    ]
    (work / "others.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))

    if not (file := work / "data" / "manual" / "train.jsonl").exists():
        with opened_page([f"--documents={manual}"]) as page:
            for marked in taught:
                correct(page, marked)
            with page.expect_download() as saving:
                page.get_by_role("button", name=f"Download corrections ({CORRECTIONS})").click()
            saving.value.save_as(file)
    flags = ["--tasks=manual", f"--data_dir={work / 'data'}", f"--output_dir={work / 'run'}"]
    cat_bert("train", "--recipe=few_shot", *flags)

    right = {}
    for name, model in (("before", "bundled"), ("after", work / "run")):
        if not (scores := work / f"{name}.json").exists():
            flags = [f"--documents={manual}", f"--input_file={work / 'others.jsonl'}", "--json"]
            scores.write_text(cat_bert("evaluate", f"--model={model}", *flags))
        figures = json.loads(scores.read_text())
        right[name] = np.array([reply["verdict"] == "right" for reply in figures["replies"]], float)
        print(name, figures["answerable"], figures["missed_by"])
    gains, sections = right["after"] - right["before"], np.array([m.document for m in others])
    groups = [gains[sections == section] for section in np.unique(sections)]
    draws = np.random.default_rng(0).integers(len(groups), size=(2000, len(groups)))
    means = [np.concatenate([groups[at] for at in draw]).mean() for draw in draws]
    low, high = 100 * np.percentile(means, [2.5, 97.5])
    print(
        f"Gain: {100 * gains.mean():+.0f} points, with a 95% interval of {low:+.0f} to {high:+.0f}"
    )


if __name__ == "__main__":
    main()
