"""Markdown's dialects, reStructuredText, AsciiDoc, and their underlines in plain text."""

import pytest

from cat_bert.reader.documents.document import Document
from tests.reader.documents.samples import blocks, grid, read, source_of

MARKDOWN = {
    # Obsidian
    "It is %%not 8%% 9.\n\n%%\nOld.\n\n```\nx\n```\n%%\nEnd.": "It is 9.\n\nEnd.",
    "Ask [[people/ann|Ann]] of [[Boats#Hire]] or [[#Fees]].![[a.png|90]] ^a1b2c3": (
        "Ask Ann of Boats > Hire or Fees."
    ),
    "| A |\n|-|\n| [[p\\|Punt]] is ==£9== |": "A\n\nPunt is £9",
    "> [!NOTE]\n> Row.\n\n> [!faq]- Why?\n> Fun.": "Note:\nRow.\n\nFaq: Why?\nFun.",
    "- [x] Pay\n- [ ] Row": "• ☒ Pay\n\n• ☐ Row",
    # Jekyll and Hugo
    "A{% comment %} 8\n{% endcomment %}\n{%- # '7' -%}{::comment}6{:/}{# 5 #}{{/* 4 */}}": "A",
    "[A]({{ site.url }}/a), [B]({% link b.md %}), [C](my c.md), [D][d]\n\n[d]: {{< ref 'd' >}}": (
        "A, B, C, D"
    ),
    "{% if a == 'x' %}5{% else %}7{% endif %}": "5 7",
    '{% include note.html content="Row." %}\n{% include "b.html" %}': "Row.",
    "---\nfee: 9\n---\n{{ page.fee }}, {{< param fee >}}, {{ site.fee }}": (
        "fee: 9\n\n9, 9, {{ site.fee }}"
    ),
    '{{% tab name="Mac/Linux" %}}**Row**.\n{{% /tab %}}': "Mac/Linux: Row.",
    "{% raw %}{% if a %}{% endraw %}": "{% if a %}",
    "{% highlight c %}\n*a* %%b%%\n{% endhighlight %}": "*a* %%b%%",
    "# Hire {#hire}\n\n[Row](a){:target='_blank'}.\n{: .note }": "Hire\n\nRow.",
    # MkDocs and Docusaurus
    '!!! tip "Fees"\n\n    === "Punt"\n\n        **£9**\n\n            a *b*': (
        "Fees\n\nPunt\n\n£9\n\na *b*"
    ),
    "??? note\n    *Row*.\n\n!!! Do not stand": "Note\n\nRow.\n\nDo not stand",
    ":::tip[Fees]\n*£9*\n:::\nRow.": "Tip Fees\n\n£9\n\nRow.",
    "import A from '@theme/A';\n\n<A>\n\n    *Row*.\n\n</A>": "Row.",
}


@pytest.mark.parametrize("source", MARKDOWN)
def test_a_dialect_of_markdown_is_read_as_it_is_shown(source):
    assert read("a.md", source).text == MARKDOWN[source]


SYNTAX = '%%a%% [[b]] ==c== {% if d %} {{< e >}} {/* f */} [g](h i.md) <Tab label="j"> ^block'


@pytest.mark.parametrize("suffix", ["md", "mdx"])
@pytest.mark.parametrize("code", ["`{}`", "```\n{}\n```", "> ~~~\n> {}\n> ~~~"])
def test_code_keeps_its_comments_and_templates(code, suffix):
    assert read(f"a.{suffix}", code.format(SYNTAX)).text == SYNTAX


def test_indented_code_keeps_its_comments_and_templates():
    assert read("a.md", f"    {SYNTAX}\n    !!! note").text == f"{SYNTAX}\n!!! note"


@pytest.mark.parametrize(
    "prose",
    [
        "Write 5%% or 10%% there.",
        "Use %%time here.\n\nUse %%bash there.",
        "If a == b and c == d, x[[1]] is [[1, 2], [3, 4]] or [[ -f a ]], ^2",
        "Dear {{name}}, the set {a: 1} is {% unclosed",
        "import duties are 'high'",
    ],
)
def test_prose_that_only_looks_like_a_dialect_stays(prose):
    assert read("a.md", prose).text == prose


MDX = """import {
  Card } from './card';
export const old = {
  fee: 8,
};

{/* It was
£8. */}
<Card title="Punt" icon={<Boat size={{ a: 1 }} />}
  href="/punt">
    It is **£9**.
</Card>

import duties are extra.
"""


def test_mdx_gives_its_components_text_and_keeps_its_lines():
    document = read("a.mdx", MDX)
    assert document.text == "Punt\n\nIt is £9.\n\nimport duties are extra."
    assert source_of(document, "£9").line == 11


def test_front_matter_gives_its_properties_under_the_title_without_settings_or_secrets():
    document = read(
        "a.md",
        "---\nlayout: post\nsidebar_position: 2\nnext service: 14 May\napi_key: x\n"
        'crew:\n  - "[[Ann]]"\n  - Ben\nboat:\n  seats: 4\n  password: y\n---\n# Punt\n\nRow.',
    )
    assert document.text.split("\n\n") == [
        *("Punt", "next service: 14 May", "crew: Ann, Ben", "boat: seats: 4", "Row.")
    ]
    assert [source_of(document, words).line for words in ("14 May", "Row")] == [4, 15]


RESTRUCTURED_TEXT = """Pumps
=====

:Owner: Ann

.. It is kept for 14 days.

.. |name| replace:: :ref:`Plover <top>`

|name| keeps it for **45** days [#]_,
as :func:`~a.b.run` and `the site`_ say.

Seals
`````

.. note:: Do not
   run it dry.

.. py:function:: stop(speed)
   :noindex:

   Halts it.

.. code-block:: rst

   .. :ref:`kept`

.. list-table::
   :header-rows: 1

   * - Boat
     - Day
   * - Punt
     - 8

.. sidenote:: Oil it.

.. [#] Working days.
"""


def test_restructured_text_is_read_as_sphinx_shows_it_and_keeps_its_lines():
    document = read("a.rst", RESTRUCTURED_TEXT)
    assert document.text.split("\n\n") == [
        *("Pumps", "Owner: Ann", "Plover keeps it for 45 days [1],\nas run and the site say."),
        *("[1] Working days.", "Seals", "Note: Do not\nrun it dry.", "stop(speed)", "Halts it."),
        *(".. :ref:`kept`", "Boat | Day", "Punt | 8", "Oil it."),
    ]
    places = ["Pumps", "the site", "Working", "dry", "Halts", "kept", "Punt", "Oil"]
    assert [source_of(document, words).line for words in places] == [1, 11, 38, 17, 22, 26, 33, 36]
    assert source_of(document, "Halts").section == "Pumps > Seals > stop(speed)"
    assert blocks(document, "table")[0].header_rows == 1


@pytest.mark.parametrize(
    "directive",
    [
        "include:: {}",
        "literalinclude:: {}",
        "raw:: html\n   :file: {}",
        "csv-table::\n   :file: {}",
    ],
)
def test_restructured_text_reads_no_other_file(directive, tmp_path, monkeypatch):
    (tmp_path / "other.txt").write_text("Private.")
    (tmp_path / "docutils.conf").write_text("[general]\nfile_insertion_enabled: yes")
    monkeypatch.chdir(tmp_path)
    assert read("a.rst", f"Row.\n\n.. {directive.format('other.txt')}").text == "Row."


def test_broken_restructured_text_keeps_its_words_and_reports_nothing(capfd):
    long_line = "word " * 3000 + "end."
    parts = ["An *open mark, a |gap| and a link_.", "=== ===\na   b\ncrossed\n=== ===", long_line]
    assert read("a.rst", "\n\n".join(parts)).text.split("\n\n") == parts
    assert capfd.readouterr() == ("", "")


ASCIIDOC = """= Pumps
:days: 45
ifdef::trial[]
:days: 7
endif::[]

// It is kept for 14 days.
////
Or 15.
////

[comment]
Or 16.

It is kept for *{days}* days,
says https://example.org[the site].

Seals
-----

. Run
+
[source,c]
----
// kept {days}
----
. Stop

[cols="2,2*",options="header"]
|===
|Boat |Day |Week
// |Canoe |1 |2
.2+|Punt
|8
|40

2+|a \\| b
|===
"""


def test_asciidoc_is_read_without_its_comments_and_keeps_its_lines():
    document = read("a.adoc", ASCIIDOC)
    assert document.text.split("\n\n")[:6] == [
        *("Pumps", "It is kept for 45 days,\nsays the site.", "Seals"),
        *("1. Run", "// kept {days}", "2. Stop"),
    ]
    assert grid(document) == [
        ["Boat", "Day", "Week"],
        ["Punt", "8", "40"],
        ["Punt", "a | b", "a | b"],
    ]
    places = ["the site", "// kept", "Stop", "Punt"]
    assert [source_of(document, words).line for words in places] == [16, 25, 27, 33]
    assert source_of(document, "Stop").section == "Pumps > Seals"


@pytest.mark.parametrize("columns", ["3", '"3*"', '",,"', '"1,2,1"'])
def test_an_asciidoc_table_has_as_many_columns_as_it_declares(columns):
    document = read("a.adoc", f"[cols={columns}]\n|===\n|a\n|b\n|c\n|d|e|f\n|===")
    assert grid(document) == [["a", "b", "c"], ["d", "e", "f"]]


@pytest.mark.parametrize("mark", "`._'")
@pytest.mark.parametrize("is_overlined", [False, True])
def test_plain_text_may_underline_a_heading_with_rarer_marks(mark, is_overlined):
    above, below = f"{mark * 5}\n" * is_overlined, mark * 5
    document = Document("a", f"{above}Pumps\n{below}\n\nOne.\n\n{above}Pipes\n{below}\n\nTwo.")
    assert [source_of(document, words).section for words in ("One", "Two")] == ["Pumps", "Pipes"]
    assert not blocks(document, "code")


@pytest.mark.parametrize("fence", ["```", "````"])
@pytest.mark.parametrize("lead_in", ["Run\n", "Run this:\n", ""])
def test_a_fence_beside_a_short_line_is_no_underline(fence, lead_in):
    code = f"{fence}\nls\n\ncd\n{fence}"
    document = Document("a", f"{lead_in}{code}\n\nHere.")
    assert [document.text[b.start : b.end] for b in blocks(document, "code")] == [code]


@pytest.mark.parametrize("form", ["Signed\n" + "_" * 30, "Name:\n______", "_____\n_____"])
def test_a_line_to_write_on_is_no_underline(form):
    assert source_of(Document("a", f"{form}\n\nHere."), "Here").section is None
