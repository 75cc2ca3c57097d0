"""OpenDocument's text styles, and the numbering of its list styles."""

from collections.abc import Iterable

from lxml import etree
from lxml.etree import _Element as Element

from cat_bert.reader.documents.parsers.typography import BULLET, list_number, whole_number


def name_of(element: Element) -> str:
    return etree.QName(element).localname


def attributes(element: Element) -> dict[str, str]:
    """Its attributes, by their local names."""
    return {key.rpartition("}")[2]: setting for key, setting in element.items()}


class Styles:
    def __init__(self, roots: Iterable[Element]) -> None:
        self._styles: dict[str, Element] = {}
        self._lists: dict[str, dict[int, dict[str, str]]] = {}
        for root in roots:
            self._styles |= {attributes(s).get("name", ""): s for s in root.iter("{*}style")}
            for style in root.iter("{*}list-style", "{*}outline-style"):
                name = (
                    "" if name_of(style) == "outline-style" else attributes(style).get("name", "?")
                )
                levels = (attributes(level) | {"kind": name_of(level)} for level in style)
                self._lists[name] = {whole_number(each.get("level"), 1): each for each in levels}

    def of_text(self, name: str) -> dict[str, str]:
        """A style's text properties, with those it inherits. Its ancestors' names are keys too."""
        found: dict[str, str] = {}
        while name in self._styles and name not in found:
            style = self._styles[name]
            for properties in style.iterfind("{*}text-properties"):
                found = attributes(properties) | found
            found = {"list": attributes(style).get("list-style-name", ""), name: ""} | found
            name = attributes(style).get("parent-style-name", "")
        return found

    def count(self, style: str, counts: list[int], depth: int, restart: str | None) -> str:
        """Counts one more item in `counts`, and gives its label. Headings have the style ""."""
        levels = self._lists.get(style, {})
        starts = [whole_number(levels.get(at, {}).get("start-value"), 1) for at in range(depth + 1)]
        number = counts[depth - 1] + 1 if len(counts) >= depth else starts[depth]
        counts[:] = [*counts[: depth - 1], *starts[len(counts) + 1 : depth]]
        counts.append(whole_number(restart, number))
        level = levels.get(depth, {})
        if not level.get("num-format"):
            return BULLET if style and not level.get("kind", "").endswith("number") else ""
        first = max(depth - whole_number(level.get("display-levels"), 1), 0) + 1
        formats = {at: levels.get(at, {}).get("num-format") for at in range(first, depth + 1)}
        numbers = [list_number(counts[at - 1], kind) for at, kind in formats.items() if kind]
        return level.get("num-prefix", "") + ".".join(numbers) + level.get("num-suffix", "")
