"""A page's annotations: form field values, free text, and marks that strike out or hide text."""

import contextlib
import ctypes
import functools
from collections.abc import Callable, Iterator
from typing import Any

import pypdfium2
from pypdfium2 import raw

from cat_bert.reader.documents.parsers.pdf.geometry import Box, Word
from cat_bert.reader.documents.parsers.pdf.graphics import Graphics
from cat_bert.reader.documents.parsers.typography import TICKED, UNTICKED

_NOT_SHOWN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_OCCLUDING = (raw.FPDF_ANNOT_SQUARE, raw.FPDF_ANNOT_HIGHLIGHT, raw.FPDF_ANNOT_INK)
_CHECKBOXES = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_CHOICES = (raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)
_PASSWORD = 1 << 13


class Annotations:
    def __init__(self, page: pypdfium2.PdfPage, form: Any, graphics: Graphics) -> None:
        """Adds the annotations that may hide text to `graphics.occluders`."""
        self._values: list[tuple[str, Box]] = []
        self.struck_out: list[Box] = []  # Struck out, or marked for redaction.
        for annotation in _visible_annotations(page):
            kind, box = raw.FPDFAnnot_GetSubtype(annotation), _box(annotation)
            if kind == raw.FPDF_ANNOT_WIDGET:
                self._values.append((_field_value(form, annotation), box))
            elif kind == raw.FPDF_ANNOT_FREETEXT:
                self._values.append(
                    (_string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents"), box)
                )
            elif kind in (raw.FPDF_ANNOT_STRIKEOUT, raw.FPDF_ANNOT_REDACT):
                self.struck_out += _marked_boxes(annotation) or [box]
            elif kind in _OCCLUDING:
                boxes = _marked_boxes(annotation) or [box]
                graphics.occluders += [(each, graphics.z_order + 1, False) for each in boxes]

    def words(self, quarter_turns: int, size: float) -> Iterator[Word]:
        """Each value is one word, on the first line of its box, in about the page's own size."""
        for value, box in self._values:
            if text := " ".join(value.split()):
                left, top, right, bottom = box.upright(quarter_turns)
                middle = top + min(bottom - top, 2 * size) / 2
                right = min(right, left + 0.5 * size * (len(text) + 1))
                yield Word(text, left + 1, right, middle + 0.3 * size, size)


def _visible_annotations(page: pypdfium2.PdfPage) -> Iterator[Any]:
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        with contextlib.ExitStack() as stack:
            annotation = raw.FPDFPage_GetAnnot(page, index)
            stack.callback(raw.FPDFPage_CloseAnnot, annotation)
            is_a_link = raw.FPDFAnnot_GetSubtype(annotation) == raw.FPDF_ANNOT_LINK
            if not (is_a_link or raw.FPDFAnnot_GetFlags(annotation) & _NOT_SHOWN):
                yield annotation


def _field_value(form: Any, widget: Any) -> str:
    kind = raw.FPDFAnnot_GetFormFieldType(form, widget)
    if kind in _CHECKBOXES:
        return TICKED if raw.FPDFAnnot_IsChecked(form, widget) else UNTICKED
    if kind in _CHOICES:  # The stored value may be a code for the label that is shown.
        label = functools.partial(_string, raw.FPDFAnnot_GetOptionLabel, form, widget)
        options = range(raw.FPDFAnnot_GetOptionCount(form, widget))
        if chosen := [at for at in options if raw.FPDFAnnot_IsOptionSelected(form, widget, at)]:
            return ", ".join(map(label, chosen))
    elif kind < 0:  # A field that the document's form does not list.
        return _string(raw.FPDFAnnot_GetStringValue, widget, b"V")
    elif kind != raw.FPDF_FORMFIELD_TEXTFIELD:
        return ""
    is_secret = raw.FPDFAnnot_GetFormFieldFlags(form, widget) & _PASSWORD
    return "" if is_secret else _string(raw.FPDFAnnot_GetFormFieldValue, form, widget)


def _string(get: Callable, *arguments: Any) -> str:
    """Calls a PDFium getter twice: for the size of its UTF-16 string, and then for the string."""
    length = get(*arguments, None, 0)
    buffer = (ctypes.c_ushort * (length // 2))()
    get(*arguments, buffer, length)
    return bytes(buffer).decode("utf-16-le", "replace").rstrip("\0")


def _box(annotation: Any) -> Box:
    found = raw.FS_RECTF()
    raw.FPDFAnnot_GetRect(annotation, found)
    xs, ys = sorted((found.left, found.right)), sorted((found.bottom, found.top))
    return Box(xs[0], ys[0], xs[1], ys[1])


def _marked_boxes(annotation: Any) -> list[Box]:
    """The annotation's QuadPoints: a box for each line of text that it marks."""
    boxes, corners = [], raw.FS_QUADPOINTSF()
    for index in range(raw.FPDFAnnot_CountAttachmentPoints(annotation)):
        raw.FPDFAnnot_GetAttachmentPoints(annotation, index, corners)
        xs, ys = ([getattr(corners, f"{axis}{n}") for n in range(1, 5)] for axis in "xy")
        boxes.append(Box(min(xs), min(ys), max(xs), max(ys)))
    return boxes
