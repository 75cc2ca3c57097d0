"""Finds the footnote that a link refers to, so that it can be read beside its mark."""

import re
from typing import NamedTuple
from urllib.parse import unquote

from selectolax.lexbor import LexborHTMLParser, LexborNode

_MARK = re.compile(r"[\[(]?(\d{1,4}|[a-z]|[ivx]{1,5}|[*†‡§]{1,3})[\])]?")
_NAMED_A_NOTE = re.compile(r"noteref|footnote|endnote|\b_?(?:fn|ftn|edn)|cite_note", re.IGNORECASE)
_HOLDERS = ("li", "p", "div", "aside")
_LONGEST = 10_000  # Characters. A longer target is a part of the page.


class Note(NamedTuple):
    mark: str
    node: LexborNode


class Notes:
    def __init__(self, tree: LexborHTMLParser) -> None:
        self._tree = tree
        self._targets: dict[str | None, LexborNode] | None = None

    def referred_to_by(self, link: LexborNode, attributes: dict[str, str | None]) -> Note | None:
        href = attributes.get("href") or ""
        if not href.startswith("#") or not (mark := _MARK.fullmatch(link.text().strip())):
            return None
        is_raised = link.css_first("sup") or (link.parent and link.parent.tag == "sup")
        if not (is_raised or _NAMED_A_NOTE.search(" ".join(filter(None, attributes.values())))):
            return None
        if self._targets is None:
            found = self._tree.css("[id], a[name]")
            self._targets = {node.id or node.attributes.get("name"): node for node in found}
        holder = _holder(self._targets.get(unquote(href[1:])))
        if not holder or holder.css_first("h1, h2, h3, h4") or len(holder.text()) > _LONGEST:
            return None
        return Note(mark[1], holder)


def note_text(mark: str, text: str) -> str:
    """With its mark in front, in place of its own mark and its link back."""
    from_its_mark = re.sub(rf"^[\s^↑]*(?:\[{re.escape(mark)}\]|[¹²³⁰-⁹]+)?", "", text)
    return f"[{mark}] " + re.sub(r"\s*[↑↩][\ufe0e\ufe0f]?\s*$", "", from_its_mark).strip()


def _holder(target: LexborNode | None) -> LexborNode | None:
    """The block that is the note. An anchor that is its target has to open it."""
    while target and target.tag not in _HOLDERS:
        before = target.prev
        if (before and (before.prev or before.text().strip())) or target.tag in ("td", "dt"):
            return None
        target = target.parent
    return target
