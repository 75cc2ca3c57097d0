"""An ODT file as it reads with its tracked changes accepted."""

import html
import re
from collections import defaultdict

from lxml.etree import _Element as Element

from cat_bert.core import limits
from cat_bert.core.archives import Archive, resolve
from cat_bert.errors import InputError
from cat_bert.reader.documents.drafts import Content, Job
from cat_bert.reader.documents.parsers.equations import mathml_text
from cat_bert.reader.documents.parsers.html.reading import read_markup
from cat_bert.reader.documents.parsers.opendocument.styles import Styles, attributes, name_of
from cat_bert.reader.documents.parsers.typography import (
    TICKED,
    UNTICKED,
    from_symbol_font,
    whole_number,
)

# Deleted text, comments, descriptions of pictures, and settings that hold text.
_NOT_SHOWN = re.compile(
    r"tracked-changes|annotation|title|desc|forms|binary-data|script|number|ruby-text|.*-(decls|source)"
)
_WHITESPACE_ELEMENTS = {"line-break": "<br>", "tab": " ", "s": " ", "soft-page-break": ""}
_TAGS = {"table": "table", "table-header-rows": "thead", "table-row": "tr"}
_MAX_LIST_DEPTH = 10


def read(job: Job) -> Content:
    archive = Archive(job.data)
    if archive.xml("META-INF/manifest.xml").find(".//{*}encryption-data") is not None:
        raise InputError("an encrypted ODT file; save a copy without its password")
    root = archive.xml("content.xml")
    if (body := root.find("{*}body/{*}text")) is None:
        raise InputError("an OpenDocument file that is not text; save it as XLSX, PPTX or PDF")
    converter = _Converter(archive, root)
    markup = converter.children(body, {}) + "".join(converter.notes)
    content = read_markup(markup, job.limit)
    if count := converter.unread_objects:
        content.warnings.append(f"{count} embedded object{'s' * (count > 1)} not read")
    return content


class _Converter:
    """Converts ODT to HTML. `properties` are the text properties that an element inherits."""

    def __init__(self, archive: Archive, root: Element) -> None:
        self.notes: list[str] = []
        self.unread_objects = 0
        self._archive, self._styles = archive, Styles([archive.xml("styles.xml"), root])
        self._controls = {attributes(c).get("id"): c for c in root.iterfind(".//{*}form//*")}
        self._counts: dict[str, list[int]] = defaultdict(list)  # By a list's style, and by its id.
        self._lists: list[tuple[str, list[int]]] = []  # The style and counts of each open one.
        self._label: str | None = None  # What the next paragraph opens with, in a list.
        self._boxes: list[str] = []  # Text boxes, which go after their paragraph.

    def children(self, element: Element, properties: dict[str, str]) -> str:
        pieces = [_text(element.text, properties)]
        for child in element:
            pieces += [self._element(child, properties), _text(child.tail, properties)]
        return "".join(pieces)

    def _element(self, element: Element, properties: dict[str, str]) -> str:
        name, given = name_of(element), attributes(element)
        is_hidden = given.get("display") == "none" or given.get("is-hidden") == "true"
        is_title_field = element.tag.endswith(":text:1.0}title")  # Not a picture's title.
        if is_hidden or (_NOT_SHOWN.fullmatch(name) and not is_title_field):
            return ""
        match name:
            case "p" | "h":
                return self._paragraph(element, given)
            case "span":
                own = self._styles.of_text(given.get("style-name", ""))
                return self.children(element, properties | own)
            case "list":
                return self._list(element, given)
            case "table-cell":
                return self._cell(element, given)
            case "covered-table-cell":
                return ""
            case "note" if not _is_hidden_or_struck(properties):
                return self._note(element)
            case "text-box" | "custom-shape":
                self._boxes.append(f"<div>{self.children(element, {})}</div>")
                return ""
            case "object" | "object-ole":
                return self._object(given)
            case "control":
                return _text(_control_text(self._controls.get(given.get("control"))), properties)
            case "fieldmark":
                return _text(_field_text(element), properties)
        if name in _TAGS:
            return f"<{_TAGS[name]}>{self.children(element, {})}</{_TAGS[name]}>"
        inner = _WHITESPACE_ELEMENTS.get(name, "") + self.children(element, properties)
        return (
            inner if name != "frame" or self._is_in_paragraph(element) else self._with_boxes(inner)
        )

    def _paragraph(self, element: Element, given: dict[str, str]) -> str:
        properties = self._styles.of_text(given.get("style-name", ""))
        label, self._label, outer_boxes, self._boxes = self._label, None, self._boxes, []
        opening = "p" if label is None else f'p data-item-depth="{len(self._lists)}"'
        if name_of(element) == "h" or "Title" in properties:
            level = min(max(whole_number(given.get("outline-level"), 1), 1), _MAX_LIST_DEPTH)
            opening = f"h{min(level, 6)}"
            if name_of(element) == "h" and label is None and given.get("is-list-header") != "true":
                label = self._styles.count("", self._counts[""], level, given.get("start-value"))
        elif "Preformatted_20_Text" in properties and label is None:
            opening = "pre"
        lists, self._lists = self._lists, []  # A list in a note or a box is numbered separately.
        inner = self.children(element, properties)
        self._lists = lists
        inner = f"{html.escape(label)} {inner}" if label and inner.strip() else inner
        markup = self._with_boxes(f"<{opening}>{inner}</{opening.split()[0]}>")
        self._boxes = outer_boxes
        return markup

    def _with_boxes(self, markup: str) -> str:
        boxes, self._boxes = self._boxes, []
        return markup + "".join(boxes)

    @staticmethod
    def _is_in_paragraph(element: Element) -> bool:
        return next(element.iterancestors("{*}p", "{*}h"), None) is not None

    def _list(self, element: Element, given: dict[str, str]) -> str:
        if self._lists:
            style, counts = given.get("style-name", self._lists[-1][0]), self._lists[-1][1]
        else:
            style = given.get("style-name", "?")
            continued = given.get("continue-list") or (
                given.get("continue-numbering") == "true" and style
            )
            counts = self._counts[continued] if continued else []
            self._counts[style] = self._counts[given.get("id", style)] = counts
        self._lists.append((style, counts))
        depth, pieces = min(len(self._lists), _MAX_LIST_DEPTH), []
        for item in element:
            # An item that only holds a deeper list has no number of its own.
            if name_of(item) == "list-item" and len(item) and name_of(item[0]) != "list":
                restart = attributes(item).get("start-value")
                self._label = self._styles.count(style, counts, depth, restart)
            pieces.append(self.children(item, {}))
        self._lists.pop()
        return "".join(pieces)

    def _cell(self, element: Element, given: dict[str, str]) -> str:
        rows, columns, copies = (
            whole_number(given.get(f"number-{what}"), 1)
            for what in ("rows-spanned", "columns-spanned", "columns-repeated")
        )
        cell = f'<td rowspan="{rows}" colspan="{columns}">{self.children(element, {})}</td>'
        limits.check_markup(len(cell) * copies)
        return cell * copies

    def _note(self, element: Element) -> str:
        number = len(self.notes) + 1
        self.notes.append("")  # Reserves its number, in case it contains another note.
        body = "".join(self.children(part, {}) for part in element.iterfind("{*}note-body"))
        self.notes[number - 1] = f'<aside id="footnote-{number}">{body}</aside>'
        return f'<a href="#footnote-{number}">[{number}]</a>'

    def _object(self, given: dict[str, str]) -> str:
        root = self._archive.xml(resolve("", given.get("href", "") + "/content.xml"))
        if name_of(root) == "math":
            return html.escape(mathml_text(root))
        self.unread_objects += 1
        return ""


def _is_hidden_or_struck(properties: dict[str, str]) -> bool:
    is_struck = properties.get("text-line-through-style", "none") != "none"
    return is_struck or properties.get("display") == "none"


def _text(text: str | None, properties: dict[str, str]) -> str:
    if not text or _is_hidden_or_struck(properties):
        return ""
    if (font := properties.get("font-name", "")).startswith(("Symbol", "Wingdings")):
        text = from_symbol_font(text, font if " " in font else font.rstrip("0123456789"))
    position = properties.get("text-position", "0")
    percent = {"sup": 33, "sub": -33}.get(position[:3]) or whole_number(position, 0)
    if abs(percent) < 8:
        return html.escape(text)
    tag = "sup" if percent > 0 else "sub"
    return f"<{tag}>{html.escape(text)}</{tag}>"


def _control_text(control: Element | None) -> str:
    """What a form's control shows."""
    if control is None or name_of(control) in ("password", "hidden"):
        return ""
    given = attributes(control)
    if name_of(control) in ("checkbox", "radio"):
        is_ticked = (
            given.get("current-state") == "checked" or given.get("current-selected") == "true"
        )
        return f" {TICKED if is_ticked else UNTICKED} {given.get('label', '')} "
    options = map(attributes, control.iterfind("{*}option"))
    chosen = [o.get("label", "") for o in options if o.get("current-selected") == "true"]
    return f" {', '.join(chosen) or given.get('current-value', given.get('value', ''))} "


def _field_text(field: Element) -> str:
    """A tick box or a drop-down that came from Word."""
    settings = [(given.get("name"), given.get("value", "")) for given in map(attributes, field)]
    if "CHECKBOX" in attributes(field).get("type", ""):
        return f"{TICKED if ('Checkbox_Checked', 'true') in settings else UNTICKED} "
    entries = [entry for name, entry in settings if name == "Dropdown_ListEntry"]
    at = whole_number(dict(settings).get("Dropdown_Selected"), 0)
    return entries[at] if 0 <= at < len(entries) else ""
