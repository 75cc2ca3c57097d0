"""Markdown as it is rendered, with each block's line in the file."""

import html
import itertools
import re
import tomllib
from collections.abc import Iterator, Sequence

import yaml
from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.admon import admon_plugin
from mdit_py_plugins.footnote import footnote_plugin

from cat_bert.core import files, limits
from cat_bert.reader.documents.drafts import Content, Job, Text
from cat_bert.reader.documents.parsers import markdown_extensions as extensions
from cat_bert.reader.documents.parsers.html.reading import read_markup

_FRONT_MATTER = re.compile(r"\s*(---|\+\+\+)[ \t]*\n(.*?\n)(?:\1|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
# Any other tag among words, such as <your-key> or the one in List<String>, was meant as text.
_INLINE_HTML = re.compile(
    r"""<!--|</?(?:a|abbr|b|big|br|center|cite|code|del|details|div|em|font|h[1-6]|i|img|ins|kbd
    |li|mark|ol|p|q|s|samp|small|span|strike|strong|sub|summary|sup|tt|u|ul|var|wbr)[\s/>]""",
    re.IGNORECASE | re.VERBOSE,
)
_BLOCK_TAG = re.compile(r"<(?:p|div|tr|li|h[1-6]|pre|summary|dt|dd)(?=[\s>])", re.IGNORECASE)
# Front matter that is for a site generator or an editor, or that may be a secret.
_NOT_A_PROPERTY = re.compile(
    r"""(?i)(?:\w*title|layout|template|draft|published?|slug|u?id|tags|keywords|aliases|lang|math
    |permalink|comments|cspell|versions|icon|(?:\w+_)?(?:order|position))$|redirect|side|nav|menu
    |toc|hide|show|css|pagination|.*(?:token|passw|secret|api.?key|credential|image)""",
    re.VERBOSE,
)


def read_mdx(job: Job) -> Content:
    return read(job, is_mdx=True)


def read(job: Job, is_mdx: bool = False) -> Content:
    limits.check_markup(len(job.data))
    source = files.decode(job.data, job.limit)
    front_matter, text = _split_front_matter(source)
    title = front_matter.get("title") or front_matter.get("Title")
    title = title if isinstance(title, str) else ""
    parser = MarkdownIt("js-default", {"html": True, "breaks": True})
    parser.use(footnote_plugin, inline=False).use(admon_plugin)
    if is_mdx := is_mdx or extensions.is_mdx(text):
        parser.disable("code")  # In MDX, an indent only lays out the components.
    env: dict = {}
    tokens = parser.parse(extensions.rewrite(text, parser, front_matter, is_mdx), env)
    for token in tokens:
        _add_source_line(token)
        _restore_literal_text(token.children or [])
    content = read_markup(parser.renderer.render(tokens, parser.options, env), job.limit)
    drafts = list(content.drafts)
    # Site generators show the title as the page's first heading.
    if title and not any(isinstance(draft, Text) and draft.level == 1 for draft in drafts[:1]):
        drafts.insert(0, Text(title, "heading", 1, line=1))
    under_the_title = sum(isinstance(draft, Text) and draft.level == 1 for draft in drafts[:1])
    keys = enumerate(source.split("\n")[: text.count("\n", 0, len(text) - len(text.lstrip()))], 1)
    lines = {re.split("[:=]", line)[0].strip(): number for number, line in keys}
    drafts[under_the_title:under_the_title] = [
        Text(f"{name}: {extensions.without_wikilinks(value)}", line=lines.get(name, 1))
        for name, value in _properties(front_matter)
    ]
    return Content(drafts, title)


def _properties(front_matter: dict, is_nested: bool = False) -> Iterator[tuple[str, str]]:
    """What a person wrote in it, such as an owner or a date, as Obsidian and GitHub show it."""
    for name, value in front_matter.items():
        if isinstance(value, dict) and not is_nested:
            value = [": ".join(each) for each in _properties(value, is_nested=True)]
        values = value if isinstance(value, list) else [value]
        text = ", ".join(str(each) for each in values if not isinstance(each, list | dict))
        is_page_order = name == "weight" and text.isdigit()
        if text and not (_NOT_A_PROPERTY.match(name) or text.startswith("/") or is_page_order):
            yield name, text


def _split_front_matter(text: str) -> tuple[dict, str]:
    """Its values, and the text with blank lines in its place."""
    if not (found := _FRONT_MATTER.match(text)):
        return {}, text
    try:
        is_toml = found[1] == "+++"
        settings = tomllib.loads(found[2]) if is_toml else yaml.load(found[2], yaml.BaseLoader)
    except (yaml.YAMLError, tomllib.TOMLDecodeError):  # Often an unquoted title with a colon in it.
        settings = dict(re.findall(r"^(\w[\w -]*?) ?[:=] *(.*)", found[2], re.MULTILINE)) or None
    if not isinstance(settings, dict):  # Two horizontal rules, with text between them.
        return {}, text
    return settings, "\n" * found[0].count("\n") + text[found.end() :]


def _add_source_line(token: Token) -> None:
    if not token.map:
        return
    first = token.map[0] + 1
    if token.type in ("fence", "code_block"):
        blank_lines = len(token.content) - len(token.content.lstrip("\n"))
        line = first + (token.type == "fence") + blank_lines
        token.content = f'<pre data-source-line="{line}">{html.escape(token.content)}</pre>'
        token.type = "html_block"
    elif token.type == "html_block":
        lines = zip(token.content.split("\n"), itertools.count(first))
        marked = (_BLOCK_TAG.sub(rf'\g<0> data-source-line="{at}"', line) for line, at in lines)
        token.content = f'<div data-source-line="{first}"></div>' + "\n".join(marked)
    elif token.nesting == 1:
        token.attrSet("data-source-line", first)
        token.hidden = False  # The paragraphs of a tight list have lines too.


def _restore_literal_text(tokens: Sequence[Token]) -> None:
    open_emphasis: list[tuple[Token, bool]] = []
    for at, token in enumerate(tokens):
        if token.type == "html_inline" and not _INLINE_HTML.match(token.content):
            token.type = "text"
        elif token.type == "html_inline" and token.content.startswith("<!--"):
            token.content = ""
        elif token.type in ("em_open", "strong_open"):
            # In 2*3*4 the asterisks multiply, and without them it would read 234.
            before, after = tokens[at - 1].content[-1:] if at else "", tokens[at + 1].content[:1]
            open_emphasis.append((token, before.isdigit() and after.isdigit()))
        elif token.type in ("em_close", "strong_close"):
            opening, is_arithmetic = open_emphasis.pop()
            for mark in (opening, token) if is_arithmetic else ():
                mark.type, mark.content = "text", mark.markup
