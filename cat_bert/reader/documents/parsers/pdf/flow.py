"""Joins what columns and pages broke apart, and puts each footnote after what it annotates."""

import re
from collections.abc import Iterable, Iterator, Sequence

from cat_bert.reader.documents.drafts import PAGE_BREAK, Draft, Table, Text
from cat_bert.reader.documents.parsers.pdf.headings import Bookmark, heading_levels
from cat_bert.reader.documents.parsers.pdf.hyphens import Hyphens
from cat_bert.reader.documents.parsers.pdf.layout import Piece
from cat_bert.reader.documents.parsers.pdf.paragraphs import (
    ENDS_A_SENTENCE,
    Paragraph,
    joined,
    note_mark,
)
from cat_bert.reader.documents.parsers.typography import superscript

_MARKED = re.compile(r"^[¹²³⁰-⁹]++(?=\S)")


def drafts_of(pieces: Sequence[Piece], bookmarks: Sequence[Bookmark]) -> Iterator[Draft]:
    paragraphs = [piece for piece in pieces if isinstance(piece, Paragraph)]
    levels = dict(zip(map(id, paragraphs), heading_levels(paragraphs, bookmarks), strict=True))
    body = _joined(pieces, levels)
    hyphens = Hyphens(text for piece in pieces for text in texts_of(piece))
    indents: list[float] = []  # Of the lists that are open.
    for piece, notes in body:
        if isinstance(piece, Table):
            piece.rows = [list(map(hyphens.mend, row)) for row in piece.rows]
            yield piece
        elif piece:
            yield _text(piece, hyphens.mend(piece.text), levels[id(piece)], indents)
        yield from (
            Text(_MARKED.sub(r"\g<0> ", hyphens.mend(note.text)), "note", page=note.page)
            for note in notes
        )


def texts_of(piece: Piece) -> Iterable[str]:
    return [piece.text] if isinstance(piece, Paragraph) else map(" ".join, piece.rows)


def _text(paragraph: Paragraph, text: str, level: int, indents: list[float]) -> Text:
    if level:
        indents.clear()
        return Text(text.replace("\n", " "), "heading", level, page=paragraph.page)
    left, slack = paragraph.left, 0.6 * paragraph.size
    while indents and left < indents[-1] + slack:
        indents.pop()
    if paragraph.is_item:
        indents.append(left)
    draft = Text(text, "paragraph", 0, len(indents), paragraph.is_item, paragraph.page)
    draft.kind = "code" if paragraph.is_code else "paragraph"
    return draft


def _joined(
    pieces: Sequence[Piece], levels: dict[int, int]
) -> list[tuple[Piece | None, list[Paragraph]]]:
    """Each piece of the body, with the notes that follow it."""
    body: list[tuple[Piece | None, list[Paragraph]]] = [(None, [])]
    page, first_on_page = 0, 0  # The last page that the body has reached, and its first piece.
    notes = body[0][1]
    for piece in pieces:
        if isinstance(piece, Paragraph) and piece.is_note:
            if mark := note_mark(piece):
                notes = _annotated(body[first_on_page:], mark)
            (notes if mark or piece.line_count else body[-1][1]).append(piece)
            continue
        assert piece.page
        breaks, last = PAGE_BREAK * (piece.page - page), body[-1][0]
        if isinstance(piece, Table):
            is_joined = (
                isinstance(last, Table) and bool(breaks) and _extend_table(last, piece, breaks)
            )
        else:
            is_prose = isinstance(last, Paragraph) and not (levels[id(last)] or levels[id(piece)])
            is_joined = is_prose and _extend_paragraph(last, piece, breaks)
        if not is_joined:
            body.append((piece, []))
        if breaks:
            page, first_on_page = piece.page, len(body) - 1
    return body


def _annotated(body: list[tuple[Piece | None, list[Paragraph]]], mark: str) -> list[Paragraph]:
    """The notes of the piece that has this mark, or else those of the last."""
    raised = re.compile(rf"(?<![¹²³⁰-⁹]){re.escape(superscript(mark))}(?![¹²³⁰-⁹])")
    marked = (notes for piece, notes in body if piece and any(map(raised.search, texts_of(piece))))
    return next(marked, body[-1][1])


def _extend_paragraph(last: Piece | None, piece: Paragraph, breaks: str) -> bool:
    """If `piece` goes on with the sentence that a column or a page cut off."""
    assert isinstance(last, Paragraph)
    is_alike = abs(last.size - piece.size) < 0.12 * last.size and last.is_code == piece.is_code
    if not is_alike or piece.is_item or ENDS_A_SENTENCE.search(last.text[-12:]):
        return False
    is_broken = last.text.endswith("-") or last.ends_in_a_full_line
    runs_on = piece.text[0].islower() and (is_broken or bool(breaks))
    is_cut = (
        is_broken and (breaks or piece.left > last.left + 9 * last.size) and "…" not in last.text
    )
    if not (runs_on or is_cut and last.line_count > 1) or (last.is_code and not breaks):
        return False
    whole = (
        f"{last.text}\n{breaks}{piece.text}"
        if last.is_code
        else joined(last.text, piece.text, breaks)
    )
    last.text, last.ends_in_a_full_line = whole, piece.ends_in_a_full_line
    return True


def _extend_table(last: Table, piece: Table, breaks: str) -> bool:
    """If `piece` is more of it, with its header again or with none."""
    if not (last.rows and piece.rows) or len(last.rows[0]) != len(piece.rows[0]):
        return False
    header = last.rows[: last.header_rows or 1]
    rows = piece.rows[len(header) :] if piece.rows[: len(header)] == header else piece.rows
    if not rows:
        return False
    last.rows += [[breaks + rows[0][0], *rows[0][1:]], *rows[1:]]
    return True
