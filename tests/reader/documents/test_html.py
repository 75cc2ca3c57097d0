"""HTML, and the formats that are mostly HTML: Markdown, EPUB and email."""

from email.message import EmailMessage

import pytest

from cat_bert import InputError
from tests.reader.documents.samples import archive, blocks, grid, read, source_of

SEEN = {
    "<nav>Home</nav><h1>Pri<b>ces</b></h1>Jos&eacute;,<br>or\n ring.<script>x()</script>": (
        "Prices\n\nJosé,\nor ring."
    ),
    "<pre>a\n  b</pre>": "a\n  b",
    "£75<sup>3</sup>, 10<sup>-6</sup>, CO<sub>2</sub>, 2<sup>nd</sup>": "£75³, 10⁻⁶, CO₂, 2nd",
    "2<sup>k+1</sup> x<sub>max</sub> 9<sup>[2]</sup> 8<sup>*</sup> 7<sup>1,2</sup>": (
        "2^(k+1) x_max 9[2] 8* 7¹,²"
    ),
    "<style>.up{vertical-align:super}</style>£75<span class=up>3</span>": "£75³",
    "<math><mn>1</mn><mfrac><mn>1</mn><mn>3</mn></mfrac><msup><mi>x</mi><mn>2</mn></msup></math>": (
        "1 1/3 x²"
    ),
    "<legend>1</legend>2<button>3</button><button>4</button>": "1\n\n2 3 4",
    "<p style=display:flex><b>1</b><b>2</b></p><b style=display:block>3</b>4": "1 2\n\n3\n\n4",
    "<s>1</s><del>2</del><strike>3</strike><b style='TEXT-DECORATION: line-through'>4</b>5": "5",
    "<p hidden>1<p style='DISPLAY :none'>2<p>3": "3",
    "<p style=visibility:hidden>3<p style=font-size:0>4<p>5": "5",
    "<style>.old{display:none} p{display:block} #on{display:block}</style>"
    "<p class=old>1<p class=old id=on>2": "2",
    "<style>@media print{p{display:none}} p::after{display:none}</style><p>1": "1",
    "<details><summary>1</summary>2</details><p hidden=until-found>3": "1\n\n2\n\n3",
    "<button aria-controls=a>1</button><hr><p id=a hidden>2": "1\n\n2",
    "<p role=tabpanel hidden>3": "3",
    "<style>.a{display:none} input:checked ~ .a{display:block}</style><input><p class=a>1": "1",
    "<input type=checkbox checked>A<input type=radio>B<input type=password value=x>"
    "<select><option>C<option selected>D</select>": "☒ A ☐ B D",
    "<ol start=3><li>A<li hidden>B<li><p>C<ol type=i><li value=4>D</ol></ol><ul><li>E</ul>": (
        "3. A\n\n4. C\n\niv. D\n\n• E"
    ),
    "<ol reversed style='list-style-type:upper-alpha'><li>1<li>2</ol>": "B. 1\n\nA. 2",
    "<p>It is 5<a href=#n id=r><sup>1</sup></a>.<p>More.<ol><li id=n>Net. <a href=#r>↩</a></ol>": (
        "It is 5[1].\n\n[1] Net.\n\nMore."
    ),
    "<table><tr><td><h2>A</h2><p>B<td><p>C</table>": "A\n\nB\n\nC",
    # Notion's tasks. It strikes out those that are done.
    "<style>.to-do-children-checked{text-decoration:line-through}</style>"
    "<p>Move<li><div class='checkbox checkbox-on'></div><span class=to-do-children-checked>A</span>"
    "<li><div class='checkbox checkbox-off'></div><span>B</span>": "Move\n\n☒ A\n\n☐ B",
}


@pytest.mark.parametrize("markup", SEEN)
def test_a_page_gives_what_a_reader_sees(markup):
    assert read("a.html", markup).text == SEEN[markup]


@pytest.mark.parametrize(
    ("head", "encoding"),
    [
        ("<meta charset=windows-1251>", "cp1251"),
        ('<meta http-equiv="Content-Type" content="text/html; charset=koi8-r">', "koi8-r"),
        ('<?xml version="1.0" encoding="ISO-8859-5"?>', "iso8859-5"),
        ("", "utf-8"),
        ("", "utf-16"),
    ],
)
def test_a_page_is_read_in_its_own_character_set(head, encoding):
    assert read("a.html", f"{head}<p>Киев".encode(encoding)).text == "Киев"


def test_xhtml_and_a_long_table_with_unclosed_tags_are_read():
    xhtml = (
        '<?xml version="1.0"?><html><title/><script/><p>A<b hidden=""/> <![CDATA[<b>]]></p></html>'
    )
    assert read("a.xhtml", xhtml).text == "A <b>"
    rows = "".join(f"<tr><td><font><div>{n}<td><b><span>{n}" for n in range(6000))
    assert grid(read("a.html", f"<table>{rows}"))[-1] == ["5999", "5999"]


def test_a_table_keeps_its_header_and_its_empty_and_merged_cells():
    document = read(
        "a.html",
        """<table><tfoot><tr><td colspan=9>All in pounds</tfoot>
        <tr><th rowspan=2>Boat<th colspan=2>Hire<tr><th>Day<th>Week
        <tr><td><p>Punt<p>(flat)<td><s>8</s><td rowspan=2>40<tr><td hidden>x<td>9""",
    )
    assert grid(document) == [
        ["Boat", "Hire", "Hire"],
        ["Boat", "Day", "Week"],
        ["Punt (flat)", "", "40"],
        ["", "9", "40"],
        ["All in pounds", "", ""],
    ]
    assert blocks(document, "table")[0].header_rows == 2


def test_a_list_has_its_lead_in_and_its_items_hold_their_code():
    document = read("a.html", "<p>To stop:<ol><li>Run<pre>halt</pre><ul><li>Now</ul></ol><p>End")
    [steps] = blocks(document, "list")
    assert document.text[slice(*steps.lead_in)] == "To stop:"
    items = [(document.text[start:end], depth) for start, end, depth in steps.items]
    assert items == [("1. Run\n\nhalt", 1), ("• Now", 2)]
    assert [block.kind for block in document.blocks] == ["paragraph", "list", "code", "paragraph"]


MARKDOWN = """---
title: "Boats: a guide"
token: hunter2
---

## Hire

A [punt](https://example.org/p) is ~~£8~~ **£9**[^net], <!-- or £7 -->
and 2*3*4 is <your-sum>.

<!--
Not yet agreed.
-->
[//]: # (Nor this.)

1. Pay.
1. Row
   away.

| Boat | Day |
|---|---|
| Skiff | |

```
<!-- kept -->
```

[^net]: Before tax.
"""


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_markdown_is_read_as_it_is_shown_and_keeps_its_lines(ending):
    document = read("a.md", MARKDOWN.replace("\n", ending))
    assert document.text.split("\n\n") == [
        *(
            "Boats: a guide",
            "Hire",
            "A punt is £9[1],\nand 2*3*4 is <your-sum>.",
            "[1] Before tax.",
        ),
        *("1. Pay.", "2. Row\naway.", "Boat | Day", "Skiff | ", "<!-- kept -->"),
    ]
    places = ["punt", "2*3", "Before", "Pay", "away", "Skiff", "kept"]
    assert [source_of(document, words).line for words in places] == [8, 9, 28, 16, 18, 22, 25]
    assert (document.title, source_of(document, "Pay").section) == (
        "Boats: a guide",
        "Boats: a guide > Hire",
    )


@pytest.mark.parametrize(
    ("opening", "title"),
    [
        ("+++\ntitle = 'A'\n+++", "A"),
        ("---\ntitle: A: b\n---", "A: b"),
        ("---\nA rule.\n\n---", ""),
    ],
)
def test_front_matter_gives_the_title(opening, title):
    document = read("a.md", f"{opening}\nText.")
    assert (document.title, document.text) == (title, f"{title or 'A rule.'}\n\nText.")


def test_an_epub_is_read_in_the_order_of_its_spine():
    book = {
        "META-INF/container.xml": '<container><rootfile full-path="b/p.opf"/></container>',
        "b/p.opf": """<package><title>Boats</title><item id="a" href="a%20a.xhtml"/>
            <item id="z" href="z.xhtml"/><item id="y" href="y.xhtml"/>
            <itemref idref="z"/><itemref idref="y"/><itemref idref="a"/></package>""",
        "b/a a.xhtml": '<link rel="stylesheet" href="s.css"/><p>Last<i class="x">ly</i></p>',
        "b/s.css": ".x {display: none}",
        "b/z.xhtml": "<h1>First</h1>",
    }
    document = read("a.epub", archive(book))
    assert (document.title, document.text) == ("Boats", "First\n\nLast")
    assert "b/y.xhtml" in document.warnings[0]
    book["META-INF/encryption.xml"] = '<e><CipherReference URI="b/z.xhtml"/></e>'
    with pytest.raises(InputError, match="DRM"):
        read("a.epub", archive(book))


def test_an_email_gives_its_headers_and_one_body_and_names_its_attachments():
    message = EmailMessage()
    message["Subject"], message["From"], message["Bcc"] = (
        "Café hire",
        "a@example.org",
        "b@example.org",
    )
    message.set_content("It is\n£9 <net>.\n\nBye", charset="iso-8859-1", cte="quoted-printable")
    opening = "Café hire\n\nFrom: a@example.org\n\n"
    assert read("a.eml", bytes(message)).text == opening + "It is\n£9 <net>.\n\nBye"
    message.add_alternative("<p>It is <s>£8</s>£9.", "html", charset="cp1252", cte="base64")
    message.add_attachment("Private.", filename="terms.txt")
    document = read("a.eml", bytes(message))
    assert document.text == opening + "It is £9."
    assert document.warnings == ("attachments not read: terms.txt",)


def test_a_heading_that_links_back_to_the_contents_is_kept():
    page = (
        '<nav><a id=id2 href="#why">Why?</a></nav>'
        '<h2><a class=toc-backref href="#id2" role=doc-backlink>Why?</a></h2>'
        '<p>Because.<a href="#id2" role=doc-backlink>↩</a>'
    )
    document = read("a.html", page)
    assert document.text == "Why?\n\nBecause."
    assert source_of(document, "Because").section == "Why?"


NOTICE = "We keep cookies for 13 months."


@pytest.mark.parametrize(
    "banner",
    [
        "<div id=onetrust-banner-sdk>{}</div>",
        "<div id=CybotCookiebotDialog>{}</div>",
        "<div class='cc-window cc-banner'>{}</div>",
        "<div role=dialog>{}<button>Alle akzeptieren</button></div>",
        "<div class=govuk-cookie-banner>{}<button>Accept analytics cookies</button></div>",
        "<aside id=gdprBar>{}<a href=#>Got it!</a></aside>",
        "<title>Cookie policy</title><div class=site-cookie-banner>{}</div>",
        "<section aria-label='Cookie notice'>{}<input type=submit value=OK></section>",
    ],
)
def test_a_cookie_banner_is_left_out(banner):
    assert read("a.html", banner.format(NOTICE) + "<p>Six weeks.").text == "Six weeks."


@pytest.mark.parametrize(
    "page",
    [
        "<title>Cookie policy</title><div class=cookie-notice>{}<button>Accept</button></div>",
        "<h1>Privacy</h1><section id=cookies>{}<a href=/>How to reject them</a></section>",
        "<div class=cookie-bar-open><main>{}</main><button>Accept</button></div>",
        "<div id=ot-sdk-cookie-policy>{}</div>",
        "<body class=cookie-banner>{}",
        "<h1>Privacy</h1><section id=cookie-consent><h2>Cookie consent</h2>{}</section>",
        "<div role=dialog>{}<button>Close</button></div>",
    ],
)
def test_a_page_about_cookies_keeps_its_text(page):
    assert NOTICE in read("a.html", page.format(NOTICE)).text
