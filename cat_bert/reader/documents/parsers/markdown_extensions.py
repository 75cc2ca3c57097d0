"""Rewrites the syntax of Obsidian, Jekyll, Hugo, MkDocs and MDX as Markdown that we can parse.

Every line keeps its number. No pattern scans past the next opening of its own kind, so that
text with many unclosed ones takes linear time.
"""

import re
from collections.abc import Callable, Mapping

from markdown_it import MarkdownIt

from cat_bert.reader.documents.parsers.typography import TICKED, UNTICKED

# In code, noncharacters stand in for the characters that the patterns look for.
_SYNTAX = "%{}[(=!?:^<`ie"  # The letters open MDX's import and export.
_MASK = {ord(character): 0xFDD0 + at for at, character in enumerate(_SYNTAX)}
_UNMASK = {masked: original for original, masked in _MASK.items()}
_VERBATIM = re.compile(
    r"""(?s) \\[^\n] | (?<!`)(`{1,3}+) (?:(?!\n[ \t]*\n).)+? (?<!`)\1(?!`)
    | <(code|pre)\b (?:(?!<\2).)*? </\2>
    | (?:\{%-?|\{\{<)\ *(raw|highlight)\b[^{}]*\} \}?
      (?P<body>(?:(?!\3\b[^{}]*[%>]\}).)*?) (?:\{%-?\ *end|\{\{<\ */)\3[^{}]*\}\}?""",
    re.VERBOSE,
)
_COMMENT = re.compile(
    r"""(?sm) ^[ >]*+%%.*?%% | (?<![\d%])%% (?:(?!\n[ \t]*\n).)*? %%
    | \{%-?\ *comment (?:(?!\{%-?\ *comment).)*? endcomment\ *-?%\}
    | \{::comment\} (?:(?!\{::).)*? \{:/\w*\} | \{\#\s (?:(?!\{\#).)*? \#\}
    | \{(?:\{[<%-]?)?\ */\* (?:(?!/\*).)*? \*/\ *(?:[>%-]?\})?\}
    | \{\{[<%]\ *comment (?:(?!\{\{[<%]\ *comment).)*? /comment\ *[>%]\}\}""",
    re.VERBOSE,
)
_ADMONITION = re.compile(
    r"""(?m)^([ \t>]*+)(?: (?:!!!|\?\?\?\+?|===[+!]*)\ [\w -]*"(.*)"\ *$
    | (?:!!!|\?\?\?\+?)\ (.+) | :{3,}+(.*) )""",
    re.VERBOSE,
)
_TEMPLATE_TAG = re.compile(r"(?s)\{\{[<%](?:(?!\{\{).)*?[>%]\}\}|\{%(?! data )(?:(?!\{%).)*?%\}")
_JSX_EXPRESSION = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+\}"
_JSX_TAG = re.compile(rf"""</?(?:[A-Z](?:[^<>"{{]++|"[^"]*+"|{_JSX_EXPRESSION}){{0,99}}+)?>""")
_ES_MODULE = re.compile(
    r"""(?m)^(?:import\ (?:[\w*, ]|\{[^{}]*+\})*+['"].*
    | export\ (?:const|default|function|let)\b.*(?:\n.+)*)""",
    re.VERBOSE,
)
_ARGUMENT = re.compile(r"""(?:\b([\w-]++) ?[=:] ?)?(["'])(.*?)\2""", re.DOTALL)
_SHOWN = ("caption", "content", "description", "label", "name", "text", "title")
_LOGIC = re.compile(r"\{%-? *#|\W*(?:(?P<branch>els?if|else|when)|if|unless|case|for|assign|set)\b")
_VARIABLE = re.compile(r"\{\{(?: *page\.|< *param \"?)([\w-]+)\"? *>?\}\}|\{frontMatter\.(\w+)\}")
_WIKILINK = re.compile(r"!?(?<![\w\]])\[\[(?:[^][\n|]*+\|)?#?([^][\s][^][\n]*)\]\](?![(\]])")
_PATH = re.compile(r"\S*(?:/\S*|\.[a-zA-Z]\w{1,3})")

_REWRITES: dict[str, str | Callable[[re.Match[str]], str]] = {
    # With a space in it, as in ({{ site.url }}/hall), a link's address would be read as text.
    r"(?<=\]\()(?=[^()\n]*(?:\{[{%]|\.\w{2,4}\)))[^()\n]*(?=\))": "",
    r"(?m)^( *\[[^^\]\n]+\]: *)\{[{%].*": r"\1#",
    # Obsidian's embedded files, highlights and block IDs.
    r"!\[\[[^][\n|]+\.\w{3,4}(?:[|#][^][\n]*)?\]\]": "",
    r"(?<![\w=])==(?!\s)([^=\n]+)(?<!\s)==(?![\w=])": r"\1",
    r"(?m)(?<=\s)\^(?:[a-z][\w-]{2,}|\d\w{5})$": "",
    # Callouts and alerts, task lists, and attributes such as {: .note} and {#anchor}.
    r"(?<=>) ?\[!(\w+)\][+-]?": lambda callout: f" {callout[1].capitalize()}:",
    r"(?m)^([ \t>]*+[-*+] )\[([ xX])\](?= )": (
        lambda task: task[1] + (UNTICKED if task[2] == " " else TICKED)
    ),
    r"(?m)(?<!\{)\{:[^{}\n]*\}|(?:(?<=\))\{ ?[.#]?| \{ ?[.#](?=[^{}\n]*\}$))\w[^{}\n]*\}": "",
}


def is_mdx(text: str) -> bool:
    """Docusaurus reads .md files as MDX too."""
    return bool(re.search(r"(?m)^import .{1,200} from ['\"]@(?:theme|site)/", text))


def without_wikilinks(text: str) -> str:
    return _WIKILINK.sub(lambda link: re.sub(r"\b#\^?", " > ", link[1]), text)


def _with_admonitions(text: str) -> str:
    """Gives tabs and ::: blocks the one form that the admonition plugin reads."""

    def rewrite(found: re.Match[str]) -> str:
        title = found[2] or found[3] or re.sub(r"[][{}]+\.?", " ", found[4] or "").strip()
        return found[1] + (f'!!! note "{title[0].upper()}{title[1:]}"' if title else '!!! note ""')

    return _ADMONITION.sub(rewrite, text)


def rewrite(text: str, parser: MarkdownIt, variables: Mapping[str, object], has_jsx: bool) -> str:
    """Code stays as it is. `variables` are the front matter's."""
    with parser.reset_rules():
        blocks = parser.disable("inline").parse(_with_admonitions(text))
    code = (block.map for block in blocks if block.type in ("fence", "code_block"))
    code_lines = {at for span in code if span for at in range(*span)}
    lines = enumerate(text.split("\n"))
    text = "\n".join(line.translate(_MASK) if at in code_lines else line for at, line in lines)
    text = _COMMENT.sub(_line_breaks, _VERBATIM.sub(_masked, text))
    text = _VARIABLE.sub(lambda found: str(variables.get(found[1] or found[2], found[0])), text)
    for pattern, replacement in _REWRITES.items():
        text = re.sub(pattern, replacement, text)
    text = _TEMPLATE_TAG.sub(_tag_text, _with_admonitions(without_wikilinks(text)))
    if has_jsx:
        text = _JSX_TAG.sub(_tag_text, _ES_MODULE.sub(_line_breaks, text))
    return text.translate(_UNMASK)


def _masked(code: re.Match[str]) -> str:
    if code["body"] is None:
        return code[0].translate(_MASK)
    fence = "```" * (code[3] == "highlight")
    return fence + code["body"].translate(_MASK) + fence


def _line_breaks(found: re.Match[str]) -> str:
    return "\n" * found[0].count("\n")


def _tag_text(tag: re.Match[str]) -> str:
    """The arguments that a tag or a component shows, such as a tab's label or a box's content."""
    if logic := _LOGIC.match(tag[0]):  # Without a space, two branches' 5 and 7 would read as 57.
        return " " * bool(logic["branch"]) + _line_breaks(tag)
    arguments = enumerate(_ARGUMENT.findall(tag[0]))
    shown = " ".join(
        value
        for at, (name, _, value) in arguments
        if name in _SHOWN or not (at or name or _PATH.fullmatch(value))
    )
    has_content = re.match(r"[\w*[]", tag.string[tag.end() : tag.end() + 1])
    separator = ": " * bool(shown and has_content)
    return shown + separator + "\n" * (tag[0].count("\n") - shown.count("\n"))
