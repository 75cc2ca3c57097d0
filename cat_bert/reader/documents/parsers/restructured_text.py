"""reStructuredText through docutils, with each block's line in the file."""

import html
import re

from docutils import nodes
from docutils.core import publish_doctree
from docutils.parsers.rst import Directive, directives, roles

from cat_bert.core import files, limits
from cat_bert.reader.documents.drafts import Content, Job
from cat_bert.reader.documents.parsers.html.reading import read_markup

_SETTINGS = {
    # A document must not make us read another file or a URL.
    **dict.fromkeys(("file_insertion_enabled", "raw_enabled"), False),
    "_disable_config": True,
    # Errors stay in the tree, where they hold the text that could not be parsed.
    **{"warning_stream": False, "report_level": 3, "halt_level": 5, "traceback": True},
    **dict.fromkeys(("doctitle_xform", "docinfo_xform"), False),
}
_DIRECTIVE = re.compile(r"\.\. +(?:\|[^|\n]+\| +)?([\w.:+-]{1,60}?) ?::")
_LEFT_TO_DOCUTILS = re.compile(r"(?:csv-|list-)?table|replace|unicode|image|figure|parsed-literal")
_NOT_SHOWN = re.compile(
    r"(?:literal)?include|raw|toctree|contents|index|meta|highlight|(?:default-)?role|rst-class"
    r"|(?:py:)?currentmodule|default-domain|tabularcolumns|test(?:setup|cleanup)|graphviz"
)
_CODE = re.compile(r"(?:source|test)?code(?:-block|-tab)?|doctest|testoutput|ipython|prompt")
_API_OBJECT = re.compile(r"\w+:\w+|function|method|class|attribute|data|exception|option|confval")
_LABELED = re.compile(r"note|tip|warning|caution|danger|important|seealso|version\w+|deprecated")
_OPTION = re.compile(r":(?!(?:caption|synopsis|type|default|value):)[\w-]+:(?: |$)")
# What Sphinx does not show of :ref:`title <target>`, :func:`~module.name` and :func:`!name`.
_TARGET = re.compile(r"^!|^~(?:[\w.]*\.(?=\w))?|\s<[^<>]*>$")
_ROLE = re.compile(r":(?!(?:sup|sub)(?:script)?:)([\w.:+-]{1,60}):`")
_TAGS = {
    **dict.fromkeys(("paragraph", "caption", "attribution", "line", "field", "citation"), "div"),
    **dict.fromkeys(("literal_block", "doctest_block", "math_block"), "pre"),
    **{"bullet_list": "ul", "enumerated_list": "ol", "list_item": "li", "footnote": "div"},
    **{"definition_list": "dl", "term": "dt", "definition": "dd"},
    **{"option_list": "dl", "option_group": "dt", "description": "dd"},
    **{"table": "table", "thead": "thead", "tbody": "tbody", "row": "tr", "entry": "td"},
    **{"superscript": "sup", "subscript": "sub", "footnote_reference": "a"},
}
_AROUND = {"field_name": "{}: ", "classifier": " ({})"}
_NUMBERING = {"loweralpha": "a", "upperalpha": "A", "lowerroman": "i", "upperroman": "I"}


def read(job: Job) -> Content:
    limits.check_markup(len(job.data))
    text = files.decode(job.data, job.limit)
    for name in set(_DIRECTIVE.findall(text.lower())):
        if not _LEFT_TO_DOCUTILS.fullmatch(name):
            directives.register_directive(name, _AnyDirective)
    for name in set(_ROLE.findall(text)):
        roles.register_local_role(name, _any_role)
    settings = _SETTINGS | {"line_length_limit": len(text) + 10_000}  # It also bounds |macros|.
    return read_markup(_as_html(publish_doctree(text, settings_overrides=settings)), job.limit)


def _any_role(name: str, source: str, text: str, *_: object) -> tuple[list[nodes.Text], list]:
    prefix = f"{name.upper()} " * (name in ("pep", "rfc") and text[0].isdigit())
    return [nodes.Text(prefix + _TARGET.sub("", text))], []


class _AnyDirective(Directive):
    """Keeps the text of any directive, since Sphinx and each of its extensions add their own."""

    has_content = True  # With no arguments or options declared, the content has them too.

    def run(self) -> list[nodes.Node]:
        name, lines, box = self.name.lower(), self.content, nodes.container()
        if _NOT_SHOWN.fullmatch(name) or not lines:
            return []
        has_argument = bool(self.block_text.partition("\n")[0].partition("::")[2].strip())
        is_head = has_argument or lines[0].startswith(":")
        head_length = [*lines, ""].index("") if is_head else 0
        head = [line for line in lines[:head_length] if not _OPTION.match(line)]
        body, offset = lines[head_length:], self.content_offset + head_length
        if _CODE.fullmatch(name) or name == "math":
            code = "\n".join(lines if name == "math" else body)
            box += nodes.literal_block(text=code.lstrip("\n"))
            box[0].line = offset + 1 + len(code) - len(code.lstrip("\n"))
            return [box]
        if _LABELED.fullmatch(name):
            label = re.sub("^(version|see)", r"\1 ", name).capitalize()
            head = [f"{label}: {''.join(head[:1])}", *head[1:]]
        if name in ("only", "ifconfig", "container"):  # Their argument is not text.
            head = []
        if _API_OBJECT.fullmatch(name) and head:  # Its signature heads its description.
            box = nodes.definition_list("", nodes.term(text=head.pop(0)))
        box += nodes.paragraph("", "", *self.state.inline_text("\n".join(head), self.lineno)[0])
        for child in box:
            child.line = self.lineno + (child is not box[0])
        self.state.nested_parse(body, offset, box)
        return [box]


def _as_html(node: nodes.Node, depth: int = 0) -> str:
    """`depth` counts the sections around it."""
    if isinstance(node, nodes.problematic):  # Such as `a link`_ whose target is in another file.
        node = nodes.Text(re.sub(r"(?s)^`(.+)`_+$", r"\1", node.astext()))
    if not isinstance(node, nodes.Element):
        return html.escape(node.astext()).replace("\n", "<br>")
    if isinstance(node, nodes.comment | nodes.substitution_definition | nodes.label):
        return ""
    if isinstance(node, nodes.system_message):
        source = "".join(each.astext() for each in node.findall(nodes.literal_block))
        unparsed = "" if re.search(":(?:file|url):", source) else html.escape(source)
        return f"<pre data-source-line={node.get('line')}>{unparsed}</pre>"
    if "system-messages" in node["classes"]:
        return ""
    depth += isinstance(node, nodes.section)
    between = ", " * isinstance(node, nodes.option_group)
    inner = between.join(_as_html(child, depth) for child in node.children)
    tag, line = _TAGS.get(node.tagname), node.line
    if isinstance(node, nodes.title) and isinstance(node.parent, nodes.section):
        tag, line = f"h{min(depth, 6)}", (line or 1) - 1  # Docutils gives its underline's.
    elif isinstance(node, nodes.title):
        tag = "caption"
    elif isinstance(node, nodes.row) and (paragraph := node.next_node(nodes.paragraph)):
        line = max(paragraph.line or 0, node.parent.parent.parent.line or 0)  # CSV counts from 1.
    elif isinstance(node, nodes.option_argument):
        inner = node["delimiter"] + inner
    elif isinstance(node.parent, nodes.field_body) and node is node.parent[0]:
        tag = None if tag == "div" else tag  # It goes on from the field's name.
    if not tag:
        return _AROUND.get(node.tagname, "{}").format(inner)
    attributes = {
        "data-source-line": line,
        "id": "".join(node["ids"][:1]),
        "href": f"#{node.get('refid')}",
        "class": node.tagname,
        "colspan": node.get("morecols", 0) + 1,
        "rowspan": node.get("morerows", -1) + 1,
        "start": node.get("start"),
        "type": _NUMBERING.get(node.get("enumtype")),
    }
    written = " ".join(f'{name}="{value}"' for name, value in attributes.items() if value)
    return f"<{tag} {written}>{inner}</{tag}>"
