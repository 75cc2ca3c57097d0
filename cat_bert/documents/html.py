"""The text that a web page shows, without its navigation."""

import itertools
import re
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode

from cat_bert.documents.document import Block, Document
from cat_bert.errors import InputError

# Parsing takes time in proportion to the square of the depth.
MAX_DEPTH = 5_000

_NESTING = re.compile(r"<(/?)(?:div|span|section|blockquote|[ou]l|table|font|b|i)[\s>]", re.I)
_UNSEEN = """script, style, template, noscript, svg, iframe, select, nav, [hidden],
    [role=navigation], [role=search], [style*="display:none"], [style*="display: none"],
    .navheader, .navfooter, .headerlink"""
# A definition seldom repeats its term, so the term has to be read with it, as a heading is.
_HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6", "dt"}
_BLOCKS = _HEADINGS | {
    *("address", "article", "aside", "blockquote", "caption", "dd", "details", "div", "dl"),
    *("figcaption", "figure", "footer", "form", "header", "hr", "li", "main", "ol", "p", "pre"),
    *("section", "summary", "table", "tr", "ul"),
}


def read_html(name: str, markup: str) -> Document:
    depths = itertools.accumulate(-1 if tag[1] else 1 for tag in _NESTING.finditer(markup))
    if any(depth > MAX_DEPTH for depth in depths):
        raise InputError(f"its elements are nested past the limit of {MAX_DEPTH:,} deep")
    tree = LexborHTMLParser(markup)
    title = tree.css_first("head > title")
    unseen = {node.mem_id for node in tree.css(_UNSEEN)}
    # Many editors wrap each cell's text in a paragraph, and a row should still read as one.
    inline = {node.mem_id for node in tree.css(":is(td, th) > :is(p, div):only-child")}
    blocks = _blocks(tree.body, unseen, inline) if tree.body else ()
    return Document.of_blocks(name, " ".join(title.text().split())[:200] if title else "", blocks)


def _blocks(body: LexborNode, unseen: set[int], inline: set[int]) -> Iterator[Block]:
    """Each paragraph or table row. A loop, since pages can nest deeper than Python recurses."""
    texts: list[str] = []
    depth = 0
    # A string stands for the end of the block with that tag, or after a "<" for its start.
    waiting: list[LexborNode | str] = ["body", *reversed(list(body.iter(include_text=True)))]
    while waiting:
        node = waiting.pop()
        if isinstance(node, str):
            lines = (re.sub(" +", " ", line).strip(" |") for line in "".join(texts).split("\n"))
            yield Block("\n".join(lines), node in _HEADINGS, depth)
            depth += {"<dl": 1, "dl": -1}.get(node, 0)
            texts = []
        elif node.tag == "-text":
            texts.append(re.sub(r"\s+", " ", node.text()))
        elif node.mem_id not in unseen:
            children: list[LexborNode | str] = list(node.iter(include_text=True))
            if node.tag == "pre":
                yield Block("".join(texts), depth=depth)
                yield Block(node.text(), depth=depth)
                texts = []
            elif node.tag in _BLOCKS and node.mem_id not in inline:
                waiting += [node.tag, *reversed(children), f"<{node.tag}"]
            else:
                texts.append({"br": "\n", "td": " | ", "th": " | "}.get(node.tag or "", ""))
                waiting += reversed(children)
