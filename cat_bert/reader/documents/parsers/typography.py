"""Writes superscripts, subscripts, symbol fonts and list numbers as plain characters."""

import re

TICKED, UNTICKED, BULLET = "☒", "☐", "•"

_SUPERSCRIPTS = str.maketrans("0123456789+-−–=()n", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁼⁽⁾ⁿ")
_SUBSCRIPTS = str.maketrans("0123456789+-−–=()", "₀₁₂₃₄₅₆₇₈₉₊₋₋₋₌₍₎")
_ORDINAL = re.compile(r"st|nd|rd|th|e|er|re|ère|ème|nde?")
# These cannot be mistaken for more of the word or number before them.
_NEEDS_NO_MARKER = re.compile(r"[\[「【].*[\]」】]|[^\w+−-]+|[¹²³⁰-₟]+", re.DOTALL)
_ROMAN = {1000: "m", 900: "cm", 500: "d", 400: "cd", 100: "c", 90: "xc", 50: "l", 40: "xl"}
_ROMAN |= {10: "x", 9: "ix", 5: "v", 4: "iv", 1: "i"}


def superscript(text: str, before: str = "") -> str:
    """2³² and $250¹, or x^k where Unicode has no superscript. `before` is the text it follows."""
    core = text.strip()
    is_ordinal = _ORDINAL.fullmatch(core) and before[-1:].isdigit() and core + before[-2:] != "e10"
    if is_ordinal or core == "TM":
        return text.replace("TM", "™")
    return _script(text, r"[\d+\-−–=()n]+(?:, ?\d+)*", _SUPERSCRIPTS, "^")


def subscript(text: str) -> str:
    return _script(text, r"[\d+\-−–=()]+", _SUBSCRIPTS, "_")


def _script(text: str, convertible: str, forms: dict[int, int], sign: str) -> str:
    core = text.strip()
    if not core or _NEEDS_NO_MARKER.fullmatch(core) and not re.fullmatch(convertible, core):
        return text
    if re.fullmatch(convertible, core, re.ASCII):
        return text.translate(forms)
    return text.replace(core, sign + (core if core.isalnum() else f"({core})"))


def from_symbol_font(text: str, font: str) -> str:
    """The Symbol font draws "m" as µ, and Wingdings draws "þ" as a ticked box."""
    from mammoth.docx.dingbats import dingbats

    # Programs store these fonts' codes as they are, or moved up to U+F000.
    codes = ((font, ord(character) - 0xF000 * (character > "\uf000")) for character in text)
    drawn = (chr(dingbats.get(code, ord(old))) for code, old in zip(codes, text, strict=True))
    return "".join(drawn).replace("\u03bc", "\xb5")  # The micro sign, which keyboards have.


def list_number(number: int, style: str) -> str:
    """`style` is the first number in that style, as HTML and OpenDocument write it: 1 a A i I."""
    if style in ("a", "A") and number > 0:
        written = ""
        while number:
            number, letter = divmod(number - 1, 26)
            written = chr(ord("a") + letter) + written
    elif style in ("i", "I") and 0 < number < 4000:
        written = ""
        for value, letters in _ROMAN.items():
            count, number = divmod(number, value)
            written += letters * count
    else:
        return f"{number:0{len(style)}}" if style.isdigit() else str(number)
    return written.upper() if style.isupper() else written


def whole_number(written: str | None, default: int) -> int:
    """Parses an integer attribute, with `default` for one that is missing or invalid."""
    found = re.match(r"\s*(-?\d{1,9})", written or "", re.ASCII)
    return int(found[1]) if found else default
