"""A Word file as it reads with its tracked changes accepted."""

import re
from collections import Counter
from collections.abc import Iterator

import mammoth
from lxml import etree
from lxml.etree import _Element as Element

from cat_bert.core import limits
from cat_bert.core.archives import Archive, to_zip
from cat_bert.reader.documents.drafts import Content, Job
from cat_bert.reader.documents.parsers.html.reading import read_markup
from cat_bert.reader.documents.parsers.word.numbering import Numbering
from cat_bert.reader.documents.parsers.word.rewriting import STYLE_MAP, rewrite
from cat_bert.reader.documents.parsers.word.styles import Styles, W, is_on, value

_ID = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"
# Parts with text that is not read, by their relationship type.
_UNSUPPORTED_PARTS = {
    "chart": "chart",
    "diagramData": "SmartArt diagram",
    "aFChunk": "inserted file",
}
_UNSUPPORTED_PARTS |= {"oleObject": "embedded object", "package": "embedded file"}
_PAGE_FIELD = re.compile(r"\s*(?:PAGE|NUMPAGES|SECTIONPAGES)\b", re.IGNORECASE)
# Stands for a page number until Mammoth has joined the runs, so that "Page 1 of 9" can go whole.
_PAGE_MARK = "\ufdd0"
_PAGE_LABEL = re.compile(
    rf"(?:\b(?:p[aá]g\w*\.?|p\.|seite|第)|[\s|:·•–—(\[-]){{0,9}}{_PAGE_MARK}"
    rf"(?:\s?(?:of|von|de|sur|van|di|/)\s?(?:{_PAGE_MARK}|\d+))?(?:page\b|[\s|·•–—)\]页頁-]){{0,9}}",
    re.IGNORECASE,
)


def read(job: Job) -> Content:
    archive = Archive(job.data)
    mains = [name for _, kind, name in archive.relationships("") if kind == "officeDocument"]
    main = next((name for name in mains if name in archive), "word/document.xml")
    links = archive.relationships(main)
    related = {kind: name for _, kind, name in links}

    def part(kind: str) -> Element:
        return archive.xml(related.get(kind, f"word/{kind}.xml"))

    document, styles = archive.xml(main), Styles(part("styles"))
    if (body := document.find(W + "body")) is None:
        raise ValueError("it has no body")
    body.extend(_headers_and_footers(body, archive, {link: name for link, _, name in links}))
    used = {style.get(W + "val", "") for style in body.iter(W + "pStyle")}
    has_title = any(
        value(s, "name") == "Title" for each in used for s in styles.inheritance_chain(each)
    )
    parts = {"document": document, "footnotes": part("footnotes"), "endnotes": part("endnotes")}
    for root in parts.values():
        rewrite(root, styles, Numbering(part("numbering")), has_title)
    _drop_dangling_references(parts)
    limits.check_characters(sum(len(text.text or "") for text in body.iter(W + "t")), job.limit)
    members = {f"word/{name}.xml": etree.tostring(root) for name, root in parts.items()}
    converted = mammoth.convert_to_html(to_zip(members), style_map=STYLE_MAP)
    content = read_markup(_PAGE_LABEL.sub(" ", converted.value), job.limit)
    unread = Counter(_UNSUPPORTED_PARTS[kind] for _, kind, _ in links if kind in _UNSUPPORTED_PARTS)
    content.warnings = [f"{n} {what}{'s' * (n > 1)} not read" for what, n in unread.items()]
    return content


def _headers_and_footers(body: Element, archive: Archive, names: dict[str, str]) -> list[Element]:
    """Their paragraphs, each once and without page numbers. A letterhead is often nowhere else."""
    by_text = {
        "".join(_mark_page_numbers(paragraph).itertext(W + "t")): paragraph
        for name in dict.fromkeys(names.get(link, "") for link in _header_and_footer_ids(body))
        for paragraph in archive.xml(name).iter(W + "p")
        if next(paragraph.iterancestors(W + "p"), None) is None
    }
    return list(by_text.values())


def _mark_page_numbers(paragraph: Element) -> Element:
    """Puts `_PAGE_MARK` in place of the result of each field that counts pages."""
    in_field = False
    for node in list(paragraph.iter(W + "fldSimple", W + "instrText", W + "fldChar", W + "t")):
        if node.tag == W + "fldSimple" and _PAGE_FIELD.match(node.get(W + "instr", "")):
            node[:] = [etree.Element(W + "r")]
            etree.SubElement(node[0], W + "t").text = _PAGE_MARK
        elif node.tag == W + "instrText" and _PAGE_FIELD.match(node.text or ""):
            node.tag, node.text, in_field = W + "t", _PAGE_MARK, True
        elif in_field:
            node.text, in_field = "", node.get(W + "fldCharType") != "end"
    return paragraph


def _header_and_footer_ids(body: Element) -> Iterator[str]:
    for section in body.iter(W + "sectPr"):
        shown = ("default", "first") if is_on(section.find(W + "titlePg")) else ("default",)
        references = section.iter(W + "headerReference", W + "footerReference")
        yield from (found.get(_ID) for found in references if found.get(W + "type") in shown)


def _drop_dangling_references(parts: dict[str, Element]) -> None:
    for kind in ("footnote", "endnote"):
        notes = {note.get(W + "id") for note in parts[f"{kind}s"] if note.get(W + "type") is None}
        for name, root in parts.items():
            for reference in list(root.iter(f"{W}{kind}Reference")):
                if name != "document" or reference.get(W + "id") not in notes:
                    reference.getparent().remove(reference)
