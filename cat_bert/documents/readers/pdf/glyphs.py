"""A page's characters as PDFium gives them, in runs of one style, with accents on their letters."""

import ctypes
import functools
import math
import re
import unicodedata
from collections.abc import Iterator
from typing import Any, NamedTuple

import pypdfium2
from pypdfium2 import raw

from cat_bert.documents.readers.pdf.geometry import Box
from cat_bert.documents.readers.typography import from_symbol_font

# PDFium puts U+0002 in place of a hyphen that ends a line, and no line break after it.
_WORD = re.compile(r"[^ \t\r\n\xa0\u2000-\u200a\u202f\u3000\x02]+\x02?|\x02")
# Each accent that stands alone, and the form that combines with a letter.
_ACCENTS = {accent: unicodedata.normalize("NFKD", accent)[-1] for accent in "´˜¯˘˙¨˚˝¸˛"}
_ACCENTS |= {"`": "\u0300", "ˆ": "\u0302", "ˇ": "\u030c"}
_ACCENT = re.compile(f"[{''.join(_ACCENTS)}]")
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
# TeX's bitmap fonts have no map to Unicode, and keep their ligatures at these codes.
_TEX_LIGATURES = dict(zip([*range(11, 16), *range(27, 32)], ["ff", "fi", "fl", "ffi", "ffl"] * 2))  # noqa: B905
_SPELLING = _LIGATURES | _TEX_LIGATURES | {0x02: "-", 0xAD: "-", 0xFFFE: "-"}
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
    baseline: float  # Upright.
    is_drawn: bool  # OCR programs lay text that is not drawn over a scan.
    is_pale: bool

    @property
    def turns(self) -> int:
        return round(self.degrees / 90) % 4


class Run(NamedTuple):
    start: int
    end: int
    box: Box
    style: Style
    text_object: bytes


class Glyphs:
    """Asks PDFium once a word where it can, since asking of each character takes too long."""

    def __init__(self, text_page: pypdfium2.PdfTextPage) -> None:
        self._page, self._rectangle = text_page.raw, raw.FS_RECTF()
        code_of = functools.partial(raw.FPDFText_GetUnicode, self._page)
        codes = map(code_of, range(text_page.count_chars()))
        self.characters = [chr(code) if 0 < code < 0x110000 else "\ufffd" for code in codes]
        self._stream = "".join(self.characters)
        self._styles: dict[bytes, Style] = {}
        self._fonts: dict[bytes, Font] = {}
        self._place_accents()

    def runs(self) -> Iterator[Run]:
        object_at = functools.partial(raw.FPDFText_GetTextObject, self._page)
        for word in _WORD.finditer(self._stream):
            start, end = word.span()
            first = object_at(start)
            if end - start > 1 and bytes(first) != bytes(object_at(end - 1)):
                style, last = self._style(first, start), bytes(first)
                for at in range(start + 1, end):
                    if bytes(drawn := object_at(at)) == last:
                        continue
                    last = bytes(drawn)
                    if self._style(drawn, at) != style or self._is_after_a_gap(at, style):
                        yield Run(start, at, self.box(start, at), style, bytes(first))
                        start, first, style = at, drawn, self._styles[last]
            yield Run(start, end, self.box(start, end), self._style(first, start), bytes(first))

    def text(self, run: Run) -> str:
        text = "".join(self.characters[run.start : run.end])
        if text.isascii() and text.isprintable():
            return text
        if max(text, default="") >= "\ud800":
            text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            font = _SYMBOL_FONT.search(run.style.font.name)
            name = font[0] if font else "Symbol"
            text = re.sub("[\uf020-\uf0ff]+", lambda own: from_symbol_font(own[0], name), text)
        return text.translate(_SPELLING)

    def follows_a_space(self, run: Run) -> bool:
        return run.start > 0 and self.characters[run.start - 1] in (" ", "\t", "\xa0")

    def box(self, start: int, end: int) -> Box:
        """Around the first character and the last."""
        found = self._rectangle
        raw.FPDFText_GetLooseCharBox(self._page, start, found)
        x0, y0, x1, y1 = found.left, found.bottom, found.right, found.top
        if end - start > 1:
            raw.FPDFText_GetLooseCharBox(self._page, end - 1, found)
            x0, y0 = min(x0, found.left), min(y0, found.bottom)
            x1, y1 = max(x1, found.right), max(y1, found.top)
        return Box(x0, y0, x1, y1)

    def _is_after_a_gap(self, at: int, style: Style) -> bool:
        before, after = self.box(at - 1, at), self.box(at, at + 1)
        return max(after.x0 - before.x1, before.x0 - after.x1) > 0.5 * style.size

    def _style(self, drawn: Any, index: int) -> Style:
        if (key := bytes(drawn)) in self._styles:
            return self._styles[key]
        matrix, x, y = raw.FS_MATRIX(), ctypes.c_double(), ctypes.c_double()
        raw.FPDFText_GetMatrix(self._page, index, matrix)
        raw.FPDFText_GetCharOrigin(self._page, index, x, y)
        size = raw.FPDFText_GetFontSize(self._page, index) * math.hypot(matrix.c, matrix.d)
        degrees = round(math.degrees(math.atan2(matrix.b, matrix.a)) + 180 * (size < 0)) % 360
        baseline = (-y.value, x.value, y.value, -x.value)[round(degrees / 90) % 4]
        font, size = self._font(drawn), abs(size)
        if not font.name:  # A Type 3 font is drawn at any scale, whatever size it states.
            box = self.box(index, index + 1).upright(round(degrees / 90) % 4)
            size = size if 0.3 * size < box.y1 - box.y0 < 2 * size else box.y1 - box.y0
        red, green, blue, alpha = colour = [ctypes.c_uint(0) for _ in range(4)]
        is_known = raw.FPDFText_GetFillColor(self._page, index, *colour)
        is_pale = is_known and (min(red.value, green.value, blue.value) > 235 or alpha.value < 20)
        is_drawn = raw.FPDFTextObj_GetTextRenderMode(drawn) != raw.FPDF_TEXTRENDERMODE_INVISIBLE
        self._styles[key] = Style(font, size, degrees, round(baseline, 1), is_drawn, bool(is_pale))
        return self._styles[key]

    def _font(self, drawn: Any) -> Font:
        font = raw.FPDFTextObj_GetFont(drawn)
        if (key := bytes(font)) not in self._fonts:
            buffer = ctypes.create_string_buffer(256)
            raw.FPDFFont_GetBaseFontName(font, buffer, len(buffer))
            name = buffer.value.decode("latin-1")
            self._fonts[key] = Font(name, bool(_BOLD.search(name)), bool(_MONOSPACED.search(name)))
        return self._fonts[key]

    def _place_accents(self) -> None:
        """TeX, among others, draws ü as a u with a ¨ over it."""
        stream, letters = self._stream, None
        for accent in _ACCENT.finditer(stream):
            at = accent.start()
            near = [i for i in range(max(at - 2, 0), min(at + 3, len(stream))) if i != at]
            letter = self._letter_under(at, [(i, self.box(i, i + 1)) for i in near])
            if letter is None and accent[0] != "`":  # Which is mostly a quotation mark.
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
