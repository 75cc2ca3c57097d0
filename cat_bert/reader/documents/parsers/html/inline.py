"""Elements whose text is rendered by the browser, not written between their tags."""

import re

from selectolax.lexbor import LexborNode

from cat_bert.reader.documents.parsers.typography import TICKED, UNTICKED

# By the class of an empty <div>, whose picture a style sheet draws.
NOTION_CHECKBOXES = {"checkbox checkbox-on": TICKED, "checkbox checkbox-off": UNTICKED}
_HIDDEN_INPUT_TYPES = ("hidden", "password", "file", "image", "range", "color")
_TEXT_IMAGE_CLASS = re.compile(r"\b(?:math|tex|latex|equation|formula|emoji)\b|mwe-math")


def rendered_text(node: LexborNode, tag: str, attributes: dict[str, str | None]) -> str | None:
    """The text of a line break, image, form control or formula. None for other elements."""
    match tag:
        case "br":
            return "\n"
        case "img":
            is_text = _TEXT_IMAGE_CLASS.search(attributes.get("class") or "")
            return f" {attributes.get('alt') or ''} " if is_text else " "
        case "input":
            kind = (attributes.get("type") or "").lower()
            if kind in ("checkbox", "radio"):
                return f" {TICKED if 'checked' in attributes else UNTICKED} "
            return "" if kind in _HIDDEN_INPUT_TYPES else f" {attributes.get('value') or ''} "
        case "textarea":
            return f" {node.text()} "
        case "select":
            chosen = node.css("option[selected]") or node.css("option")[:1]
            return f" {', '.join(' '.join(option.text().split()) for option in chosen)} "
        case "math" | "m:math" | "mml:math":
            from lxml import html

            from cat_bert.reader.documents.parsers.equations import mathml_text

            return mathml_text(html.fragment_fromstring(node.html))
    return None
