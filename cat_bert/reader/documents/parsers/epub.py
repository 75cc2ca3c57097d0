"""An EPUB's chapters, in the order of its spine."""

import re
from collections.abc import Iterator

from cat_bert.core.archives import Archive, resolve
from cat_bert.errors import InputError
from cat_bert.reader.documents.drafts import Content, Draft, Job
from cat_bert.reader.documents.parsers.html.reading import read_page


def read(job: Job) -> Content:
    archive = Archive(job.data)
    [package_name, *_] = archive.xml("META-INF/container.xml").xpath("//@full-path")
    package = archive.xml(package_name)
    items = {item.get("id"): item for item in package.iter("{*}item")}
    names = {key: resolve(package_name, item.get("href", "")) for key, item in items.items()}
    for key, item in items.items():  # A picture or a recording may name a chapter as its fallback.
        if not re.search("html|xml|text|^$", item.get("media-type", "")):
            names[key] = names.get(item.get("fallback"), "")
    spine = [names.get(item.get("idref"), item.get("idref")) for item in package.iter("{*}itemref")]
    # A spine may list places within one file.
    chapters = list(dict.fromkeys(filter(None, spine)))
    encrypted = archive.xml("META-INF/encryption.xml").iter("{*}CipherReference")
    if {resolve("", member.get("URI", "")) for member in encrypted} & set(chapters):
        raise InputError("an EPUB that is locked by DRM")
    content = Content(
        _drafts(archive, [name for name in chapters if name in archive], job.limit),
        package.findtext(".//{*}title") or "",
    )
    if missing := [name for name in chapters if name not in archive]:
        content.warnings.append(f"chapters are missing from the file: {', '.join(missing[:10])}")
    return content


def _drafts(archive: Archive, chapters: list[str], limit: int) -> Iterator[Draft]:
    for chapter in chapters:

        def style_sheet(link: str, chapter: str = chapter) -> str:
            name = resolve(chapter, link)
            return archive.read(name).decode(errors="replace") if name in archive else ""

        yield from read_page(archive.read(chapter), limit, linked=style_sheet).drafts
