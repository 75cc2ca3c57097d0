"""Opens the zip archives that Office, OpenDocument and EPUB files are."""

import io
import posixpath
import re
import zipfile
from collections.abc import Collection, Mapping
from urllib.parse import unquote

from lxml import etree
from lxml.etree import _Element as Element

from cat_bert.core import limits

_MARKUP_SUFFIXES = (".xml", ".rels", ".xhtml", ".html", ".htm", ".opf")
_CONTENT_TYPES = "[Content_Types].xml"
# Strict Office files differ from the usual ones in little but their namespaces.
_STRICT = re.compile(rb"http://purl\.oclc\.org/ooxml/(\w+)/")
_TRANSITIONAL = rb"http://schemas.openxmlformats.org/\1/2006/"


class Archive:
    def __init__(self, data: bytes) -> None:
        self._zip = zipfile.ZipFile(io.BytesIO(data))
        # zipfile never unpacks more than a member's stated size.
        members = self._zip.infolist()
        limits.check_bytes(sum(member.file_size for member in members))
        limits.check_markup(
            sum(m.file_size for m in members if m.filename.endswith(_MARKUP_SUFFIXES))
        )
        # Office ignores the case of names, and some programs write backslashes.
        self._members = {member.filename.replace("\\", "/").lower(): member for member in members}

    def __contains__(self, name: str) -> bool:
        return name.lower() in self._members

    def read(self, name: str) -> bytes:
        return self._zip.read(self._members[name.lower()])

    def xml(self, name: str) -> Element:
        """An empty element if there is no such member."""
        if name not in self:
            return etree.Element("missing")
        data = _STRICT.sub(_TRANSITIONAL, self.read(name))
        limits.check_markup(len(data), data.count(b"<"))
        parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
        return etree.fromstring(data, parser)

    def relationships(self, part: str) -> list[tuple[str, str, str]]:
        """The id, type and name of each part that an Office file's `part` refers to."""
        folder, name = posixpath.split(part)
        return [
            (link.get("Id"), _relationship_type(link), resolve(part, target))
            for link in self.xml(posixpath.join(folder, "_rels", f"{name}.rels"))
            if (target := link.get("Target"))
        ]

    def normalized_members(self, without: Collection[str] = ()) -> dict[str, bytes]:
        """An Office file's members, in a form that openpyxl and python-pptx can open.

        Strict namespaces become Transitional, and dangling relationships are removed.
        Relationships of the types in `without` are removed too.
        """
        members = {}
        for member in self._members.values():
            name = member.filename.replace("\\", "/")
            if name.endswith(".rels"):
                links, part = self.xml(name), name.replace("_rels/", "").removesuffix(".rels")
                for link in links.xpath("*[not(@TargetMode = 'External')]"):
                    if (
                        _relationship_type(link) in without
                        or resolve(part, link.get("Target", "")) not in self
                    ):
                        links.remove(link)
                members[name] = etree.tostring(links)
            else:
                data = self.read(name)
                data = _STRICT.sub(_TRANSITIONAL, data) if name.endswith(_MARKUP_SUFFIXES) else data
                members[_CONTENT_TYPES if name.lower() == _CONTENT_TYPES.lower() else name] = data
        return members


def _relationship_type(link: Element) -> str:
    return link.get("Type", "").rpartition("/")[2]


def resolve(member: str, link: str) -> str:
    """The name of the member that a link in `member` leads to."""
    path = posixpath.join(posixpath.dirname(member), unquote(link.partition("#")[0]))
    return posixpath.normpath(path).lstrip("/")


def to_zip(members: Mapping[str, bytes]) -> io.BytesIO:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer
