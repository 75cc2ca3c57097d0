"""Compares the text that we read from files with that of pdftotext and pandoc.

Prints a line of JSON for each format, and with --outliers the files that differ most. A difference
is a place to look, not always a fault: we leave out running headers, and add lists' numbers.
Counts of words cannot show merged table rows, so a PDF's rows are checked against the lines of
`pdftotext -layout`.
"""

import json
import re
import statistics
import subprocess
import time
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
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
_MAX_CELL_LENGTH = 30  # Longer text between wide gaps is mostly prose, or a cell that wraps.


class Comparison(NamedTuple):
    path: Path
    words: int  # In the reference.
    lost: Counter[str]  # Reference words that we have less often.
    absent: set[str]  # Reference words that we have nowhere.
    numbers: int  # Ours, each counted once.
    new_numbers: set[str]  # Ours that the reference has nowhere.
    rows: int  # Table rows in the reference.
    broken_rows: list[str]  # Those that are not a line of ours, or the end of one.
    pages: int
    seconds: float


def reference_text(path: Path, *pdftotext_options: str) -> str:
    """From pdftotext or pandoc. Empty if that cannot read the file."""
    command = ["pdftotext", *pdftotext_options, str(path), "-"]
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


def table_rows(path: Path) -> Iterator[str]:
    """A PDF's printed lines that have three or more short cells, with a number after the first."""
    for line in reference_text(path, "-layout").splitlines():
        cells = re.split(r"\s{2,}", line.strip())
        is_a_row = len(cells) > 2 and max(map(len, cells)) <= _MAX_CELL_LENGTH
        if is_a_row and any(_NUMBER.fullmatch(cell.strip("$€£%+-−")) for cell in cells[1:]):
            yield " | ".join(cells)


def letters_and_digits(text: str) -> str:
    """Keeps line breaks, with one at the end."""
    return re.sub(r"[^\w\n]|_", "", unicodedata.normalize("NFKC", text)) + "\n"


def compare(parser: Parser, path: Path, reference: str) -> Comparison:
    start = time.perf_counter()
    document = parser.parse(path.name, path.read_bytes())
    seconds = time.perf_counter() - start
    own_words, reference_words = words_of(document.text), words_of(reference)
    numbers = set(_NUMBER.findall(document.text))
    rows = list(table_rows(path)) if path.suffix == ".pdf" else []
    own_lines = letters_and_digits(document.text)
    return Comparison(
        path,
        reference_words.total(),
        reference_words - own_words,
        reference_words.keys() - own_words.keys(),
        len(numbers),
        numbers - set(_NUMBER.findall(reference)),
        len(rows),
        # We repeat a merged cell in each of its rows, so our line may begin with more.
        [row for row in rows if letters_and_digits(row) not in own_lines],
        len(document.pages),
        seconds,
    )


def figures(comparisons: list[Comparison]) -> dict[str, float]:
    words, pages = sum(each.words for each in comparisons), sum(each.pages for each in comparisons)
    absent = sum(each.lost[word] for each in comparisons for word in each.absent)
    for_pdf = {
        "rows": sum(each.rows for each in comparisons),
        "broken_rows": sum(len(each.broken_rows) for each in comparisons),
        "pages_per_second": round(pages / sum(each.seconds for each in comparisons)),
    }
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
    } | (for_pdf if pages else {})


def show_outliers(comparisons: list[Comparison]) -> None:
    most_lost = sorted(comparisons, key=lambda e: -e.lost.total() / (e.words + 20))
    for each in most_lost[: OUTLIERS.value]:
        print(f"  lost {each.lost.total()} of {each.words}: {each.path} {each.lost.most_common(6)}")
    for each in sorted(comparisons, key=lambda e: -len(e.new_numbers))[: OUTLIERS.value]:
        print(f"  {len(each.new_numbers)} new numbers: {each.path} {sorted(each.new_numbers)[-8:]}")
    for each in sorted(comparisons, key=lambda e: -len(e.broken_rows))[: OUTLIERS.value]:
        if broken := each.broken_rows:
            print(f"  {len(broken)} of {each.rows} rows broken: {each.path} {broken[:3]}")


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
