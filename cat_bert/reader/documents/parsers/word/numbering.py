"""Computes Word's automatic paragraph numbers, which are not stored in the file."""

import re
from collections import defaultdict
from typing import NamedTuple

from lxml.etree import _Element as Element

from cat_bert.reader.documents.parsers.typography import BULLET, list_number, whole_number
from cat_bert.reader.documents.parsers.word.styles import W, is_on, setting, value

_STYLES = {"lowerLetter": "a", "upperLetter": "A", "lowerRoman": "i", "upperRoman": "I"}
_STYLES |= {"decimalZero": "01"}
_ORDINALS = "First Second Third Fourth Fifth Sixth Seventh Eighth Ninth Tenth"
_CARDINALS = "One Two Three Four Five Six Seven Eight Nine Ten"
_WORDS = {"ordinalText": _ORDINALS.split(), "cardinalText": _CARDINALS.split()}
_LEVELS = 9


class Number(NamedTuple):
    text: str
    depth: int  # From 1.


class _List(NamedTuple):
    counts: dict[int, int]  # By level. Lists with one definition share them.
    levels: dict[int, Element]
    restarts: dict[int, int]  # The number that a level takes when this list first uses it.


class Numbering:
    """Keeps the counters: call `next` once for each paragraph, in document order."""

    def __init__(self, root: Element) -> None:
        definitions = {d.get(W + "abstractNumId"): d for d in root.iterfind(W + "abstractNum")}
        by_style = {value(definition, "styleLink"): definition for definition in root}
        counts: dict[Element, dict[int, int]] = defaultdict(dict)
        self._lists: dict[str, _List] = {}
        for use in root.iterfind(W + "num"):
            definition = definitions.get(value(use, "abstractNumId"), use)
            if style := value(definition, "numStyleLink"):
                definition = by_style.get(style, definition)
            levels = {
                _level(lvl): lvl for lvl in [*definition.iter(W + "lvl"), *use.iter(W + "lvl")]
            }
            restarts = {
                _level(start.getparent()): whole_number(start.get(W + "val"), 1)
                for start in use.iter(W + "startOverride")
            }
            self._lists[use.get(W + "numId")] = _List(counts[definition], levels, restarts)

    def next(self, properties: dict[str, Element], style_id: str) -> Number | None:
        if (list_id := setting(properties, "numId")) not in self._lists:
            return None
        counts, levels, restarts = self._lists[list_id]
        at = next((at for at, lvl in levels.items() if value(lvl, "pStyle", "?") == style_id), 0)
        if (at := whole_number(setting(properties, "ilvl"), at)) not in levels:
            return None
        for above in range(at):  # A list that opens at 1.1 goes on to 2.
            counts.setdefault(above, restarts.pop(above, _start(levels.get(above))))
        counts[at] = restarts.pop(at, counts.get(at, _start(levels[at]) - 1) + 1)
        for below in range(at + 1, _LEVELS):
            if at < whole_number(value(levels.get(below), "lvlRestart"), below):
                counts.pop(below, None)
        if value(levels[at], "numFmt") == "bullet":
            return Number(BULLET, at + 1)

        def replacement(placeholder: re.Match[str]) -> str:
            level = int(placeholder[1]) - 1
            is_legal = is_on(levels[at].find(W + "isLgl"))
            style = "decimal" if is_legal else value(levels.get(level), "numFmt")
            return _format_number(counts.get(level, _start(levels.get(level))), style)

        return Number(re.sub(r"%([1-9])", replacement, value(levels[at], "lvlText")), at + 1)


def _format_number(number: int, style: str) -> str:
    if style == "none":
        return ""
    if style in _WORDS and 0 < number <= len(_WORDS[style]):
        return _WORDS[style][number - 1]
    if style.endswith("Letter") and 26 < number < 1000:  # After z, Word goes on aa, bb, cc.
        repeats, letter = divmod(number - 1, 26)
        return list_number(letter + 1, _STYLES[style]) * (repeats + 1)
    return list_number(number, _STYLES.get(style, "1"))


def _level(element: Element) -> int:
    return min(max(whole_number(element.get(W + "ilvl"), 0), 0), _LEVELS - 1)


def _start(level: Element | None) -> int:
    return whole_number(value(level, "start"), 1)
