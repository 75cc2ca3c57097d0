"""Files in each format, and a stand-in for a model that answers by matching words."""

import io

import docx
import numpy as np

from cat_bert.runtimes.base import Logits

LEASE = [
    ["The flat is on the third floor."],
    ["The rent is due on the first day."],
    ["The tenant may end the lease with two months of written notice."],
]


def pdf(pages, trailer=""):
    """Each page is a list of lines. Character 1 is the fi ligature."""
    font = "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding<</Differences[1/fi]>>>>"
    kids = " ".join(f"{4 + 2 * number} 0 R" for number in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    objects.append(font)
    for lines in pages:
        drawn = "BT /F 10 Tf 50 750 Td 12 TL " + "".join(f"({line})' " for line in lines) + "ET"
        objects += [
            "<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<</Font<</F 3 0 R>>>>"
            f"/Contents {len(objects) + 2} 0 R>>",
            f"<</Length {len(drawn)}>>stream\n{drawn}\nendstream",
        ]
    body = "".join(f"{number} 0 obj\n{text}\nendobj\n" for number, text in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R{trailer}>>\n%%EOF".encode("latin-1")


def word(edit=lambda document: None):
    document, saved = docx.Document(), io.BytesIO()
    document.add_heading("Prices")
    document.add_paragraph("Entry is by ticket.")
    for cell, text in zip(document.add_table(1, 2).rows[0].cells, ("Adults", "12"), strict=True):
        cell.text = text
    edit(document)
    document.save(saved)
    return saved.getvalue()


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


class Pointer:
    """In place of a network: points at the text of `target`, in any window that holds it."""

    def __init__(self, tokenizer):
        self._tokenizer, self.target, self.windows = tokenizer, "", []

    def logits(self, windows):
        self.windows += windows
        wanted = self._tokenizer.tokenize([self.target])[self.target].ids.tolist()
        return [self._logits(window, wanted) for window in windows]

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
