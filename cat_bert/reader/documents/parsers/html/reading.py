"""Parses a web page in its declared character set."""

import html
import re
from collections.abc import Callable

from selectolax.lexbor import LexborHTMLParser
from w3lib.encoding import html_to_unicode

from cat_bert.core import limits
from cat_bert.errors import InputError
from cat_bert.reader.documents.drafts import Content, Job
from cat_bert.reader.documents.parsers.html.styles import Styles
from cat_bert.reader.documents.parsers.html.walk import PageWalker

# Parsing takes time in proportion to the square of the depth.
MAX_DEPTH = 5_000

_NESTING = re.compile(r"<(/?)(?:div|span|section|blockquote|[ou]l|(t[dhr]|li|p))[\s>]", re.I)
_IS_XHTML = re.compile(r"""<\?xml|xmlns=["']http://www.w3.org/1999/xhtml""")
_SELF_CLOSED = re.compile(r"<(?!(?:br|hr|img|input|link|meta)\b)([a-z][\w:-]*+)([^<>]*)/>")
_CDATA = re.compile(r"<!\[CDATA\[(.*?)(?:\]\]>|\Z)", re.DOTALL)


def read(job: Job) -> Content:
    return read_page(job.data, job.limit)


def read_page(
    data: bytes,
    limit: int,
    content_type: str | None = None,
    linked: Callable[[str], str] = lambda href: "",
) -> Content:
    """`linked` takes a style sheet's href, and returns its CSS if the file has it."""
    limits.check_markup(len(data), data.count(b"<"))
    _, markup = html_to_unicode(content_type, data)
    if _IS_XHTML.search(markup, 0, 2000):
        # To an HTML parser, <script/> is an opening tag, and all that follows is script.
        markup = _SELF_CLOSED.sub(r"<\1\2></\1>", markup)
        markup = _CDATA.sub(lambda found: html.escape(found[1], quote=False), markup)
    return read_markup(markup, limit, linked)


def read_markup(markup: str, limit: int, linked: Callable[[str], str] = lambda href: "") -> Content:
    _check_depth(markup)
    tree = LexborHTMLParser(markup)
    links = tree.css("link[rel=stylesheet][href]")
    styles = Styles(tree, [linked(link.attributes["href"] or "") for link in links])
    title = tree.css_first("head > title")
    drafts = PageWalker(tree, styles, limit).drafts(tree.body) if tree.body else []
    return Content(drafts, title.text() if title else "")


def _check_depth(markup: str) -> None:
    depth = 0
    for tag in _NESTING.finditer(markup):
        # The next cell, item or paragraph closes what was left open in the last one.
        depth = 0 if tag[2] else depth + (-1 if tag[1] else 1)
        if depth > MAX_DEPTH:
            raise InputError(f"its elements are nested past the limit of {MAX_DEPTH:,} deep")
