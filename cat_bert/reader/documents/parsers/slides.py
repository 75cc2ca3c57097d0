"""A PPTX presentation as its audience sees it: no hidden slides, and no speaker's notes.

Each slide is a page.
"""

import itertools
import re
from collections.abc import Iterable, Iterator
from typing import Any

import pptx
from lxml import etree
from lxml.etree import _Element as Element

from cat_bert.core.archives import Archive, to_zip
from cat_bert.core.spreadsheets.number_formats import displayed
from cat_bert.reader.documents.drafts import (
    Content,
    Draft,
    Job,
    SectionEnd,
    Table,
    Text,
    name_pages,
    text_of,
)
from cat_bert.reader.documents.parsers.equations import omml_text
from cat_bert.reader.documents.parsers.slide_layout import Box, reading_order
from cat_bert.reader.documents.parsers.tables import Cell, table_of
from cat_bert.reader.documents.parsers.typography import (
    BULLET,
    from_symbol_font,
    list_number,
    subscript,
    superscript,
    whole_number,
)

A = "{http://schemas.openxmlformats.org/drawingml/2006/main}"
_R = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"
_COMPATIBILITY = "{http://schemas.openxmlformats.org/markup-compatibility/2006}"
_TITLES, _FOOTERS = ("title", "ctrTitle"), ("sldNum", "ftr", "dt", "hdr")
_NUMBER_STYLES = {"alphaLc": "a", "alphaUc": "A", "romanLc": "i", "romanUc": "I"}


def read(job: Job) -> Content:
    slides = pptx.Presentation(to_zip(Archive(job.data).normalized_members())).slides
    drafts: list[Draft] = []
    incomplete = []
    for number, slide in enumerate(slides, 1):
        if slide.element.get("show") in ("0", "false"):
            continue
        for choices in slide.element.iter(_COMPATIBILITY + "AlternateContent"):
            del choices[1:]  # The others are fallback pictures for older programs.
        etree.strip_tags(slide.element, _COMPATIBILITY + "*")
        found = list(_shapes(slide.shapes))
        if None in found:
            incomplete.append(number)
        drafts.append(SectionEnd(1))
        for draft in filter(None, found):
            draft.page = number
            drafts.append(draft)
    content = Content(drafts, page_count=len(slides))
    if incomplete:
        content.warnings.append(f"{name_pages(incomplete)}: an embedded object or chart not read")
    return content


def _shapes(shapes: Iterable[Any]) -> Iterator[Text | Table | None]:
    """The title, then the rest in reading order. None stands for a shape that cannot be read."""
    boxes = []
    for shape in shapes:
        if shape.element.xpath("*[1]/p:cNvPr[@hidden='1']") or _placeholder_type(shape) in _FOOTERS:
            continue
        if _placeholder_type(shape) in _TITLES:
            yield Text(_flat_text(shape.element), "heading", 1)
        elif drafts := list(_shape(shape)):
            place = (edge or 0 for edge in (shape.left, shape.top, shape.width, shape.height))
            boxes.append(Box(drafts, text_of(filter(None, drafts)), *place))
    yield from (draft for box in reading_order(boxes) for draft in box.drafts)


def _shape(shape: Any) -> Iterator[Text | Table | None]:
    element = shape.element
    if hasattr(shape, "shapes"):
        yield from _shapes(shape.shapes)
    elif getattr(shape, "has_table", False):
        yield _table(shape.table)
    elif getattr(shape, "has_chart", False):
        yield from _chart(shape.chart)
    elif (diagram := element.find(".//{*}relIds")) is not None:  # SmartArt.
        data = etree.fromstring(shape.part.related_part(diagram.get(_R + "dm")).blob)
        yield from _paragraphs(data)
    elif element.find(".//{*}oleObj") is not None:
        yield None
    else:
        yield from _paragraphs(element, has_bullets=_placeholder_type(shape) in ("body", "obj"))


def _placeholder_type(shape: Any) -> str:
    placeholders = shape.element.xpath("*[1]/p:nvPr/p:ph")
    return placeholders[0].get("type", "obj") if placeholders else ""


def _table(table: Any) -> Table:
    cells = [
        Cell(_flat_text(cell._tc), row, column, cell.span_height, cell.span_width)
        for row, cells_of_row in enumerate(table.rows)
        for column, cell in enumerate(cells_of_row.cells)
        if not cell.is_spanned
    ]
    return table_of(cells, header_rows=int(table.first_row))


def _chart(chart: Any) -> Iterator[Text | Table | None]:
    """As a table, with a column for each series."""
    if chart.has_title:
        yield Text(_flat_text(chart.chart_title.element))
    try:
        first = chart.plots[0]
        categories = [" ".join(labels) for labels in first.categories.flattened_labels]
        if first._element.xpath("c:ser[1]/c:cat//c:formatCode"):  # Dates, or other numbers.
            numbers = [float(label) if label else None for label in categories]
            categories = _chart_numbers(numbers, first.series[0]._element, "cat")
        columns = [["", *categories]] + [
            [series.name, *_chart_numbers(series.values, series._element, "val")]
            for plot in chart.plots
            for series in plot.series
        ]
    except (NotImplementedError, ValueError, IndexError):  # A type that python-pptx lacks.
        columns = [[]]
    cells = [
        Cell(str(text), row, column)
        for column, texts in enumerate(columns)
        for row, text in enumerate(texts)
    ]
    yield table_of(cells, header_rows=1) if len(columns[0]) > 1 else None


def _chart_numbers(values: Iterable[float | None], series: Any, axis: str) -> list[str]:
    """As the format of their labels or their axis displays them, or else that of their cells."""
    shown_by = "c:dLbls | ../c:dLbls" if axis == "val" else "//c:dateAx | //c:catAx"
    formats = series.xpath(f"({shown_by})/c:numFmt[@sourceLinked='0']/@formatCode")
    formats += series.xpath(f"c:{axis}//c:formatCode/text()")
    is_1904 = bool(series.xpath("//c:date1904[not(@val='0' or @val='false')]"))
    number_format = formats[0] if formats else "General"
    return ["" if v is None else displayed(v, number_format, is_1904).strip() for v in values]


def _flat_text(element: Element) -> str:
    return " ".join(" ".join(paragraph.text for paragraph in _paragraphs(element)).split())


def _paragraphs(element: Element, has_bullets: bool = False) -> Iterator[Text]:
    counts: dict[int, int] = {}
    for paragraph in element.iter(A + "p"):
        if not (text := re.sub(r"[^\S\n]+", " ", _runs(paragraph)).strip()):
            continue
        depth = whole_number(next(iter(paragraph.xpath("*[1]/@lvl")), None), 0) + 1
        bullets = {etree.QName(each).localname: each for each in paragraph.iterfind(A + "pPr/*")}
        counts = {above: count for above, count in counts.items() if above <= depth}
        if (scheme := bullets.get("buAutoNum")) is not None:
            counts[depth] = counts.get(depth, whole_number(scheme.get("startAt"), 1) - 1) + 1
            marker = _number(counts[depth], scheme.get("type", ""))
        else:
            counts.pop(depth, None)
            is_item = "buChar" in bullets or (has_bullets and "buNone" not in bullets)
            marker = BULLET if is_item else ""
        yield Text(f"{marker} {text}", list_depth=depth, opens_item=True) if marker else Text(text)


def _number(count: int, scheme: str) -> str:
    number = list_number(count, _NUMBER_STYLES.get(scheme[:7], "1"))
    if "Paren" in scheme:
        return f"({number})" if scheme.endswith("Both") else f"{number})"
    return f"{number}."


def _runs(paragraph: Element) -> str:
    text = ""
    for offset, runs in itertools.groupby(paragraph, _baseline):
        piece = "".join(map(_run_text, runs))
        text += superscript(piece, text) if offset > 0 else subscript(piece) if offset else piece
    return text


def _baseline(run: Element) -> int:
    return whole_number(next(iter(run.xpath("*[1]/@baseline")), None), 0)


def _run_text(run: Element) -> str:
    if run.tag == A + "br":
        return "\n"
    if etree.QName(run).localname == "m":
        return omml_text(run)
    if run.xpath("*[1][@strike != 'noStrike']"):
        return ""
    text = run.findtext(A + "t") or ""
    for font in run.iterfind(f"{A}rPr/*[@typeface]"):
        name = font.get("typeface")
        # The `sym` font draws only the characters from U+F000 on.
        is_symbol = font.tag == A + "latin" or max(text, default="") > "\uf000"
        if is_symbol and name.startswith(("Symbol", "Wingdings")):
            kept = font.tag != A + "latin"
            text = "".join(c if kept and c < "\uf000" else from_symbol_font(c, name) for c in text)
    return text
