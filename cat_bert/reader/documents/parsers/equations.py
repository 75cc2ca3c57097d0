"""Writes Word's equations (OMML) and MathML on one line, as in (a+b)/2 or √(x²+1)."""

import re

from lxml import etree
from lxml.etree import _Element as Element

from cat_bert.reader.documents.parsers.typography import subscript, superscript

_ONE_TERM = re.compile(r"[\w.,]*|\([^()]*\)")
# For matrices and lists of equations: the separator between their children.
_CHILD_SEPARATORS = {
    "m": "; ",
    "mr": ", ",
    "eqArr": "; ",
    "oMathPara": "; ",
    "mtable": "; ",
    "mtr": ", ",
}


def omml_text(node: Element) -> str:
    name = _name(node)
    if name == "t":
        return node.text or ""
    if name.endswith("Pr") or name in ("del", "moveFrom"):
        return ""
    children = [(_name(child), omml_text(child)) for child in node.iterchildren("*")]
    part = dict(children)
    base, scripts = part.get("e", ""), _scripts(part.get("sub", ""), part.get("sup", ""))

    def setting(key: str, default: str) -> str:
        return next(iter(node.xpath(f"*[1]/*[local-name()='{key}']/@*")), default)

    match name:
        case "f" if setting("type", "") == "noBar":
            return f"{part.get('num', '')}, {part.get('den', '')}"
        case "f":
            return _fraction(part.get("num", ""), part.get("den", ""))
        case "sSup" | "sSub" | "sSubSup":
            return base + scripts
        case "sPre":
            return scripts + base
        case "limLow" | "limUpp":
            return f"{base} ({part.get('lim', '')}) "
        case "rad":
            return f"{superscript(part.get('deg', ''))}√{_term(base)} "
        case "nary":
            return f"{setting('chr', '∫')}{scripts} {base}"
        case "func":
            return f"{part.get('fName', '')} {base}"
        case "acc" | "bar":
            return base + setting("chr", "\u0302" if name == "acc" else "\u0305")
        case "d":
            inside = setting("sepChr", "|").join(text for key, text in children if key == "e")
            return setting("begChr", "(") + inside + setting("endChr", ")")
    return _CHILD_SEPARATORS.get(name, "").join(text for _, text in children if text)


def mathml_text(node: Element) -> str:
    name = _name(node)
    if name in ("annotation", "annotation-xml", "mphantom"):
        return ""
    if name in ("mi", "mn", "mo", "ms", "mtext", "mspace"):
        return re.sub("[\u2061-\u2064]", " ", "".join(node.itertext())) or " "
    parts = [mathml_text(child) for child in node.iterchildren("*")]
    first, second, third, *_ = [*parts, "", "", ""]
    match name:
        case "mfrac":
            return _fraction(first, second)
        case "msup" | "mover":
            return first + superscript(second)
        case "msub" | "munder" | "msubsup" | "munderover":
            return first + _scripts(second, third)
        case "msqrt":
            return f"√{_term(''.join(parts))} "
        case "mroot":
            return f"{superscript(second)}√{_term(first)} "
        case "mfenced":
            return node.get("open", "(") + ", ".join(parts) + node.get("close", ")")
        case "mmultiscripts":
            return " ".join(parts)
    return _CHILD_SEPARATORS.get(name, "").join(parts)


def _fraction(numerator: str, denominator: str) -> str:
    """With spaces around it, or one and a third would read 11/3."""
    return f" {_term(numerator)}/{_term(denominator)} "


def _scripts(lower_index: str, upper_index: str) -> str:
    return subscript(lower_index) + superscript(upper_index)


def _term(text: str) -> str:
    text = text.strip()
    return text if _ONE_TERM.fullmatch(text) else f"({text})"


def _name(node: Element) -> str:
    return etree.QName(node).localname if node.tag.startswith("{") else node.tag.split(":")[-1]
