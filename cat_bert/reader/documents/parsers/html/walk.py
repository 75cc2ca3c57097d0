"""Walks a parsed page, and keeps the text that it shows, without its navigation.

Parsers that convert another format to HTML add two attributes: `data-source-line`, the element's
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
_SKIPPED = """script, style, template, noscript, svg, iframe, datalist, video, audio, canvas,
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
_INLINE_BLOCKS = ("button", "label")  # Inline, but rendered apart from their neighbours.
_DELIMITERS = {"q": ("“", "”"), "rt": ("(", ")")}
_LIST_STYLES = {"lower-alpha": "a", "lower-latin": "a", "upper-alpha": "A", "upper-latin": "A"}
_LIST_STYLES |= {"lower-roman": "i", "upper-roman": "I", "decimal": "1"}
_ADMONITION = re.compile(
    r"(?:^| )(?:note|tip|warning|caution|important|admonition|alert|callout)(?: |$)"
)
_WHITE_SPACE = re.compile(r"\s+")


class PageWalker:
    def __init__(self, tree: LexborHTMLParser, styles: Styles, limit: int) -> None:
        self._styles, self._notes, self._limit = styles, Notes(tree), limit
        self._characters = 0
        self._skipped = {node.mem_id for node in tree.css(_SKIPPED) + cookie_banners(tree)}
        # Blocks visited so far. A footnote is read once, at its first reference.
        self._visited: set[int] = set()
        self._note_labels: dict[int, str] = {}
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
                flow.fragments.append(text if flow.is_code else _WHITE_SPACE.sub(" ", text))
                self._characters += len(flow.fragments[-1].strip())
                limits.check_characters(self._characters, self._limit)
            elif child.is_element_node:
                flow.fragments.append(between)
                self._element(child, flow)
                flow.fragments.append(between)

    def _is_included(self, node: LexborNode) -> bool:
        if node.mem_id in self._skipped or node.mem_id in self._note_labels:
            return False
        return not self._styles.is_invisible(node, node.attributes, self._styles.of(node))

    def _element(self, node: LexborNode, flow: Flow) -> None:
        if not self._is_included(node):
            return
        tag, attributes, style = node.tag or "", node.attributes, self._styles.of(node)
        display = style.get("display", "")
        if tag == "table":
            self._table(node, flow)
        elif tag in _LISTS:
            self._list(node, attributes, style, flow)
        elif checkbox := inline.NOTION_CHECKBOXES.get(attributes.get("class") or ""):
            flow.fragments.append(f" {checkbox} ")
        elif tag in _BLOCKS or display in ("block", "flex", "grid", "list-item"):
            self._block(node, tag, attributes, display, flow)
        elif (shown := inline.rendered_text(node, tag, attributes)) is not None:
            flow.fragments.append(shown)
        elif not (tag == "a" and self._refers_to_a_note(node, attributes, flow)):
            self._inline(node, tag, style, flow)

    def _inline(self, node: LexborNode, tag: str, style: Style, flow: Flow) -> None:
        display, alignment = style.get("display", ""), style.get("vertical-align", tag)
        is_inline_block = tag in _INLINE_BLOCKS or display.startswith(("inline-", "table"))
        opening, closing = (" ", " ") if is_inline_block else _DELIMITERS.get(tag, ("", ""))
        fragments = flow.fragments
        fragments.append(opening)
        start = len(fragments)
        self._children(node, flow, " " if display == "inline-flex" else "")
        # A nested block starts a new list of fragments, and is no superscript or subscript.
        if fragments is flow.fragments and (alignment in ("super", "sub") or tag in ("sup", "sub")):
            text, before = "".join(fragments[start:]), "".join(fragments[max(start - 6, 0) : start])
            is_subscript = "sub" in (alignment, tag)
            fragments[start:] = [subscript(text) if is_subscript else superscript(text, before)]
        flow.fragments.append(closing)

    def _block(
        self, node: LexborNode, tag: str, attributes: Attributes, display: str, flow: Flow
    ) -> None:
        self._visited.add(node.mem_id)
        if flow.is_code or flow.heading_level:  # Each is one block, whatever it holds.
            flow.fragments.append(
                "\n" * (flow.is_code and "".join(flow.fragments[-3:])[-1:] != "\n")
            )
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
        if flow.heading_level and _is_in_an_admonition(node):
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
        items = {c.mem_id for c in children if c.tag == "li" and self._is_included(c)}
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
                flow.fragments.append(_WHITE_SPACE.sub(" ", child.text_content or ""))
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
                inner = self._flow_of(cell, line) if self._is_included(cell) else Flow()
                notes += inner.take_notes()
                is_header = is_in_head or cell.tag == "th"
                cells.append(tables.ParsedCell(inner.drafts, cell.attributes, is_header))
            rows.append(tables.ParsedRow(cells, line))
        is_presentation = node.attributes.get("role") in ("presentation", "none")
        for draft in tables.drafts_of(rows, is_presentation):
            if isinstance(draft, Text | Table):
                draft.list_depth += flow.list_depth
            flow.drafts.append(draft)
        flow.drafts += notes

    def _rows(self, table: LexborNode) -> Iterator[tuple[LexborNode, bool]]:
        """Each row, and whether it is in <thead>. <tfoot> comes last, as browsers render it."""
        order = {"thead": 0, "tbody": 1, "tfoot": 2}
        groups = [
            (order[g.tag], g) for g in table.iter() if g.tag in order and self._is_included(g)
        ]
        for place, group in sorted(groups, key=lambda each: each[0]):
            rows = (row for row in group.iter() if row.tag == "tr" and self._is_included(row))
            yield from ((row, place == 0) for row in rows)

    def _refers_to_a_note(self, link: LexborNode, attributes: Attributes, flow: Flow) -> bool:
        """If the link is a footnote reference, writes its label and reads the footnote."""
        if self._open_note:  # The backlink repeats the footnote's label.
            return link.text().strip(" []().") == self._open_note.label
        if not (note := self._notes.referred_to_by(link, attributes)):
            return False
        if note.node.mem_id in self._visited:
            return False
        flow.fragments.append(f"[{note.label}]")
        if note.node.mem_id not in self._note_labels and self._is_included(note.node):
            self._note_labels[note.node.mem_id], self._open_note = note.label, note
            drafts = self.drafts(note.node)
            self._open_note = None
            line = next((draft.line for draft in drafts if isinstance(draft, Text)), None)
            flow.notes.append(Text(note_text(note.label, text_of(drafts)), "note", line=line))
        return True


def _is_in_an_admonition(heading: LexborNode) -> bool:
    """The title of an admonition, such as "Note", is no heading for the text below its box."""
    box = heading.parent
    if not box or heading.tag not in _HEADINGS or heading.tag == "h1":
        return False
    return box.tag in ("aside", "figure") or bool(
        _ADMONITION.search(box.attributes.get("class") or "")
    )
