"""Finds the footnote that a link refers to, so that it can be read beside its reference."""

import re
from typing import NamedTuple
from urllib.parse import unquote

from selectolax.lexbor import LexborHTMLParser, LexborNode

_LABEL = re.compile(r"[\[(]?(\d{1,4}|[a-z]|[ivx]{1,5}|[*†‡§]{1,3})[\])]?")
_FOOTNOTE_ATTRIBUTE = re.compile(
    r"noteref|footnote|endnote|\b_?(?:fn|ftn|edn)|cite_note", re.IGNORECASE
)
_NOTE_TAGS = ("li", "p", "div", "aside")
_MAX_NOTE_LENGTH = 10_000  # Characters. A longer link target is a section, not a footnote.


class Note(NamedTuple):
    label: str
    node: LexborNode


class Notes:
    def __init__(self, tree: LexborHTMLParser) -> None:
        self._tree = tree
        self._targets: dict[str | None, LexborNode] | None = None

    def referred_to_by(self, link: LexborNode, attributes: dict[str, str | None]) -> Note | None:
        href = attributes.get("href") or ""
        if not href.startswith("#") or not (label := _LABEL.fullmatch(link.text().strip())):
            return None
        is_superscript = link.css_first("sup") or (link.parent and link.parent.tag == "sup")
        values = " ".join(filter(None, attributes.values()))
        if not (is_superscript or _FOOTNOTE_ATTRIBUTE.search(values)):
            return None
        if self._targets is None:
            found = self._tree.css("[id], a[name]")
            self._targets = {node.id or node.attributes.get("name"): node for node in found}
        block = _note_block(self._targets.get(unquote(href[1:])))
        if not block or block.css_first("h1, h2, h3, h4") or len(block.text()) > _MAX_NOTE_LENGTH:
            return None
        return Note(label[1], block)


def note_text(label: str, text: str) -> str:
    """The footnote as "[1] text", without its original label and its backlink."""
    body = re.sub(rf"^[\s^↑]*(?:\[{re.escape(label)}\]|[¹²³⁰-⁹]+)?", "", text)
    return f"[{label}] " + re.sub(r"\s*[↑↩][\ufe0e\ufe0f]?\s*$", "", body).strip()


def _note_block(target: LexborNode | None) -> LexborNode | None:
    """The footnote's block element. If the link's target is inline, it must come first in it."""
    while target and target.tag not in _NOTE_TAGS:
        before = target.prev
        if (before and (before.prev or before.text().strip())) or target.tag in ("td", "dt"):
            return None
        target = target.parent
    return target
