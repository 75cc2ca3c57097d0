"""Rewrites a part's XML so that Mammoth, which skips unknown elements, converts it correctly.

What Word computes (numbers, equations, drop-downs, text in symbol fonts) becomes plain runs. What
is not visible is removed, and so is all other formatting, which Mammoth is slow to parse.
"""

import re

from lxml import etree
from lxml.etree import _Element as Element

from cat_bert.reader.documents.parsers.equations import omml_text
from cat_bert.reader.documents.parsers.typography import (
    TICKED,
    UNTICKED,
    from_symbol_font,
    whole_number,
)
from cat_bert.reader.documents.parsers.word.numbering import Numbering
from cat_bert.reader.documents.parsers.word.styles import Styles, W, is_on, setting, value

_MATH = "{http://schemas.openxmlformats.org/officeDocument/2006/math}"
_COMPATIBILITY = "{http://schemas.openxmlformats.org/markup-compatibility/2006}"
_DELETED = [W + "del", W + "moveFrom"]
_HIDDEN_OR_STRUCK = ("vanish", "strike", "dstrike")
_WRAPPERS = [W + name for name in ("hyperlink", "fldSimple", "dir", "bdo", "ruby", "rubyBase")]
_NOT_TEXT = [W + name for name in ("rt", "rubyPr", "commentReference", "bookmarkStart", "sectPr")]
_DRAWINGS = [W + "drawing", W + "pict", W + "object"]
_BREAKS = [W + "br", W + "cr", W + "ptab"]
_HEADING = re.compile(r"heading ?([1-9])|title", re.IGNORECASE)
_CODE = re.compile(r"source ?code|html preformatted|preformatted text|code", re.IGNORECASE)

# For Mammoth: the styles that `rewrite` gives paragraphs.
STYLE_MAP = "\n".join(
    [f"p.Heading{level} => h{level}:fresh" for level in range(1, 7)]
    + [f"p.Item{depth} => p[data-item-depth='{depth}']:fresh" for depth in range(1, 10)]
    + ["p.Code => pre:separator('\\n')"]
)


def rewrite(root: Element, styles: Styles, numbering: Numbering, has_title: bool) -> None:
    """Under a title, headings are a level lower."""
    for choices in list(root.iter(_COMPATIBILITY + "AlternateContent")):
        del choices[1:]  # The others are fallbacks for older programs.
    for deleted in list(root.iter(*_DELETED)):
        if not deleted.getparent().tag.endswith("Pr"):  # Mammoth handles deleted rows and marks.
            deleted.clear()
    etree.strip_elements(root, *_NOT_TEXT)
    etree.strip_tags(root, *_WRAPPERS, _COMPATIBILITY + "*")
    for equation in list(root.iter(_MATH + "oMath")):
        is_displayed = equation.getparent().tag == _MATH + "oMathPara"
        text = f" {omml_text(equation)} " if is_displayed else omml_text(equation)
        equation.getparent().replace(equation, _run(text))
    etree.strip_tags(root, _MATH + "oMathPara")
    for control in list(root.iter(W + "sdt")):
        if is_on(control.find(f"{W}sdtPr/{W}showingPlcHdr")):  # "Choose an item."
            control.clear()
    paragraphs = [(p, value(p, "pPr/pStyle")) for p in root.iter(W + "p")]
    before: dict[str, Element] = {}
    for run in list(root.iter(W + "r")):
        paragraph = next(run.iterancestors(W + "p"), None)
        properties = styles.of_run(run.find(W + "rPr"), value(paragraph, "pPr/pStyle"))
        alignment = _vertical_alignment(properties, before)
        _rewrite_run(run, properties, alignment)
        before = before if alignment else properties
    for paragraph, style_id in paragraphs:
        _rewrite_paragraph(paragraph, style_id, styles, numbering, has_title)
    for row in root.iter(W + "tr"):
        _normalize_row(row)


def _rewrite_run(run: Element, properties: dict[str, Element], alignment: str) -> None:
    if any(is_on(properties.get(name)) for name in _HIDDEN_OR_STRUCK):
        run.clear()
        return
    font = properties["rFonts"].get(W + "ascii", "") if "rFonts" in properties else ""
    for child in list(run):
        if child.tag == W + "rPr":
            run.remove(child)
        elif child.tag == W + "t" and font.startswith(("Symbol", "Wingdings", "Webdings")):
            child.text = from_symbol_font(child.text or "", font)
        elif child.tag == W + "sym":
            symbol = chr(int(child.get(W + "char", "20")[-4:], 16))
            run.replace(child, _text(from_symbol_font(symbol, child.get(W + "font", ""))))
        elif child.tag in _BREAKS:
            run.replace(child, etree.Element(W + "br"))
        elif child.tag in _DRAWINGS:
            _keep_text_boxes(child)
        elif child.tag == W + "fldChar":
            run.replace(child, _text(_form_field_text(child)))
    if alignment:
        run.insert(0, _properties("rPr", "vertAlign", alignment))


def _vertical_alignment(properties: dict[str, Element], before: dict[str, Element]) -> str:
    """Superscript or subscript: by its property, or by a shifted baseline and a smaller font."""
    if (named := setting(properties, "vertAlign")) in ("superscript", "subscript"):
        return named
    # All are in half points.
    rise = whole_number(setting(properties, "position"), 0) - whole_number(
        setting(before, "position"), 0
    )
    size, usual = (whole_number(setting(each, "sz"), 22) for each in (properties, before))
    if "position" not in properties or abs(rise) < 2 or (size > 0.9 * usual and rise < 6):
        return ""
    return "superscript" if rise > 0 else "subscript"


def _keep_text_boxes(drawing: Element) -> None:
    """Mammoth puts what a `pict` holds after its paragraph."""
    boxes = list(drawing.iter(W + "txbxContent"))
    inner = {box for outer in boxes for box in outer.iterdescendants(W + "txbxContent")}
    drawing.tag = W + "pict"
    drawing[:] = [box for box in boxes if box not in inner]
    drawing.addprevious(_text(" " if drawing.getparent().getprevious() is not None else ""))


def _form_field_text(field: Element) -> str:
    """What a form's drop-down or tick box shows. Any other field's result follows it as text."""
    if (box := field.find(f"{W}ffData/{W}checkBox")) is not None:
        state = next((s for n in ("checked", "default") for s in box.iterfind(W + n)), None)
        return f"{TICKED if is_on(state) else UNTICKED} "
    if (menu := field.find(f"{W}ffData/{W}ddList")) is not None:
        entries = [entry.get(W + "val", "") for entry in menu.iterfind(W + "listEntry")]
        at = whole_number(value(menu, "result") or value(menu, "default"), 0)
        return entries[at] if 0 <= at < len(entries) else ""
    return ""


def _rewrite_paragraph(
    paragraph: Element, style_id: str, styles: Styles, numbering: Numbering, has_title: bool
) -> None:
    properties, own = styles.of_paragraph(paragraph), paragraph.find(W + "pPr")
    mark = None if own is None else own.find(W + "rPr")
    is_deleted = mark is not None and any(child.tag in _DELETED for child in mark)
    if own is not None:
        paragraph.remove(own)
    if is_deleted:  # Its text joins the next paragraph's.
        paragraph.insert(0, _properties("pPr", "rPr"))
        etree.SubElement(paragraph[0][0], W + "del")
        return
    has_text = any((text.text or "").strip() for text in paragraph.iter(W + "t"))
    if not has_text and is_on(styles.of_run(mark, style_id).get("vanish")):
        return  # Entirely hidden, so it takes no number.
    names = [value(style, "name") for style in styles.inheritance_chain(style_id)] or [style_id]
    number, level = numbering.next(properties, style_id), _heading_level(names, properties)
    if number and number.text and has_text:
        paragraph.insert(0, _run(number.text + " "))
    if level is not None:
        kind = f"Heading{min(level + has_title, 6) or 1}"
    elif number:
        kind = f"Item{number.depth}"
    else:
        kind = "Code" if _CODE.fullmatch(names[0]) else ""
    if kind:
        paragraph.insert(0, _properties("pPr", "pStyle", kind))


def _heading_level(style_names: list[str], properties: dict[str, Element]) -> int | None:
    """0 for a title."""
    if "outlineLvl" in properties and not _HEADING.fullmatch(style_names[0]):
        level = whole_number(setting(properties, "outlineLvl"), 9) + 1
        return level if 0 < level <= 9 else None
    found = next(filter(None, map(_HEADING.fullmatch, style_names)), None)
    return int(found[1] or 0) if found else None


def _normalize_row(row: Element) -> None:
    """Adds the empty cells that `gridBefore` skips, and removes a header flag that is off."""
    for header in row.findall(f"{W}trPr/{W}tblHeader"):
        if not is_on(header):
            header.getparent().remove(header)
    for _ in range(min(whole_number(value(row, "trPr/gridBefore"), 0), 63)):
        row.insert(0, etree.Element(W + "tc"))


def _properties(group: str, name: str, val: str = "") -> Element:
    element = etree.Element(W + group)
    etree.SubElement(element, W + name, {W + "val": val} if val else {})
    return element


def _text(text: str) -> Element:
    element = etree.Element(W + "t")
    element.text = text
    return element


def _run(text: str) -> Element:
    run = etree.Element(W + "r")
    run.append(_text(text))
    return run
