"""The subset of CSS that changes the visible text: hiding, strikethrough and superscripts."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import tinycss2
from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

Style = dict[str, str]

_PROPERTIES = {
    *("display", "visibility", "opacity", "font-size", "mso-hide", "text-decoration"),
    *("text-decoration-line", "vertical-align", "list-style", "list-style-type"),
}
_ZERO = re.compile(r"0*\.?0+[a-z%]*")
# Interactive states, by which a page expands a section without JavaScript.
_STATE = re.compile(r":(?:checked|target|hover|focus(?:-within)?)\b|\[open\]")
_TOGGLES = "[aria-controls], [data-target], [data-bs-target], [onclick], [href^='#']"
_COLLAPSIBLE = re.compile(
    r"accordion|collaps|tab-?(?:s|pane|content)|tabbed|answer|faq|spoiler|toggle|expand|more\b",
    re.IGNORECASE,
)
_INLINE = (10**6, 0, 0)  # The specificity of a style attribute.


class Declaration(NamedTuple):
    is_important: bool
    name: str
    value: str


class Styles:
    def __init__(self, tree: LexborHTMLParser, linked: Iterable[str] = ()) -> None:
        """`linked` has the text of style sheets that the page links to."""
        self._tree = tree
        self._opened_ids: set[str] | None = None
        self._openable: set[int] = set()
        self._by_node: dict[int, Style] = defaultdict(dict)
        ranked: list[tuple[tuple, list[int], Declaration]] = []
        sheets = [s.text() for s in tree.css("style") if s.attributes.get("media") != "print"]
        for sheet in [*linked, *sheets]:
            for selector, declarations in _rules(tinycss2.parse_stylesheet(sheet, True, True)):
                nodes = self._select(_STATE.sub("", selector))
                if not _STATE.search(selector):
                    ranked += [
                        ((d.is_important, _specificity(selector)), nodes, d) for d in declarations
                    ]
                elif any(name == "display" and value != "none" for _, name, value in declarations):
                    self._openable.update(nodes)
        for node in tree.css("[style]"):
            declarations = _declarations(node.attributes["style"] or "")
            ranked += [((d.is_important, _INLINE), [node.mem_id], d) for d in declarations]
        for _, nodes, (_, name, value) in sorted(ranked, key=lambda each: each[0]):
            for mem_id in nodes:
                self._by_node[mem_id][name] = value

    def of(self, node: LexborNode) -> Style:
        return self._by_node.get(node.mem_id, {})

    def is_invisible(
        self, node: LexborNode, attributes: dict[str, str | None], style: Style
    ) -> bool:
        """Struck out, or hidden with no way for a user to expand it."""
        if "line-through" in style.get("text-decoration", ""):
            return attributes.get("class") != "to-do-children-checked"  # A task done, in Notion.
        # A size of 0 on a container only closes the gaps between its children.
        has_no_size = _ZERO.fullmatch(style.get("font-size", "")) and not any(node.iter())
        if has_no_size or style.get("mso-hide") == "all":
            return True
        is_hidden = (
            attributes.get("hidden", "until-found") != "until-found"
            or style.get("display") == "none"
            or style.get("visibility") in ("hidden", "collapse")
            # Sections that fade in start from an opacity of 0, but they get it from a class.
            or (_ZERO.fullmatch(style.get("opacity", "")) and "class" not in attributes)
        )
        return bool(is_hidden) and not self._can_be_opened(node, attributes)

    def _can_be_opened(self, node: LexborNode, attributes: dict[str, str | None]) -> bool:
        if node.tag in ("body", "main") or node.mem_id in self._openable:
            return True
        if attributes.get("role") in ("tabpanel", "region"):
            return True
        if _COLLAPSIBLE.search(attributes.get("class") or ""):
            return True
        if self._opened_ids is None:
            openers = (opener.attributes for opener in self._tree.css(_TOGGLES))
            named = (v for a in openers for k, v in a.items() if v and k not in ("id", "class"))
            self._opened_ids = set(re.findall(r"[\w-]+", " ".join(named)))
        return attributes.get("id") in self._opened_ids or _follows_a_toggle(node)

    def _select(self, selector: str) -> list[int]:
        try:
            return [node.mem_id for node in self._tree.css(selector)]
        except SelectolaxError:  # Browsers also ignore a selector that they do not know.
            return []


def _follows_a_toggle(node: LexborNode) -> bool:
    before = node.prev
    while before and not before.is_element_node:
        before = before.prev
    if not before:
        return False
    has_toggle_class = _COLLAPSIBLE.search(before.attributes.get("class") or "")
    return bool(has_toggle_class) or before.css_matches("[aria-expanded], [onclick]")


def _rules(parsed: list) -> Iterator[tuple[str, list[Declaration]]]:
    """Each selector with its declarations, as they apply on a wide screen."""
    for rule in parsed:
        if rule.type == "qualified-rule" and (declarations := _declarations(rule.content)):
            selectors = re.split(r",(?![^(\[]*[)\]])", tinycss2.serialize(rule.prelude))
            for selector in selectors:
                if not re.search(r"::|:(?:before|after|first-l)", selector):
                    yield selector.strip(), declarations
        elif rule.type == "at-rule" and rule.content:
            is_group = rule.lower_at_keyword in ("media", "supports", "layer")
            if is_group and not re.search("print|max-", tinycss2.serialize(rule.prelude)):
                yield from _rules(tinycss2.parse_rule_list(rule.content, True, True))


def _declarations(content: str | list) -> list[Declaration]:
    return [
        Declaration(
            found.important,
            found.lower_name.removesuffix("-line").removesuffix("-type"),
            tinycss2.serialize(found.value).strip().lower(),
        )
        for found in tinycss2.parse_blocks_contents(content, True, True)
        if found.type == "declaration" and found.lower_name in _PROPERTIES
    ]


def _specificity(selector: str) -> tuple[int, int, int]:
    elements = len(re.findall(r"(?:^|[\s>+~])[a-zA-Z]", selector))
    return selector.count("#"), sum(map(selector.count, ".[:")), elements
