"""Finds Tesseract's data, without which scans are not read."""

import os
import sys
from pathlib import Path
from typing import NamedTuple

ADVICE = (
    "to read scans, install Tesseract's data (`apt install tesseract-ocr-eng`, "
    "`brew install tesseract`), or set TESSDATA_PREFIX to a folder that has eng.traineddata"
)
_USUAL_FOLDERS = (
    "usr/share/tesseract-ocr/*/tessdata",
    "usr/share/tesseract/tessdata",
    "usr/share/tessdata",
    "usr/local/share/tessdata",
    "opt/homebrew/share/tessdata",
    "Program Files/Tesseract-OCR/tessdata",
)
_MAX_LANGUAGES = 3  # Each slows OCR down, so if more are installed only English is used.
LANGUAGE_ADVICE = (
    "if it is in another language, install Tesseract's data for that (as in `apt install "
    f"tesseract-ocr-rus`), with at most {_MAX_LANGUAGES} languages in the folder"
)


class Tessdata(NamedTuple):
    folder: Path
    languages: str


def installed() -> Tessdata | None:
    """Lists only languages that are installed, since liteparse downloads any that is missing."""
    if named := os.environ.get("TESSDATA_PREFIX"):
        folders = [Path(named), Path(named, "tessdata")]
    else:
        root = Path(Path(sys.prefix).anchor)
        folders = [Path(sys.prefix, "share/tessdata")]
        folders += [folder for pattern in _USUAL_FOLDERS for folder in sorted(root.glob(pattern))]
    for folder in folders:
        found = {path.stem for path in folder.glob("*.traineddata") if path.is_file()}
        if languages := sorted(
            found - {"osd", "equ", "snum"}, key=lambda name: (name != "eng", name)
        ):
            return Tessdata(
                folder, "+".join(languages[: 1 if len(languages) > _MAX_LANGUAGES else None])
            )
    return None
