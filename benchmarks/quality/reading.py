"""Compares the text that we read from files with that of pdftotext and pandoc.

Prints a line of JSON for each format, and with --outliers the files that differ most. A difference
is a place to look, not always a fault: we leave out running headers, and add lists' numbers.
"""

import json
import re
import statistics
import subprocess
import time
import unicodedata
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from absl import app, flags

from cat_bert import InputError
from cat_bert.reader.documents.formats import suffix_of
from cat_bert.reader.documents.isolation import Parser

FOLDERS = flags.DEFINE_multi_string("folder", None, "Holds files, at any depth.", required=True)
OUTLIERS = flags.DEFINE_integer("outliers", 0, "Files to show for each format and count.", 0)

_PANDOC = {".docx": "docx", ".odt": "odt", ".epub": "epub", ".html": "html", ".md": "gfm"}
_WORD = re.compile(r"[^\W\d_]{2,}")
_NUMBER = re.compile(r"[0-9]+(?:[.,][0-9]+)*")


class Comparison(NamedTuple):
    path: Path
    words: int  # Theirs.
    lost: Counter[str]  # Their words that we have less often.
    absent: set[str]  # Their words that we have nowhere.
    numbers: int  # Ours, each counted once.
    new_numbers: set[str]  # Ours that they have nowhere.
    pages: int
    seconds: float


def their_text(path: Path) -> str:
    """Empty if they cannot read it."""
    command = ["pdftotext", str(path), "-"]
    if source := _PANDOC.get(path.suffix):
        command = [
            "pandoc",
            f"--from={source}",
            "--to=plain",
            "--wrap=none",
            "--sandbox",
            str(path),
        ]
    try:
        return subprocess.run(command, capture_output=True, timeout=120).stdout.decode(
            errors="replace"
        )
    except subprocess.TimeoutExpired:
        return ""


def words_of(text: str) -> Counter[str]:
    return Counter(
        _WORD.findall(unicodedata.normalize("NFKC", text).replace("\xad", "").casefold())
    )


def compare(parser: Parser, path: Path, theirs: str) -> Comparison:
    start = time.perf_counter()
    document = parser.parse(path.name, path.read_bytes())
    seconds = time.perf_counter() - start
    own_words, their_words = words_of(document.text), words_of(theirs)
    numbers = set(_NUMBER.findall(document.text))
    return Comparison(
        path,
        their_words.total(),
        their_words - own_words,
        their_words.keys() - own_words.keys(),
        len(numbers),
        numbers - set(_NUMBER.findall(theirs)),
        len(document.pages),
        seconds,
    )


def figures(found: list[Comparison]) -> dict[str, float]:
    words, pages = sum(each.words for each in found), sum(each.pages for each in found)
    absent = sum(each.lost[word] for each in found for word in each.absent)
    return {
        "files": len(found),
        "words": words,
        "percent_lost": round(100 * sum(each.lost.total() for each in found) / words, 2),
        "median_percent_lost": round(
            100 * statistics.median(e.lost.total() / e.words for e in found), 2
        ),
        "percent_absent": round(100 * absent / words, 2),
        "numbers": sum(each.numbers for each in found),
        "new_numbers": sum(len(each.new_numbers) for each in found),
    } | ({"pages_a_second": round(pages / sum(each.seconds for each in found))} if pages else {})


def show_outliers(found: list[Comparison]) -> None:
    for each in sorted(found, key=lambda e: -e.lost.total() / (e.words + 20))[: OUTLIERS.value]:
        print(f"  lost {each.lost.total()} of {each.words}: {each.path} {each.lost.most_common(6)}")
    for each in sorted(found, key=lambda e: -len(e.new_numbers))[: OUTLIERS.value]:
        print(f"  {len(each.new_numbers)} new numbers: {each.path} {sorted(each.new_numbers)[-8:]}")


def main(_: list[str]) -> None:
    paths = [path for folder in FOLDERS.value for path in sorted(Path(folder).rglob("*"))]
    by_format: dict[str, list[Comparison]] = defaultdict(list)
    refused: Counter[str] = Counter()
    with Parser() as parser:
        for path in paths:
            is_compared = path.is_file() and path.suffix in (".pdf", *_PANDOC)
            if is_compared and words_of(theirs := their_text(path)):
                try:
                    by_format[suffix_of(path.name)].append(compare(parser, path, theirs))
                except InputError as error:
                    refused[suffix_of(path.name)] += 1
                    print(f"  refused: {error}")
    for suffix, found in sorted(by_format.items()):
        print(json.dumps({"format": suffix, **figures(found), "refused": refused[suffix]}))
        show_outliers(found)


if __name__ == "__main__":
    app.run(main)
