"""What a page draws besides text: ruling lines, filled rectangles and images."""

import ctypes
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import pypdfium2
from pypdfium2 import PdfMatrix, raw

from cat_bert.reader.documents.parsers.pdf.geometry import Box

_MAX_RULE_THICKNESS = 2.5  # Points. A thinner rectangle is a ruling line.
_MAX_SEGMENTS = 5_000  # A path with more is a drawing, not a table's grid.
_MAX_FORM_DEPTH = 8


@dataclass
class Graphics:
    """In the PDF's own coordinates."""

    rules: list[Box] = field(default_factory=list)
    images: list[Box] = field(default_factory=list)
    # Filled shapes and images, which may hide text, with their z-order and whether they are dark.
    occluders: list[tuple[Box, int, bool]] = field(default_factory=list)
    text_z_orders: dict[bytes, int] = field(default_factory=dict)  # By a text object's address.
    maybe_hidden: set[bytes] = field(default_factory=set)  # Text in a layer or a form XObject.
    curves: int = 0  # A count of complex filled paths, such as letters drawn as outlines.
    z_order: int = 0


def read_graphics(page: pypdfium2.PdfPage) -> Graphics:
    found = Graphics()
    count = raw.FPDFPage_CountObjects(page)
    _collect(found, page.raw, count, raw.FPDFPage_GetObject, PdfMatrix(), 0)
    return found


def _collect(
    found: Graphics, parent: Any, count: int, get: Callable, matrix: PdfMatrix, depth: int
) -> None:
    for index in range(count):
        pdf_obj = get(parent, index)
        kind = raw.FPDFPageObj_GetType(pdf_obj)
        found.z_order += 1
        if kind == raw.FPDF_PAGEOBJ_TEXT:
            found.text_z_orders[bytes(pdf_obj)] = found.z_order
            if depth or _is_in_a_layer(pdf_obj):  # A form XObject may be optional, or clip.
                found.maybe_hidden.add(bytes(pdf_obj))
        elif kind == raw.FPDF_PAGEOBJ_PATH:
            _add_path(found, pdf_obj, matrix)
        elif kind == raw.FPDF_PAGEOBJ_IMAGE:
            found.images.append(_bounds(pdf_obj, matrix))
            found.occluders.append((found.images[-1], found.z_order, False))
        elif kind == raw.FPDF_PAGEOBJ_FORM and depth < _MAX_FORM_DEPTH:
            inner, count = _matrix(pdf_obj).multiply(matrix), raw.FPDFFormObj_CountObjects(pdf_obj)
            _collect(found, pdf_obj, count, raw.FPDFFormObj_GetObject, inner, depth + 1)


def _is_in_a_layer(pdf_obj: Any) -> bool:
    for index in range(raw.FPDFPageObj_CountMarks(pdf_obj)):
        name, length = (ctypes.c_ushort * 3)(), ctypes.c_ulong()
        raw.FPDFPageObjMark_GetName(raw.FPDFPageObj_GetMark(pdf_obj, index), name, 6, length)
        if bytes(name).decode("utf-16-le") == "OC\0":
            return True
    return False


def _add_path(found: Graphics, path: Any, matrix: PdfMatrix) -> None:
    is_filled, is_stroked = ctypes.c_int(), ctypes.c_int()
    raw.FPDFPath_GetDrawMode(path, is_filled, is_stroked)
    bounds, count = _bounds(path, matrix), raw.FPDFPath_CountSegments(path)
    longest = max(bounds.x1 - bounds.x0, bounds.y1 - bounds.y0)
    found.curves += bool(is_filled) and count > 8
    if longest < 3 or count > _MAX_SEGMENTS or (longest < 25 and count > 5):
        return
    for points in _straight_subpaths(path, count, _matrix(path).multiply(matrix)):
        box = _bounding_box(points)
        if min(box.x1 - box.x0, box.y1 - box.y0) < _MAX_RULE_THICKNESS:
            found.rules.append(box)
            continue
        if is_stroked:
            edges = (_bounding_box(ends) for ends in zip(points, points[1:], strict=False))
            found.rules += [e for e in edges if min(e.x1 - e.x0, e.y1 - e.y0) < 1]
        if is_filled:
            colour = [ctypes.c_uint() for _ in range(4)]
            raw.FPDFPageObj_GetFillColor(path, *colour)
            found.occluders.append((box, found.z_order, max(c.value for c in colour[:3]) < 60))


def _straight_subpaths(path: Any, count: int, matrix: PdfMatrix) -> list[list[tuple[float, float]]]:
    """Drops Bézier control points, so that a box with round corners still has its edges."""
    subpaths: list[list[tuple[float, float]]] = []
    x, y, curves = ctypes.c_float(), ctypes.c_float(), 0
    for index in range(count):
        segment = raw.FPDFPath_GetPathSegment(path, index)
        kind = raw.FPDFPathSegment_GetType(segment)
        curves += kind == raw.FPDF_SEGMENT_BEZIERTO
        if curves > 24:  # More than round corners take.
            return []
        if kind == raw.FPDF_SEGMENT_MOVETO or not subpaths:
            subpaths.append([])
        if kind != raw.FPDF_SEGMENT_BEZIERTO or curves % 3 == 0:
            raw.FPDFPathSegment_GetPoint(segment, x, y)
            subpaths[-1].append(matrix.on_point(x.value, y.value))
    return [points for points in subpaths if len(points) > 1]


def _bounding_box(points: Any) -> Box:
    xs, ys = zip(*points, strict=True)
    return Box(min(xs), min(ys), max(xs), max(ys))


def _bounds(pdf_obj: Any, matrix: PdfMatrix) -> Box:
    edges = [ctypes.c_float() for _ in range(4)]
    raw.FPDFPageObj_GetBounds(pdf_obj, *edges)
    return Box(*matrix.on_rect(*(edge.value for edge in edges)))


def _matrix(pdf_obj: Any) -> PdfMatrix:
    matrix = raw.FS_MATRIX()
    raw.FPDFPageObj_GetMatrix(pdf_obj, matrix)
    return PdfMatrix.from_raw(matrix)
