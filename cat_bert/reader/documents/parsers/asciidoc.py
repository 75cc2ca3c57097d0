"""AsciiDoc's headings, lists, tables and listings, with attributes filled in and no comments."""

import html
import itertools
import re
from collections import Counter
from collections.abc import Container, Iterator

from cat_bert.core import files, limits
from cat_bert.reader.documents.drafts import Content, Job
from cat_bert.reader.documents.parsers.html.reading import read_markup

_DELIMITER = re.compile(r"/{4,}|-{4,}|\.{4,}|\+{4,}|\|={3,}|```\w*")
_ATTRIBUTE = re.compile(r":(!?\w[\w-]*!?):(?: +(.*))?")
_REFERENCE = re.compile(r"(?<!\\)\{([\w-]+)\}")
_COMMENT_OR_INCLUDE = re.compile(r"//(?!/).*|include::.*")
_CONDITIONAL = re.compile(r"(ifdef|ifndef|ifeval|endif)::([^[]*)\[(.*)\]")
# A blank line, a block's options, an image, or the delimiter of a block that holds more blocks.
_NO_TEXT = re.compile(r"|\[[^][]*\]|\[\[.*\]\]|(?:image|toc)::.*|[=*_]{4,}|--|\+|'''|<<<")
_MARKER = re.compile(r"(?:(?P<heading>[=#]{1,6})|\s*(?P<item>\*+|-|\.+|\d+\.)) +|\.(?=[A-Z])")
_INLINE = re.compile(
    r"""`\+?([^`]+?)\+?` | (?<![\w*])\*\*?(\w[^*]*)\*\*?(?![\w*]) | <<[\w#./-]+,\ ?([^<>]+)>>
    | \b(?:https?|link|xref):[^\s[]{1,999}+\[([^][]+?)\^?\] | \ \+$
    | \[\.?line-through\]\#[^#]*\#""",
    re.VERBOSE | re.MULTILINE,
)
# A cell's bar, after its span and style: 2+| covers two columns, and .2+| two rows.
_CELL = re.compile(r"(?:(?<!\S)(?:(\d{1,3})?(?:\.(\d{1,3}))?\+)?[<^>.]{0,3}[adehlms]?)?(?<!\\)\|")
_UNDERLINES = "=-~^+"  # Of headings in the older style, from the highest.


def read(job: Job) -> Content:
    limits.check_markup(len(job.data))
    attributes = {"nbsp": " ", "sp": " ", "empty": "", "plus": "+"}
    markup, counts = [], [0]  # The items so far, at each depth of a numbered list.

    def shown(source: str) -> str:
        source = _REFERENCE.sub(lambda name: attributes.get(name[1].lower(), name[0]), source)
        limits.check_characters(len(source), job.limit)
        return _INLINE.sub(lambda found: "".join(found.groups("")), source)

    lines = _included_lines(files.decode(job.data, job.limit), attributes)
    for line, delimiter, options, source in _blocks(lines):
        marker, tag = _MARKER.match(source), "p"
        if delimiter.startswith("|") and _CELL.match(source.lstrip()):
            markup.append(_table(shown(source), line, options))
            continue
        if delimiter or (source[0].isspace() and not marker):
            tag = "pre"
        elif attribute := _ATTRIBUTE.fullmatch(source):
            attributes[attribute[1].lower()] = shown(attribute[2] or "")
            continue
        elif marker:
            source, item = source[marker.end() :], marker["item"] or ""
            depth = 1 if item[:1].isdigit() else len(item)
            tag = f"p data-item-depth={depth}" if not marker[1] else f"h{len(marker[1])}"
            if item.startswith("."):
                counts = [*counts[:depth], 0][:depth]
                counts[-1] += 1
                item = f"{counts[-1]}."
            source = f"{'•' if item[:1] in ('*', '-') else item} {source}"
        if tag == "p" and "continued" not in options or tag.startswith("h"):
            counts = [0]
        text = html.escape(shown(source) if tag != "pre" or "attributes" in options else source)
        line += len(text) - len(text.lstrip("\n"))
        markup.append(f"<{tag} data-source-line={line}>" + text.replace("\n", "<br>"))
        markup.append(f"</{tag.split()[0]}>")
    return read_markup("".join(markup), job.limit)


def _included_lines(text: str, attributes: Container[str]) -> Iterator[tuple[int, str]]:
    """Those that no ifdef or ifndef leaves out, with their numbers. `attributes` may grow."""
    is_on = [True]  # Inside each conditional that is open.
    for number, line in enumerate(map(str.rstrip, [*text.split("\n"), ""]), 1):
        if not (found := _CONDITIONAL.fullmatch(line)):
            yield from [(number, line)] * (is_on[-1] or not line)
        elif found[1] == "endif":
            del is_on[max(len(is_on) - 1, 1) :]
        else:
            is_set = any(name in attributes for name in found[2].lower().split(","))
            holds = is_on[-1] and is_set == (found[1] == "ifdef")
            if found[2] and found[3]:
                yield from [(number, found[3])] * holds
            else:
                is_on.append(holds)


def _blocks(lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str, str, str]]:
    """Each one's first line number, delimiter, options and source. A list's item is a block."""
    first, options = 0, ""
    paragraph: list[str] = []
    for number, line in lines:
        if _COMMENT_OR_INCLUDE.fullmatch(line):
            continue
        is_as_long = len(paragraph) == 1 and abs(len(paragraph[0]) - len(line)) < 2 < len(line)
        if is_as_long and line[0] in _UNDERLINES and len(set(line)) == 1:
            paragraph, line = [f"{'=' * (_UNDERLINES.index(line[0]) + 1)} {paragraph[0]}"], ""
        is_comment_block = (options, line) == ("[comment]", "--")
        is_delimiter = is_comment_block or _DELIMITER.fullmatch(line)
        has_no_text, marker = _NO_TEXT.fullmatch(line), _MARKER.match(line)
        is_one_line = _ATTRIBUTE.fullmatch(line) or (marker and not (marker["item"] or paragraph))
        if paragraph and (is_delimiter or has_no_text or is_one_line or marker and marker["item"]):
            if options != "[comment]":
                yield first, "", options, "\n".join(paragraph)
            paragraph, options = [], ""
        if is_delimiter:
            end = "```" if line[0] == "`" else line
            inside = list(itertools.takewhile(end.__ne__, (each for _, each in lines)))
            if line[0] != "/" and not is_comment_block:
                yield number + 1, line, options, "\n".join(inside)
            options = ""
        elif is_one_line:
            yield number, "", "", line
        elif has_no_text:
            options += {"[": line, "+": "continued"}.get(line[:1], "")
        else:
            first = first if paragraph else number
            paragraph.append(line)


def _table(source: str, line: int, options: str) -> str:
    """Cells fill rows of a width that `cols` or the first line gives, wherever lines break."""
    source = re.sub(r"(?m)^//.*", "", source)
    bars = list(_CELL.finditer(source))
    first_line = _CELL.findall(source.lstrip().partition("\n")[0])
    width = sum(int(across or 1) for across, _ in first_line)
    if columns := re.search(r'cols=(?:"([^"]+)"|([^],]+))', options):
        given = re.findall(r"(?:^|[,;]) *(\d{1,3}(?=\*)|^\d\d?$)?", columns[1] or columns[2])
        width = sum(int(repeats or 1) for repeats in given)  # "2*,1" and "3" are three columns.
    is_header = "header" in options or re.match(r".+\n\n", source)
    markup, row, offset = [], -1, 0
    filled: Counter[int] = Counter()
    for bar, after in itertools.zip_longest(bars, bars[1:]):
        line, offset = line + source.count("\n", offset, bar.end()), bar.end()
        while row < 0 or filled[row] >= max(width, 1):
            row += 1
            markup.append(f"<tr data-source-line={line}>")
        across, down = int(bar[1] or 1), int(bar[2] or 1)
        filled.update(dict.fromkeys(range(row, row + down), across))
        text = html.escape(source[offset : after and after.start()].replace("\\|", "|"))
        tag = "th" if is_header and not row and "noheader" not in options else "td"
        markup.append(f"<{tag} colspan={across} rowspan={down}>{text}")
    return f"<table>{''.join(markup)}</table>"
