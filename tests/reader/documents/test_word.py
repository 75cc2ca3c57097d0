import pytest

from tests.reader.documents import samples
from tests.reader.documents.samples import blocks, grid, read, source_of

OOXML = "http://schemas.openxmlformats.org"
NAMESPACES = f"""xmlns="{OOXML}/wordprocessingml/2006/main"
    xmlns:w="{OOXML}/wordprocessingml/2006/main"
    xmlns:m="{OOXML}/officeDocument/2006/math" xmlns:r="{OOXML}/officeDocument/2006/relationships"
    xmlns:mc="{OOXML}/markup-compatibility/2006" xmlns:x="urn:other" """
STYLES = """
    <style w:styleId="Old"><rPr><strike/></rPr></style>
    <style w:styleId="Older"><basedOn w:val="Old"/></style>
    <style w:styleId="Up"><rPr><vertAlign w:val="superscript"/></rPr></style>
    <style w:styleId="Titre1"><name w:val="heading 1"/>
    <pPr><numPr><numId w:val="1"/></numPr></pPr></style>
    <style w:styleId="Clause"><name w:val="Clause"/><pPr><outlineLvl w:val="1"/></pPr></style>"""
NUMBERING = """<abstractNum w:abstractNumId="0">
    <lvl w:ilvl="0"><start w:val="1"/><numFmt w:val="upperRoman"/><lvlText w:val="Part %1"/></lvl>
    <lvl w:ilvl="1"><start w:val="1"/><isLgl/><lvlText w:val="%1.%2"/></lvl>
    <lvl w:ilvl="2"><start w:val="1"/><numFmt w:val="lowerLetter"/><lvlText w:val="(%3)"/></lvl>
    <lvl w:ilvl="3"><numFmt w:val="bullet"/><lvlText w:val="o"/></lvl></abstractNum>
    <num w:numId="1"><abstractNumId w:val="0"/></num>
    <num w:numId="2"><abstractNumId w:val="0"/>
    <lvlOverride w:ilvl="0"><startOverride w:val="7"/></lvlOverride></num>"""


def word(body, links=(), **parts):
    parts = {"document": f"<body>{body}</body>", "styles": STYLES, "numbering": NUMBERING} | parts
    members = {f"word/{k}.xml": f"<{k} {NAMESPACES}>{v}</{k}>" for k, v in parts.items()}
    listed = (f'<Relationship Id="{k}" Type="x/{k}" Target="{k}.xml"/>' for k in links)
    return samples.archive(members | {"word/_rels/document.xml.rels": f"<a>{''.join(listed)}</a>"})


def run(text, properties=""):
    return f"<r><rPr>{properties}</rPr><t>{text}</t></r>"


def paragraph(text, properties=""):
    return f"<p><pPr>{properties}</pPr>{text if '<' in text else run(text)}</p>"


def item(text, level, number=1):
    return paragraph(text, f'<numPr><ilvl w:val="{level}"/><numId w:val="{number}"/></numPr>')


def field(settings):
    return f'<r><fldChar w:fldCharType="begin"><ffData>{settings}</ffData></fldChar></r>'


def math(text):
    return f"<m:r><m:t>{text}</m:t></m:r>"


BOX = f"<txbxContent>{paragraph('In the box')}</txbxContent>"
SEEN = {
    run("£75")
    + run("3", '<vertAlign w:val="superscript"/>')
    + run("2", '<rStyle w:val="Up"/>'): "£75³²",
    run("H") + run("2", '<position w:val="-2"/><sz w:val="14"/>') + run("O"): "H₂O",
    run("5 ")
    + '<r><sym w:font="Symbol" w:char="F06D"/></r>'
    + run("W", '<rFonts w:ascii="Symbol"/>'): "5 µΩ",
    run("1", "<strike/>") + run("2", "<dstrike/>") + run("3", "<vanish/>") + run("4"): "4",
    run("1", '<rStyle w:val="Older"/>') + run("2", '<rStyle w:val="Old"/><strike w:val="0"/>'): "2",
    f"<del>{run(1)}</del><ins>{run(3)}</ins>": "3",
    f"<moveFrom>{run(2)}</moveFrom><moveTo>{run(4)}</moveTo>": "4",
    '<r><t>1</t><br w:type="page"/><t>2</t><tab/><t>3</t><cr/><t>4</t></r>': "1\n2 3\n4",
    f'<hyperlink r:id="gone">{run(1)}</hyperlink><fldSimple>{run(2)}</fldSimple>': "12",
    run("1") + '<r><footnoteReference w:id="9"/></r>': "1",
    field('<ddList><result w:val="1"/><listEntry w:val="A"/><listEntry w:val="B"/></ddList>'): "B",
    field("<checkBox><checked/></checkBox>")
    + run("A ")
    + field("<checkBox/>")
    + run("B"): "☒ A ☐ B",
    f"<sdt><sdtPr><showingPlcHdr/></sdtPr><sdtContent>{run('Choose')}</sdtContent></sdt>"
    f"<sdt><sdtContent>{run('Red')}</sdtContent></sdt>": "Red",
    run("1") + f"<m:oMath><m:f><m:num>{math(1)}</m:num><m:den>{math('a+b')}</m:den></m:f>"
    f"<m:sSup><m:e>{math(2)}</m:e><m:sup>{math(8)}</m:sup></m:sSup></m:oMath>": "1 1/(a+b) 2⁸",
    run("A") + f"<r><mc:AlternateContent><mc:Choice><drawing><x:shape>{BOX}</x:shape></drawing>"
    f"</mc:Choice><mc:Fallback><pict>{BOX}</pict></mc:Fallback></mc:AlternateContent></r>": (
        "A\n\nIn the box"
    ),
}


@pytest.mark.parametrize("content", SEEN, ids=SEEN.values())
def test_a_paragraph_gives_what_a_reader_sees(content):
    assert read("a.docx", word(paragraph(content))).text == SEEN[content]


def test_automatic_numbers_are_written_out():
    heading = paragraph("A", '<pStyle w:val="Titre1"/>')
    deleted = item("Gone", 1).replace("</pPr>", "</pPr><del>").replace("</p>", "</del></p>")
    deleted = deleted.replace("</numPr>", "</numPr><rPr><del/></rPr>")
    body = [heading, item("B", 1), item("C", 2), item("D", 3), deleted, item("E", 1), item("F", 2)]
    body += [heading, item("G", 1), item("H", 0, number=2), item("I", 0, number=0)]
    document = read("a.docx", word("".join(body)))
    assert document.text.replace("\n\n", ", ") == (
        "Part I A, 1.1 B, (a) C, • D, 1.2 E, (a) F, Part II A, 2.1 G, Part VII H, I"
    )
    assert [item.depth for item in blocks(document, "list")[0].items] == [2, 3, 4, 2, 3]


def test_headings_have_levels_by_their_styles_names_and_outlines():
    body = paragraph("A", '<pStyle w:val="Titre1"/>') + paragraph("B", '<pStyle w:val="Clause"/>')
    document = read("a.docx", word(body + paragraph("Here")))
    assert source_of(document, "Here").section == "Part I A > B"


def test_notes_follow_what_they_annotate_and_a_letterhead_is_kept_once():
    marks = '<r><footnoteReference w:id="2"/><t> or 6</t><endnoteReference w:id="2"/></r>'
    section = '<sectPr><headerReference w:type="default" r:id="header"/></sectPr>'
    data = word(
        paragraph(run("5") + marks, section) + paragraph("Next") + section,
        ["header", "chart"],
        footnotes=f'<footnote w:id="2">{paragraph("Net.")}</footnote>',
        endnotes=f'<endnote w:id="2">{paragraph(run("Old", "<strike/>") + run("New."))}</endnote>',
        header=paragraph("Boats Ltd")
        + paragraph(f'<fldSimple w:instr="PAGE">{run(1)}</fldSimple>'),
    )
    document = read("a.docx", data)
    assert document.text == "5[1] or 6[2]\n\n[1] Net.\n\n[2] New.\n\nNext\n\nBoats Ltd"
    assert len(blocks(document, "note")) == 2 and document.warnings == ("1 chart not read",)


def page_field(code):
    begin, separate, end = (
        f'<r><fldChar w:fldCharType="{kind}"/></r>' for kind in ("begin", "separate", "end")
    )
    return f"{begin}<r><instrText> {code} </instrText></r>{separate}{run(7)}{end}"


@pytest.mark.parametrize(
    "footer",
    [
        run("Policy 3.2") + "<r><tab/></r>" + run("Page ") + '<fldSimple w:instr=" PAGE "/>',
        run("Page ")
        + page_field("PAGE")
        + run(" of ")
        + page_field("NUMPAGES")
        + run("Policy 3.2"),
        run("Policy 3.2 - ") + page_field("PAGE \\* MERGEFORMAT") + run(" -"),
        page_field("PAGE") + run(" | Page Policy 3.2"),
    ],
)
def test_a_footer_is_kept_without_its_page_number(footer):
    section = '<sectPr><footerReference w:type="default" r:id="footer"/></sectPr>'
    data = word(paragraph("Body") + section, ["footer"], footer=paragraph(footer))
    assert read("a.docx", data).text == "Body\n\nPolicy 3.2"


def test_a_table_keeps_its_empty_and_merged_cells():
    def cell(text, properties=""):
        return f"<tc><tcPr>{properties}</tcPr>{paragraph(text)}</tc>"

    rows = [
        cell("Boat") + cell("Hire", '<gridSpan w:val="2"/>'),
        cell("Punt", '<vMerge w:val="restart"/>') + cell("") + cell("40"),
        cell("", "<vMerge/>") + cell("9") + cell("50"),
        "<trPr><del/></trPr>" + cell("Gone") * 3,
        '<trPr><gridBefore w:val="1"/></trPr>' + cell("7") + cell("60"),
    ]
    document = read("a.docx", word(f"<tbl>{''.join(f'<tr>{row}</tr>' for row in rows)}</tbl>"))
    assert grid(document) == [
        ["Boat", "Hire", "Hire"],
        ["Punt", "", "40"],
        ["Punt", "9", "50"],
        ["", "7", "60"],
    ]
    assert blocks(document, "table")[0].header_rows == 1


def test_a_strict_file_reads_as_the_usual_kind_does():
    def strict(xml):
        for name in (b"wordprocessingml", b"officeDocument"):
            xml = xml.replace(
                b"schemas.openxmlformats.org/%s/2006" % name, b"purl.oclc.org/ooxml/" + name
            )
        return xml

    usual = read("a.docx", samples.word())
    assert usual.text == "Prices\n\nEntry is by ticket.\n\nAdults | 12"
    assert read("a.docx", samples.edited(samples.word(), strict)) == usual
