"""Walks a parsed page, and keeps the text that it shows, without its navigation.

The other formats that are read through HTML add two attributes: `data-source-line`, the element's
line in the file, and `data-item-depth`, on a paragraph that is an item and has its number already.
"""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode

from cat_bert.core import limits
from cat_bert.reader.documents.blocks import TERM_LEVEL
from cat_bert.reader.documents.drafts import Draft, SectionEnd, Table, Text, text_of
from cat_bert.reader.documents.parsers.html import inline, tables
from cat_bert.reader.documents.parsers.html.cookie_banners import cookie_banners
from cat_bert.reader.documents.parsers.html.flow import Flow
from cat_bert.reader.documents.parsers.html.notes import Note, Notes, note_text
from cat_bert.reader.documents.parsers.html.styles import Style, Styles
from cat_bert.reader.documents.parsers.typography import (
    BULLET,
    list_number,
    subscript,
    superscript,
    whole_number,
)

Attributes = dict[str, str | None]

# Sphinx wraps a heading's own text in a .toc-backref, which links back to the table of contents.
_NEVER_READ = """script, style, template, noscript, svg, iframe, datalist, video, audio, canvas,
    title, rp, del, s, strike, nav:not([role=doc-toc]), [role=navigation], [role=search],
    .navheader, .navfooter, .headerlink, [role=doc-backlink]:not(.toc-backref),
    [role=doc-pagebreak], .katex-html"""
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_BLOCKS = {
    *("address", "article", "aside", "blockquote", "caption", "center", "dd", "details", "dialog"),
    *("div", "dl", "dt", "fieldset", "figcaption", "figure", "footer", "form", "header", "hgroup"),
    *("hr", "legend", "li", "main", "marquee", "p", "pre", "section", "summary", "xmp", *_HEADINGS),
}
_LISTS = ("ol", "ul", "menu", "dir")
_BOXES = ("button", "label")  # Inline, but drawn apart from what is beside them.
_AROUND = {"q": ("“", "”"), "rt": ("(", ")")}
_LIST_STYLES = {"lower-alpha": "a", "lower-latin": "a", "upper-alpha": "A", "upper-latin": "A"}
_LIST_STYLES |= {"lower-roman": "i", "upper-roman": "I", "decimal": "1"}
_REMARK = re.compile(
    r"(?:^| )(?:note|tip|warning|caution|important|admonition|alert|callout)(?: |$)"
)
_WHITE_SPACE = re.compile(r"\s+")


class Page:
    def __init__(self, tree: LexborHTMLParser, styles: Styles, limit: int) -> None:
        self._styles, self._notes, self._limit = styles, Notes(tree), limit
        self._characters = 0
        self._never_read = {node.mem_id for node in tree.css(_NEVER_READ) + cookie_banners(tree)}
        # Blocks that have been reached. A note is read once, at its first mark.
        self._reached: set[int] = set()
        self._marks: dict[int, str] = {}
        self._open_note: Note | None = None

    def drafts(self, node: LexborNode, line: int | None = None) -> list[Draft]:
        return self._flow_of(node, line).drafts

    def _flow_of(self, node: LexborNode, line: int | None) -> Flow:
        flow = Flow()
        flow.line = line
        self._children(node, flow)
        flow.end_block()
        return flow

    def _children(self, node: LexborNode, flow: Flow, between: str = "") -> None:
        for child in node.iter(include_text=True):
            if child.is_text_node:
                text = child.text_content or ""
                flow.pieces.append(text if flow.is_code else _WHITE_SPACE.sub(" ", text))
                self._characters += len(flow.pieces[-1].strip())
                limits.check_characters(self._characters, self._limit)
            elif child.is_element_node:
                flow.pieces.append(between)
                self._element(child, flow)
                flow.pieces.append(between)

    def _is_read(self, node: LexborNode) -> bool:
        if node.mem_id in self._never_read or node.mem_id in self._marks:
            return False
        return not self._styles.is_unseen(node, node.attributes, self._styles.of(node))

    def _element(self, node: LexborNode, flow: Flow) -> None:
        if not self._is_read(node):
            return
        tag, attributes, style = node.tag or "", node.attributes, self._styles.of(node)
        display = style.get("display", "")
        if tag == "table":
            self._table(node, flow)
        elif tag in _LISTS:
            self._list(node, attributes, style, flow)
        elif checkbox := inline.NOTION_CHECKBOXES.get(attributes.get("class") or ""):
            flow.pieces.append(f" {checkbox} ")
        elif tag in _BLOCKS or display in ("block", "flex", "grid", "list-item"):
            self._block(node, tag, attributes, display, flow)
        elif (shown := inline.drawn_text(node, tag, attributes)) is not None:
            flow.pieces.append(shown)
        elif not (tag == "a" and self._refers_to_a_note(node, attributes, flow)):
            self._inline(node, tag, style, flow)

    def _inline(self, node: LexborNode, tag: str, style: Style, flow: Flow) -> None:
        display, alignment = style.get("display", ""), style.get("vertical-align", tag)
        is_a_box = tag in _BOXES or display.startswith(("inline-", "table"))
        opening, closing = (" ", " ") if is_a_box else _AROUND.get(tag, ("", ""))
        pieces = flow.pieces
        pieces.append(opening)
        start = len(pieces)
        self._children(node, flow, " " if display == "inline-flex" else "")
        # A block inside it ends the pieces, and is neither raised nor lowered.
        if pieces is flow.pieces and (alignment in ("super", "sub") or tag in ("sup", "sub")):
            text, before = "".join(pieces[start:]), "".join(pieces[max(start - 6, 0) : start])
            is_lowered = "sub" in (alignment, tag)
            pieces[start:] = [subscript(text) if is_lowered else superscript(text, before)]
        flow.pieces.append(closing)

    def _block(
        self, node: LexborNode, tag: str, attributes: Attributes, display: str, flow: Flow
    ) -> None:
        self._reached.add(node.mem_id)
        if flow.is_code or flow.heading_level:  # Each is one block, whatever it holds.
            flow.pieces.append("\n" * (flow.is_code and "".join(flow.pieces[-3:])[-1:] != "\n"))
            self._children(node, flow, " " * (not flow.is_code))
            return
        flow.end_block()
        flow.line = whole_number(attributes.get("data-source-line"), 0) or flow.line
        list_depth = flow.list_depth
        if item_depth := whole_number(attributes.get("data-item-depth"), 0):
            flow.list_depth, flow.marker = item_depth, ""
        flow.is_code = tag in ("pre", "xmp")
        flow.heading_level = _HEADINGS.get(tag, 0)
        if attributes.get("role") == "heading":
            flow.heading_level = min(max(whole_number(attributes.get("aria-level"), 2), 1), 6)
        elif tag == "dt":  # A definition seldom repeats its term, so the term heads it.
            flow.heading_level = TERM_LEVEL + max(flow.term_depth - 1, 0)
        if flow.heading_level and _is_in_a_remark(node):
            flow.heading_level = 0
        flow.term_depth += tag == "dl"
        self._children(node, flow, " " if display in ("flex", "grid") else "")
        flow.end_block()
        flow.term_depth -= tag == "dl"
        if tag == "dl":
            flow.drafts.append(SectionEnd(TERM_LEVEL + flow.term_depth))
        flow.is_code, flow.heading_level, flow.list_depth = False, 0, list_depth
        flow.marker = None if item_depth else flow.marker

    def _list(self, node: LexborNode, attributes: Attributes, style: Style, flow: Flow) -> None:
        flow.end_block()
        children = [child for child in node.iter(include_text=True) if not child.is_comment_node]
        items = {c.mem_id for c in children if c.tag == "li" and self._is_read(c)}
        named = style.get("list-style", "").partition(" ")[0]
        kind = _LIST_STYLES.get(named) or attributes.get("type") or "1"
        step = -1 if "reversed" in attributes else 1
        number = whole_number(attributes.get("start"), len(items) if step < 0 else 1)
        flow.list_depth += 1
        for child in children:
            if child.mem_id in items:
                number = whole_number(child.attributes.get("value"), number)
                is_numbered = node.tag == "ol" or named in _LIST_STYLES
                marker = f"{list_number(number, kind[:1])}." if is_numbered else BULLET
                flow.end_block()
                flow.marker, number = "" if named == "none" else marker, number + step
            if child.is_text_node:
                flow.pieces.append(_WHITE_SPACE.sub(" ", child.text_content or ""))
            else:
                self._element(child, flow)
        flow.end_block()
        flow.list_depth, flow.marker = flow.list_depth - 1, None

    def _table(self, node: LexborNode, flow: Flow) -> None:
        flow.end_block()
        rows, notes = [], []
        for caption in node.iter():
            if caption.tag == "caption":
                self._element(caption, flow)
        for row, is_in_head in self._rows(node):
            line = whole_number(row.attributes.get("data-source-line"), 0) or flow.line
            cells = []
            for cell in row.iter():
                if cell.tag not in ("td", "th"):
                    continue
                # A cell that is hidden or struck out keeps its place, so that columns line up.
                inner = self._flow_of(cell, line) if self._is_read(cell) else Flow()
                notes += inner.take_notes()
                is_header = is_in_head or cell.tag == "th"
                cells.append(tables.ReadCell(inner.drafts, cell.attributes, is_header))
            rows.append(tables.ReadRow(cells, line))
        is_presentation = node.attributes.get("role") in ("presentation", "none")
        for draft in tables.drafts_of(rows, is_presentation):
            if isinstance(draft, Text | Table):
                draft.list_depth += flow.list_depth
            flow.drafts.append(draft)
        flow.drafts += notes

    def _rows(self, table: LexborNode) -> Iterator[tuple[LexborNode, bool]]:
        """Each with whether it is in the head. The foot is drawn last, wherever it is written."""
        order = {"thead": 0, "tbody": 1, "tfoot": 2}
        groups = [(order[g.tag], g) for g in table.iter() if g.tag in order and self._is_read(g)]
        for place, group in sorted(groups, key=lambda each: each[0]):
            rows = (row for row in group.iter() if row.tag == "tr" and self._is_read(row))
            yield from ((row, place == 0) for row in rows)

    def _refers_to_a_note(self, link: LexborNode, attributes: Attributes, flow: Flow) -> bool:
        """If so, writes its mark, and reads the note."""
        if self._open_note:  # The link back to the text repeats the note's mark.
            return link.text().strip(" []().") == self._open_note.mark
        if not (note := self._notes.referred_to_by(link, attributes)):
            return False
        if note.node.mem_id in self._reached:
            return False
        flow.pieces.append(f"[{note.mark}]")
        if note.node.mem_id not in self._marks and self._is_read(note.node):
            self._marks[note.node.mem_id], self._open_note = note.mark, note
            drafts = self.drafts(note.node)
            self._open_note = None
            line = next((draft.line for draft in drafts if isinstance(draft, Text)), None)
            flow.notes.append(Text(note_text(note.mark, text_of(drafts)), "note", line=line))
        return True


def _is_in_a_remark(heading: LexborNode) -> bool:
    """The title of a box, such as "Note", does not head the text that goes on below the box."""
    box = heading.parent
    if not box or heading.tag not in _HEADINGS or heading.tag == "h1":
        return False
    return box.tag in ("aside", "figure") or bool(_REMARK.search(box.attributes.get("class") or ""))
