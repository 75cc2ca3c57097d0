"""A page's characters as PDFium gives them, in runs of one style, with accents on their letters."""

import ctypes
import itertools
import math
import re
import sys
import unicodedata
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pypdfium2
from pypdfium2 import raw

from cat_bert.reader.documents.parsers.pdf.geometry import RIGHT_TO_LEFT, Box
from cat_bert.reader.documents.parsers.typography import from_symbol_font

# PDFium puts U+0002 in place of a hyphen that ends a line, and no line break after it.
_WORD = re.compile(r"[^ \t\r\n\xa0\u2000-\u200a\u202f\u3000\x02]+\x02?|\x02")
# Each spacing accent, and its combining form.
_ACCENTS = {accent: unicodedata.normalize("NFKD", accent)[-1] for accent in "´˜¯˘˙¨˚˝¸˛"}
_ACCENTS |= {"`": "\u0300", "ˆ": "\u0302", "ˇ": "\u030c"}
_ACCENT = re.compile(f"[{''.join(_ACCENTS)}]")
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
_RIGHT_TO_LEFT_RUN = re.compile(RIGHT_TO_LEFT.pattern + "{2,}")
# The letters of each Hebrew and Arabic ligature that Unicode has, in reading order.
_RIGHT_TO_LEFT_LIGATURES = {unicodedata.normalize("NFKC", chr(c)) for c in range(0xFB1D, 0xFEFD)}
# TeX's bitmap fonts have no map to Unicode, and keep ligatures, quotes and dashes at these codes.
_TEX_CODES = {0x0B: "ff", 0x0C: "fi", 0x0D: "fl", 0x0E: "ffi", 0x0F: "ffl", 0x10: "“", 0x11: "”"}
_TEX_CODES |= {0x15: "–", 0x16: "—", 0x1B: "ff", 0x1C: "fi", 0x1D: "fl", 0x1E: "ffi", 0x1F: "ffl"}
# Any other control code is an unknown glyph. Dropping it would turn 60–69 into 6069.
_UNKNOWN = dict.fromkeys([*range(0x20), *range(0x7F, 0xA0)], "\ufffd")
_REPLACEMENTS = _UNKNOWN | _LIGATURES | _TEX_CODES | {0x02: "-", 0xAD: "-", 0xFFFE: "-"}
_MIN_SPACE = 0.17  # Ems. A narrower gap is kerning.
_BOLD = re.compile(r"bold|black|heavy|demi|-medi|cmbx|sfbx|sfsx|cmssbx|cmb10", re.IGNORECASE)
_MONOSPACED = re.compile(
    r"mono(?!type)|courier|consol|menlo|cmtt|cmsltt|sftt|txtt|nimbusmon|typewr", re.I
)
_SYMBOL_FONT = re.compile(r"Symbol|Webdings|Wingdings")


class Font(NamedTuple):
    name: str
    is_bold: bool
    is_monospaced: bool


class Style(NamedTuple):
    font: Font
    size: float
    degrees: int  # Anticlockwise.
    baseline: float  # In upright coordinates.
    is_drawn: bool  # False in the invisible render mode, as in the OCR text layer of a scan.
    is_faint: bool
    quarter_turns: int  # `degrees`, to the nearest right angle.


class Run(NamedTuple):
    start: int
    end: int
    box: Box
    style: Style
    text_object: bytes


def _with_raw_pointers(function: Any, result: Any, *more: Any) -> Any:
    """Wraps a PDFium function of a page and an index, so that pointers are plain integers.

    It is called for every character, and ctypes' pointer objects would take most of the time.
    """
    signature = ctypes.CFUNCTYPE(result, ctypes.c_void_p, ctypes.c_int, *more)
    return signature(ctypes.cast(function, ctypes.c_void_p).value or 0)


_code_at = _with_raw_pointers(raw.FPDFText_GetUnicode, ctypes.c_uint)
_object_at = _with_raw_pointers(raw.FPDFText_GetTextObject, ctypes.c_void_p)
_write_box_at = _with_raw_pointers(raw.FPDFText_GetLooseCharBox, ctypes.c_int, ctypes.c_void_p)


class Glyphs:
    def __init__(self, text_page: pypdfium2.PdfTextPage) -> None:
        self._page, indices = text_page.raw, range(text_page.count_chars())
        page = itertools.repeat(ctypes.addressof(self._page.contents))
        codes = np.fromiter(map(_code_at, page, indices), "<u4", len(indices))
        codes[codes > sys.maxunicode] = 0
        self._stream = codes.tobytes().decode("utf-32-le", "surrogatepass")
        self.characters = list(self._stream)
        self._objects = list(map(_object_at, page, indices))
        boxes = np.zeros((len(indices), 4), np.float32)  # [characters, edges]
        list(
            map(_write_box_at, page, indices, itertools.count(boxes.ctypes.data, boxes.strides[0]))
        )
        boxes = boxes[:, [0, 3, 2, 1]]  # PDFium gives the top before the bottom.
        self._x0, self._y0, self._x1, self._y1 = boxes.T.tolist()
        low, high = boxes[:, :2], boxes[:, 2:]
        # The gap between each character and the next, in whichever direction they are apart.
        gaps = np.maximum(low[1:] - high[:-1], low[:-1] - high[1:]).max(axis=1)
        self._gaps: list[float] = gaps.tolist()
        self._styles: dict[int, tuple[Style, bytes]] = {}
        self._fonts: dict[bytes, Font] = {}
        # Output parameters for PDFium, allocated once.
        colour = [ctypes.c_uint() for _ in range(4)]
        self._scratch = raw.FS_MATRIX(), ctypes.c_double(), ctypes.c_double(), colour
        self._combine_accents()
        self._reorder_ligatures()

    def runs(self) -> Iterator[Run]:
        objects = self._objects
        for word in _WORD.finditer(self._stream):
            start, end = word.span()
            style, text_object = self._style(start)
            gaps = self._gaps[start : end - 1]
            if gaps and (objects[start] != objects[end - 1] or max(gaps) > _MIN_SPACE * style.size):
                # PDFium sees no space where a file widens the spacing of letters to make one, as
                # Ghostscript does. Where all of a word's letters are spaced out, it is still one.
                spacing = min(max(min(gaps), 0), 0.35 * style.size) if len(gaps) > 1 else 0
                is_overprinted = self._is_overprinted(start, end, style.size)
                for at, gap in enumerate(gaps, start + 1):
                    is_copy = is_overprinted and objects[at] != objects[at - 1]
                    if (
                        is_copy
                        or self._style(at)[0] != style
                        or gap > spacing + _MIN_SPACE * style.size
                    ):
                        yield Run(start, at, self.box(start, at), style, text_object)
                        start, (style, text_object) = at, self._style(at)
            yield Run(start, end, self.box(start, end), style, text_object)

    def text(self, run: Run) -> str:
        text = "".join(self.characters[run.start : run.end])
        if text.isascii() and text.isprintable():
            return text
        if max(text, default="") >= "\ud800":
            text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            font = _SYMBOL_FONT.search(run.style.font.name)
            name = font[0] if font else "Symbol"
            text = re.sub("[\uf020-\uf0ff]+", lambda own: from_symbol_font(own[0], name), text)
        return text.translate(_REPLACEMENTS)

    def follows_a_space(self, run: Run) -> bool:
        return run.start > 0 and self.characters[run.start - 1] in (" ", "\t", "\xa0")

    def box(self, start: int, end: int) -> Box:
        """The bounding box of the first character and the last."""
        x0, y0, x1, y1, last = self._x0, self._y0, self._x1, self._y1, end - 1
        if x0[start] <= x0[last] and y0[start] == y0[last]:  # The usual case: left to right.
            return Box(x0[start], y0[start], x1[last], y1[start])
        low = min(x0[start], x0[last]), min(y0[start], y0[last])
        return Box(*low, max(x1[start], x1[last]), max(y1[start], y1[last]))

    def _is_overprinted(self, start: int, end: int, size: float) -> bool:
        """Whether a character is drawn twice in one place, as in "3535" for a fake bold 35."""
        span = slice(start, end)
        glyphs = sorted(zip(self._stream[span], self._x0[span], self._y0[span], strict=True))
        pairs = itertools.pairwise(glyphs)
        return any(a[0] == b[0] and 0 < math.dist(a[1:], b[1:]) < 0.2 * size for a, b in pairs)

    def _style(self, index: int) -> tuple[Style, bytes]:
        """The character's style, and the address of its text object."""
        if (key := self._objects[index]) not in self._styles:
            pdf_obj = raw.FPDFText_GetTextObject(self._page, index)
            self._styles[key] = self._read_style(pdf_obj, index), bytes(pdf_obj)
        return self._styles[key]

    def _read_style(self, pdf_obj: Any, index: int) -> Style:
        matrix, x, y, colour = self._scratch
        raw.FPDFText_GetMatrix(self._page, index, matrix)
        raw.FPDFText_GetCharOrigin(self._page, index, x, y)
        size = raw.FPDFText_GetFontSize(self._page, index) * math.hypot(matrix.c, matrix.d)
        degrees = round(math.degrees(math.atan2(matrix.b, matrix.a)) + 180 * (size < 0)) % 360
        quarter_turns = round(degrees / 90) % 4
        baseline = round((-y.value, x.value, y.value, -x.value)[quarter_turns], 1)
        font, size = self._font(pdf_obj), abs(size)
        if not font.name:  # A Type 3 font is drawn at any scale, whatever size it states.
            box = self.box(index, index + 1).upright(quarter_turns)
            size = size if 0.3 * size < box.y1 - box.y0 < 2 * size else box.y1 - box.y0
        red, green, blue, alpha = colour
        is_known = raw.FPDFText_GetFillColor(self._page, index, *colour)
        is_faint = is_known and (min(red.value, green.value, blue.value) > 235 or alpha.value < 20)
        is_drawn = raw.FPDFTextObj_GetTextRenderMode(pdf_obj) != raw.FPDF_TEXTRENDERMODE_INVISIBLE
        return Style(font, size, degrees, baseline, is_drawn, bool(is_faint), quarter_turns)

    def _font(self, pdf_obj: Any) -> Font:
        font = raw.FPDFTextObj_GetFont(pdf_obj)
        if (key := bytes(font)) not in self._fonts:
            buffer = ctypes.create_string_buffer(256)
            raw.FPDFFont_GetBaseFontName(font, buffer, len(buffer))
            name = buffer.value.decode("latin-1")
            self._fonts[key] = Font(name, bool(_BOLD.search(name)), bool(_MONOSPACED.search(name)))
        return self._fonts[key]

    def _reorder_ligatures(self) -> None:
        """PDFium reverses right-to-left text by character, even the letters of a single glyph.

        It leaves them in order only if the font maps the glyph to one of Unicode's ligatures.
        """
        for run in _RIGHT_TO_LEFT_RUN.finditer(self._stream):
            for _, glyph in itertools.groupby(range(*run.span()), lambda at: self.box(at, at + 1)):
                indices = list(glyph)
                span = slice(indices[0], indices[-1] + 1)
                letters, known = self._stream[span], _RIGHT_TO_LEFT_LIGATURES
                if letters[-1].isalpha() and (letters[::-1] in known or letters not in known):
                    self.characters[span] = self.characters[span][::-1]

    def _combine_accents(self) -> None:
        """TeX, among others, draws ü as a u with a ¨ over it."""
        stream, letters = self._stream, None
        for accent in _ACCENT.finditer(stream):
            at = accent.start()
            near = [i for i in range(max(at - 2, 0), min(at + 3, len(stream))) if i != at]
            letter = self._letter_under(at, [(i, self.box(i, i + 1)) for i in near])
            if letter is None and accent[0] != "`":  # A ` is usually a quotation mark.
                letters = letters or [(i, self.box(i, i + 1)) for i in range(len(stream))]
                letter = self._letter_under(at, letters)
            if letter is not None:
                base = self.characters[letter].replace("ı", "i")
                self.characters[letter] = unicodedata.normalize("NFC", base + _ACCENTS[accent[0]])
                self.characters[at] = ""
                # PDFium takes the step back to the letter, or on from it, for a space.
                for beside in near:
                    if abs(beside - at) == 1 and raw.FPDFText_IsGenerated(self._page, beside) == 1:
                        self.characters[beside] = ""

    def _letter_under(self, accent: int, boxes: list[tuple[int, Box]]) -> int | None:
        x, y = self.box(accent, accent + 1).centre
        for at, box in boxes:
            if box.x0 < x < box.x1 and box.y0 < y < box.y1 + 0.3 * (box.y1 - box.y0):
                character = self._stream[at]
                if character.isalpha() and character not in _ACCENTS:
                    return at
        return None
