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
    words: int  # In the reference.
    lost: Counter[str]  # Reference words that we have less often.
    absent: set[str]  # Reference words that we have nowhere.
    numbers: int  # Ours, each counted once.
    new_numbers: set[str]  # Ours that the reference has nowhere.
    pages: int
    seconds: float


def reference_text(path: Path) -> str:
    """From pdftotext or pandoc. Empty if that cannot read the file."""
    command = ["pdftotext", str(path), "-"]
    if source := _PANDOC.get(path.suffix):
        command = ["pandoc", f"--from={source}", "--to=plain", "--wrap=none", "--sandbox"]
        command.append(str(path))
    try:
        process = subprocess.run(command, capture_output=True, timeout=120)
    except subprocess.TimeoutExpired:
        return ""
    return process.stdout.decode(errors="replace")


def words_of(text: str) -> Counter[str]:
    normalized = unicodedata.normalize("NFKC", text).replace("\xad", "").casefold()
    return Counter(_WORD.findall(normalized))


def compare(parser: Parser, path: Path, reference: str) -> Comparison:
    start = time.perf_counter()
    document = parser.parse(path.name, path.read_bytes())
    seconds = time.perf_counter() - start
    own_words, reference_words = words_of(document.text), words_of(reference)
    numbers = set(_NUMBER.findall(document.text))
    return Comparison(
        path,
        reference_words.total(),
        reference_words - own_words,
        reference_words.keys() - own_words.keys(),
        len(numbers),
        numbers - set(_NUMBER.findall(reference)),
        len(document.pages),
        seconds,
    )


def figures(comparisons: list[Comparison]) -> dict[str, float]:
    words, pages = sum(each.words for each in comparisons), sum(each.pages for each in comparisons)
    absent = sum(each.lost[word] for each in comparisons for word in each.absent)
    speed = {"pages_per_second": round(pages / sum(each.seconds for each in comparisons))}
    return {
        "files": len(comparisons),
        "words": words,
        "percent_lost": round(100 * sum(each.lost.total() for each in comparisons) / words, 2),
        "median_percent_lost": round(
            100 * statistics.median(e.lost.total() / e.words for e in comparisons), 2
        ),
        "percent_absent": round(100 * absent / words, 2),
        "numbers": sum(each.numbers for each in comparisons),
        "new_numbers": sum(len(each.new_numbers) for each in comparisons),
    } | (speed if pages else {})


def show_outliers(comparisons: list[Comparison]) -> None:
    most_lost = sorted(comparisons, key=lambda e: -e.lost.total() / (e.words + 20))
    for each in most_lost[: OUTLIERS.value]:
        print(f"  lost {each.lost.total()} of {each.words}: {each.path} {each.lost.most_common(6)}")
    for each in sorted(comparisons, key=lambda e: -len(e.new_numbers))[: OUTLIERS.value]:
        print(f"  {len(each.new_numbers)} new numbers: {each.path} {sorted(each.new_numbers)[-8:]}")


def main(_: list[str]) -> None:
    paths = [path for folder in FOLDERS.value for path in sorted(Path(folder).rglob("*"))]
    by_format: dict[str, list[Comparison]] = defaultdict(list)
    refused: Counter[str] = Counter()
    with Parser() as parser:
        for path in paths:
            is_compared = path.is_file() and path.suffix in (".pdf", *_PANDOC)
            if is_compared and words_of(reference := reference_text(path)):
                try:
                    by_format[suffix_of(path.name)].append(compare(parser, path, reference))
                except InputError as error:
                    refused[suffix_of(path.name)] += 1
                    print(f"  refused: {error}")
    for suffix, comparisons in sorted(by_format.items()):
        print(json.dumps({"format": suffix, **figures(comparisons), "refused": refused[suffix]}))
        show_outliers(comparisons)


if __name__ == "__main__":
    app.run(main)
