"""What a page draws besides text: ruled lines, filled boxes and pictures."""

import ctypes
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import pypdfium2
from pypdfium2 import PdfMatrix, raw

from cat_bert.reader.documents.parsers.pdf.geometry import Box

_THIN = 2.5  # Points. A thinner box is a line.
_MAX_SEGMENTS = 5_000  # A path with more is a drawing, not a table's grid.
_DEEPEST_FORM = 8


@dataclass
class Graphics:
    """In the PDF's own coordinates."""

    rules: list[Box] = field(default_factory=list)
    pictures: list[Box] = field(default_factory=list)
    # Filled shapes and pictures, with their turn in the drawing and whether they are dark.
    covers: list[tuple[Box, int, bool]] = field(default_factory=list)
    text_turns: dict[bytes, int] = field(default_factory=dict)  # By a text object's address.
    in_layers: set[bytes] = field(default_factory=set)  # Text that a viewer may not show.
    curves: int = 0  # Filled shapes that are not boxes, as letters drawn in outline are.
    turn: int = 0


def read_graphics(page: pypdfium2.PdfPage) -> Graphics:
    found = Graphics()
    count = raw.FPDFPage_CountObjects(page)
    _gather(found, page.raw, count, raw.FPDFPage_GetObject, PdfMatrix(), 0)
    return found


def _gather(
    found: Graphics, parent: Any, count: int, get: Callable, matrix: PdfMatrix, depth: int
) -> None:
    for index in range(count):
        drawn = get(parent, index)
        kind = raw.FPDFPageObj_GetType(drawn)
        found.turn += 1
        if kind == raw.FPDF_PAGEOBJ_TEXT:
            found.text_turns[bytes(drawn)] = found.turn
            if depth or _is_in_a_layer(drawn):  # A form may be a layer, or clip what it holds.
                found.in_layers.add(bytes(drawn))
        elif kind == raw.FPDF_PAGEOBJ_PATH:
            _add_path(found, drawn, matrix)
        elif kind == raw.FPDF_PAGEOBJ_IMAGE:
            found.pictures.append(_bounds(drawn, matrix))
            found.covers.append((found.pictures[-1], found.turn, False))
        elif kind == raw.FPDF_PAGEOBJ_FORM and depth < _DEEPEST_FORM:
            inner, count = _matrix(drawn).multiply(matrix), raw.FPDFFormObj_CountObjects(drawn)
            _gather(found, drawn, count, raw.FPDFFormObj_GetObject, inner, depth + 1)


def _is_in_a_layer(drawn: Any) -> bool:
    for index in range(raw.FPDFPageObj_CountMarks(drawn)):
        name, length = (ctypes.c_ushort * 3)(), ctypes.c_ulong()
        raw.FPDFPageObjMark_GetName(raw.FPDFPageObj_GetMark(drawn, index), name, 6, length)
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
        box = _around(points)
        if min(box.x1 - box.x0, box.y1 - box.y0) < _THIN:
            found.rules.append(box)
            continue
        if is_stroked:
            edges = (_around(ends) for ends in zip(points, points[1:], strict=False))
            found.rules += [e for e in edges if min(e.x1 - e.x0, e.y1 - e.y0) < 1]
        if is_filled:
            colour = [ctypes.c_uint() for _ in range(4)]
            raw.FPDFPageObj_GetFillColor(path, *colour)
            found.covers.append((box, found.turn, max(c.value for c in colour[:3]) < 60))


def _straight_subpaths(path: Any, count: int, matrix: PdfMatrix) -> list[list[tuple[float, float]]]:
    """Without the curves' points, so that a box with round corners still has its edges."""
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


def _around(points: Any) -> Box:
    xs, ys = zip(*points, strict=True)
    return Box(min(xs), min(ys), max(xs), max(ys))


def _bounds(drawn: Any, matrix: PdfMatrix) -> Box:
    edges = [ctypes.c_float() for _ in range(4)]
    raw.FPDFPageObj_GetBounds(drawn, *edges)
    return Box(*matrix.on_rect(*(edge.value for edge in edges)))


def _matrix(drawn: Any) -> PdfMatrix:
    matrix = raw.FS_MATRIX()
    raw.FPDFPageObj_GetMatrix(drawn, matrix)
    return PdfMatrix.from_raw(matrix)
