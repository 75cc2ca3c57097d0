"""Word's styles, and the properties that they inherit."""

from collections.abc import Iterator

from lxml.etree import _Element as Element

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"


def value(element: Element | None, path: str, default: str = "") -> str:
    """The `val` of the element at `path`, which is written without its namespace."""
    found = None if element is None else element.find(W + path.replace("/", "/" + W))
    return default if found is None else found.get(W + "val", default)


def setting(properties: dict[str, Element], name: str) -> str:
    return properties[name].get(W + "val", "") if name in properties else ""


def is_on(switch: Element | None) -> bool:
    return switch is not None and switch.get(W + "val") not in ("0", "false", "off")


class Styles:
    def __init__(self, root: Element) -> None:
        self._by_id = {style.get(W + "styleId"): style for style in root.iter(W + "style")}
        self._inherited: dict[tuple[str, str], dict[str, Element]] = {}

    def of_paragraph(self, paragraph: Element) -> dict[str, Element]:
        """Its properties by name, including its numbering properties."""
        inherited = self.properties(value(paragraph, "pPr/pStyle"), "pPr")
        return inherited | _by_name(paragraph.find(W + "pPr"))

    def of_run(self, properties: Element | None, paragraph_style: str) -> dict[str, Element]:
        inherited = self.properties(value(properties, "rStyle"), "rPr")
        return self.properties(paragraph_style, "rPr") | inherited | _by_name(properties)

    def properties(self, style_id: str, group: str) -> dict[str, Element]:
        if (style_id, group) not in self._inherited:
            found: dict[str, Element] = {}
            for style in self.inheritance_chain(style_id):
                found = _by_name(style.find(W + group)) | found
            self._inherited[style_id, group] = found
        return self._inherited[style_id, group]

    def inheritance_chain(self, style_id: str) -> Iterator[Element]:
        """The style, then those that it is based on."""
        seen = set()
        while style_id in self._by_id and style_id not in seen:
            seen.add(style_id)
            yield self._by_id[style_id]
            style_id = value(self._by_id[style_id], "basedOn")


def _by_name(group: Element | None) -> dict[str, Element]:
    if group is None:
        return {}
    return {child.tag.removeprefix(W): child for child in [*group, *group.iterfind(f"{W}numPr/*")]}
