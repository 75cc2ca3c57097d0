"""Files in each format, and a stand-in for a model that answers by matching words."""

import io
import zipfile

import docx
import numpy as np

from cat_bert.core.runtimes.base import Logits, Runtime
from cat_bert.reader.documents.drafts import Job
from cat_bert.reader.documents.formats import parse

# A picture that fills the page, as a scan does, with nothing on it.
PICTURE = "q 612 0 0 792 0 0 cm BI /W 1 /H 1 /CS /G /BPC 8 ID \xf0 EI Q "
ROMAN_FIRST_PAGE = "/PageLabels<</Nums[0<</S/r>>1<</S/D>>]>>"
LEASE = [
    ["The flat is on the third floor."],
    ["The rent is due on the first day."],
    ["The tenant may end the lease with two months of written notice."],
]


def read(name, content):
    return parse(name, Job(content.encode() if isinstance(content, str) else content, 10**8))


def blocks(document, kind):
    return [block for block in document.blocks if block.kind == kind]


def grid(document):
    """The cells of its one table."""
    [table] = blocks(document, "table")
    return [[document.text[slice(*cell)] for cell in row] for row in table.rows]


def source_of(document, words):
    return document.source(document.text.index(words))


def drawn(x, y, text, size=10, font="F", before=""):
    """Text in a PDF, `y` points from the page's top. The fonts are F, B for bold and M for mono."""
    escaped = text.replace("(", "\\(").replace(")", "\\)")
    return f"q {before} BT /{font} {size} Tf {x} {792 - y} Td ({escaped}) Tj ET Q "


def column(x, y, lines, **style):
    return "".join(drawn(x, y + 12 * at, line, **style) for at, line in enumerate(lines))


def rule(x0, y0, x1, y1):
    return f"{x0} {792 - y0} m {x1} {792 - y1} l S "


def pdf(pages, trailer="", catalog="", page="", more=()):
    """Each page is a list of lines, or what it draws. `more` objects are numbered from 100.

    Character 1 is the fi ligature, and 2 to 4 are a diaeresis, an acute accent and a dotless i.
    """
    encoding = "/Encoding<</Differences[1/fi/dieresis/acute/dotlessi]>>"
    names = {"F": "Helvetica", "B": "Helvetica-Bold", "M": "Courier"}
    fonts = "".join(
        f"/{k}<</Type/Font/Subtype/Type1/BaseFont/{v}{encoding}>>" for k, v in names.items()
    )
    kids = " ".join(f"{4 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        f"<</Type/Catalog/Pages 2 0 R{catalog}>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>",
    ]
    objects.append(f"<</Font<<{fonts}>>/Properties<</Off 100 0 R>>>>")
    for content in pages:
        content = content if isinstance(content, str) else column(50, 200, content)
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources 3 0 R{page}"
            f"/Contents {len(objects) + 2} 0 R>>",
            f"<</Length {len(content)}>>stream\n{content}\nendstream",
        ]
    numbered = [*enumerate(objects, 1), *enumerate(more, 100)]
    body = "".join(f"{number} 0 obj\n{text}\nendobj\n" for number, text in numbered)
    return f"%PDF-1.5\n{body}trailer<</Root 1 0 R{trailer}>>\n%%EOF".encode("latin-1")


def archive(members):
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w") as file:
        for name, content in members.items():
            file.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return saved.getvalue()


def edited(data, edit):
    """A zip archive, after `edit` has been given each member's bytes."""
    with zipfile.ZipFile(io.BytesIO(data)) as file:
        return archive({name: edit(file.read(name)) for name in file.namelist()})


def saved(document):
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()


def word(edit=lambda document: None):
    document = docx.Document()
    document.add_heading("Prices")
    document.add_paragraph("Entry is by ticket.")
    for cell, text in zip(document.add_table(1, 2).rows[0].cells, ("Adults", "12"), strict=True):
        cell.text = text
    edit(document)
    return saved(document)


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


class Pointer(Runtime):
    """In place of a network: points at the text of `target`, in any window that holds it."""

    def __init__(self, tokenizer):
        self._tokenizer, self.target, self.windows = tokenizer, "", []

    def logits_by_head(self, windows):
        self.windows += windows
        wanted = self._tokenizer.tokenize([self.target])[self.target].ids.tolist()
        return [[self._logits(window, wanted)] for window in windows]

    def _logits(self, window, wanted):
        ids = window["input_word_ids"].tolist()
        # Each window has a level of its own, as it has with a real network.
        start, end = np.full((2, len(ids)), 3.0 * (len(ids) % 7))
        start[0] += 5
        end[0] += 5
        for at in np.flatnonzero(window["input_type_ids"]):
            if wanted and ids[at : at + len(wanted)] == wanted:
                start[at] += 10
                end[at + len(wanted) - 1] += 10
        return Logits(start, end, np.zeros(0))
