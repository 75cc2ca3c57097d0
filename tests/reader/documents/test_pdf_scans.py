"""Scans that are turned, or in a script that OCR has no data for."""

import base64
import io

import numpy as np
import pypdfium2
import pytest
from PIL import Image, ImageDraw, ImageFont

from cat_bert.apps.server import pdf_pages
from cat_bert.reader.documents import tessdata
from cat_bert.reader.documents.drafts import Job
from tests.reader.documents import samples
from tests.reader.documents.samples import column

NOTICE = ["The water will be turned off on 17 September,", "so please fill a kettle beforehand."]
FOREIGN = {
    "Cyrillic": "Уважаемые жители нашего дома!\nС 3 по 9 марта лифт работать не будет.\n"
    "Стоимость ремонта составит 4500 рублей.",
    "Greek": "Ανακοίνωση προς τους ενοίκους\nΤο νερό θα διακοπεί στις 17 Σεπτεμβρίου.\n"
    "Παρακαλούμε να κλείσετε τις βρύσες σας.",
}


@pytest.fixture
def english_ocr(monkeypatch, tmp_path):
    monkeypatch.delenv("TESSDATA_PREFIX")
    if not (found := tessdata.installed()) or "eng" not in found.languages:
        pytest.skip("Tesseract's English data is not installed")
    (tmp_path / "eng.traineddata").symlink_to(found.folder / "eng.traineddata")
    monkeypatch.setenv("TESSDATA_PREFIX", str(tmp_path))


def scan(picture, rotation=0):
    """`rotation` is the page's own, which a viewer applies."""
    picture.save(saved := io.BytesIO(), "PDF", resolution=216)
    pdf = pypdfium2.PdfDocument(saved.getvalue())
    pdf[0].set_rotation(rotation)
    pdf[0].set_cropbox(9, 5, *pdf[0].get_mediabox()[2:])
    pdf.save(saved := io.BytesIO())
    return saved.getvalue()


def typed(text):
    try:
        font = ImageFont.truetype("DejaVuSans.ttf", 32)
    except OSError:
        pytest.skip("The DejaVu fonts are not installed")
    picture = Image.new("L", (1100, 200 + 50 * text.count("\n")), 255)
    ImageDraw.Draw(picture).text((80, 60), text, font=font, spacing=18)
    return picture


def ink_outside_word_boxes(data):
    """As a share of the ink in the page's picture."""
    page = pdf_pages.draw(1, "a.pdf", Job(data, 10**8))
    picture = Image.open(io.BytesIO(base64.b64decode(page["image"].partition(",")[2])))
    ink = np.asarray(picture.convert("L")) < 128
    total = ink.sum()
    for _, x0, y0, x1, y1 in page["words"]:
        ink[y0 : y1 + 1, x0 : x1 + 1] = False
    return ink.sum() / total


@pytest.mark.parametrize(("degrees", "rotation"), [(90, 0), (180, 0), (270, 0), (0, 90), (90, 90)])
def test_a_turned_scan_is_read_upright_and_its_boxes_lie_on_its_ink(english_ocr, degrees, rotation):
    page = pypdfium2.PdfDocument(samples.pdf([column(50, 50, NOTICE)]))[0]
    picture = page.render(3, crop=(0, 650, 280, 0)).to_pil()
    data = scan(picture.rotate(degrees, expand=True), rotation)
    document = samples.read("a.pdf", data)
    assert document.text == " ".join(NOTICE) and not document.warnings
    assert ink_outside_word_boxes(data) < 0.05


def test_the_boxes_of_sideways_text_lie_on_its_ink():
    content = column(50, 50, NOTICE * 2) + "0 1 -1 0 800 100 cm " + column(50, 200, NOTICE)
    assert ink_outside_word_boxes(samples.pdf([content])) < 0.05


@pytest.mark.parametrize("script", FOREIGN)
def test_a_scan_in_a_script_with_no_data_is_named_and_gives_no_gibberish(english_ocr, script):
    pdf = pypdfium2.PdfDocument(samples.pdf([["Typed."]]))
    pdf.import_pages(pypdfium2.PdfDocument(scan(typed(FOREIGN[script]))))
    pdf.save(saved := io.BytesIO())
    document = samples.read("a.pdf", saved.getvalue())
    [warning] = document.warnings
    assert document.text == "Typed."
    assert warning.startswith("page 2 not read: OCR could not") and "another language" in warning


def test_a_scan_with_a_passage_in_another_script_is_read_with_a_warning(english_ocr):
    text = "\n".join([*NOTICE * 4, *FOREIGN.values()])
    document = samples.read("a.pdf", scan(typed(text)))
    assert "17 September" in document.text
    assert [warning[:21] for warning in document.warnings] == ["page 1 may be misread"]
