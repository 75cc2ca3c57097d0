"""Joins printed lines into paragraphs, list items and code blocks."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cat_bert.reader.documents.parsers.pdf.geometry import Line
from cat_bert.reader.documents.parsers.pdf.hyphens import LINE_END_HYPHEN

BULLETS = "•◦▪▫■□●○‣⁃∙·▶►➢➤✓✔❖◆◇⋆☐☒"
MARKER = re.compile(
    rf"(?:(?P<bullet>[{BULLETS}])\s?|(?:[-–—*]|\d{{1,3}}(?:\.\d{{1,3}})*[.)]?|\[\w{{1,6}}\]"
    r"|\(?(?:\d{1,3}|[a-zA-Z]|[ivxIVX]{1,5})[.)])\s)"
)
ENDS_A_SENTENCE = re.compile(r"""[.!?:。！？]["'”’)]?(?:[¹²³⁰-⁹]+|\[\d+\])?$""")
UNSPACED_SCRIPT = re.compile("[\u3000-\u9fff\uff00-\uffef]")  # Chinese and Japanese.
_NOTE_MARK = re.compile(r"[¹²³⁰-⁹]+|[*∗†‡§]+")


@dataclass
class Paragraph:
    text: str
    page: int
    size: float
    left: float
    line_count: int
    is_bold: bool = False
    is_code: bool = False
    is_item: bool = False
    is_note: bool = False
    ends_in_a_full_line: bool = False


def join_lines(lines: Sequence[Line]) -> str:
    text = lines[0].text
    for line in lines[1:]:
        text = joined(text, line.text)
    return text


def joined(before: str, after: str, between: str = "") -> str:
    """Whether a hyphen at a line's end is a real one is settled later, from the whole document."""
    if before[-1] in "-‐" and before[-2:-1].isalnum() and after[0].isalnum():
        return before[:-1] + LINE_END_HYPHEN + between + after
    is_unspaced = UNSPACED_SCRIPT.match(before[-1]) and UNSPACED_SCRIPT.match(after[0])
    is_a_path = before[-1] == "/" and "/" in before[-100:-1].rpartition(" ")[2]
    return before + " " * (not (is_unspaced or is_a_path)) + between + after


def paragraphs_of(lines: list[Line], right: float, page: int) -> Iterator[Paragraph]:
    """`right` is the margin that a full line reaches."""
    spacings = sorted(
        (b.baseline - a.baseline) / b.size
        for a, b in itertools.pairwise(lines)
        if _runs_on(a, b, right)
    )
    leading = min(spacings[len(spacings) // 2], 2.6) if spacings else 1.25
    group: list[Line] = []
    for line in lines:
        if group and _starts_a_paragraph(group, line, right, leading):
            yield _paragraph(group, right, page)
            group = []
        group.append(line)
    if group:
        yield _paragraph(group, right, page)


def _is_full(line: Line, after: Line | None, right: float) -> bool:
    """Whether the next word would not have fitted, so that the line was wrapped and not ended."""
    word = min(after.words[0].right - after.left, 12 * line.size) if after else 3 * line.size
    is_long = line.right - line.left > 9 * line.size
    return is_long and line.right + word + 1.5 * line.size > right


def _runs_on(line: Line, after: Line, right: float) -> bool:
    return after.text[0].islower() and _is_full(line, after, right)


def _starts_a_paragraph(group: list[Line], line: Line, right: float, leading: float) -> bool:
    above = group[-1]
    spacing = (line.baseline - above.baseline) / max(line.size, above.size)
    if spacing > max(leading, 1.2) + 0.28:
        return True
    is_code = all(each.is_monospaced for each in (group[0], above, line))
    if _runs_on(above, line, right) and not MARKER.match(line.text) or is_code:
        return False
    has_ended = bool(ENDS_A_SENTENCE.search(above.text))
    is_full = _is_full(above, line, right)
    if abs(line.size - above.size) > 0.12 * above.size or _NOTE_MARK.match(line.text) and has_ended:
        return True
    changes_style = (above.is_bold, above.is_monospaced) != (line.is_bold, line.is_monospaced)
    if changes_style and (has_ended or not is_full):
        return True
    if marker := MARKER.match(line.text):
        is_bare = marker[0].strip().isdigit()
        is_sibling = (
            MARKER.match(group[0].text) and abs(line.left - group[0].left) < 0.7 * line.size
        )
        if marker["bullet"] or is_sibling and not is_bare or has_ended or not (is_full or is_bare):
            return True
    # An indent starts a paragraph, and so does the end of a hanging one.
    is_moved = abs(line.left - above.left) > 0.8 * line.size and (len(group) > 1 or not is_full)
    return has_ended and (is_moved or not is_full) and not line.text[0].islower()


def _paragraph(lines: list[Line], right: float, page: int) -> Paragraph:
    first = lines[0]
    # A letter may be typed in a monospaced font, and its lines then run on as any prose does.
    is_prose = any(_runs_on(a, b, right) and _is_prose(a) for a, b in itertools.pairwise(lines))
    is_code = all(line.is_monospaced for line in lines) and not is_prose
    if is_code:
        left = min(line.left for line in lines)
        text = "\n".join(_with_its_spacing(line, left) for line in lines)
    else:
        text = _no_leaders(first)
        for above, line in itertools.pairwise(lines):
            is_long = above.right - above.left > 12 * above.size or above.text.endswith("-")
            is_wrapped = _is_full(above, line, right) or (is_long and line.text[0].islower())
            # A label with its value far to the right fills a line without being wrapped.
            is_wrapped &= line.text[0].islower() or len(above.split(3)) == 1
            text = joined(text, _no_leaders(line)) if is_wrapped else f"{text}\n{_no_leaders(line)}"
    marker = None if is_code else MARKER.match(text)
    is_item = bool(marker and not marker[0].strip().isdigit())
    is_bold, is_full = all(line.is_bold for line in lines), _is_full(lines[-1], None, right)
    size = max(line.size for line in lines)
    paragraph = Paragraph(text, page, size, first.left, len(lines), is_bold, is_code, is_item)
    paragraph.ends_in_a_full_line = is_full
    return paragraph


def footnote_mark(paragraph: Paragraph) -> str:
    """The footnote mark that the paragraph starts with, or "" if there is none."""
    found = _NOTE_MARK.match(paragraph.text) or re.match(
        r"\d{1,3}(?=\.? ?[A-Z“\"])", paragraph.text
    )
    return found[0] if found else ""


def _is_prose(line: Line) -> bool:
    return sum(word.text.rstrip(".,").isalpha() for word in line.words) > max(
        0.8 * len(line.words), 6
    )


def _no_leaders(line: Line) -> str:
    """The line's text, with an ellipsis for dot leaders, as in a table of contents or a form."""
    return re.sub(r" ?(?:\. ?){5,}", " … ", line.text).strip() or line.text


def _with_its_spacing(line: Line, left: float) -> str:
    text, right = "", left
    for part in line.split(0.7):
        width = (part.words[0].right - part.left) / len(part.words[0].text) or 1
        text += " " * min(max(round((part.left - right) / width), bool(text)), 80) + part.text
        right = part.right
    return text
