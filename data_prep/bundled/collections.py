"""Real handbooks, policies, recipes and manuals, with the questions in `data` about them.

The labels list every place that answers, by file, offset and hash, and hold none of the text.
"""

import logging
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from cat_bert.core.dialogue import Span
from cat_bert.core.text.sentences import sentences_around
from cat_bert.reader.collection import Documents
from cat_bert.reader.documents.document import Document
from cat_bert.research.held_out import stable_hash
from data_prep.bundled.public import rows_of

DATA = Path(__file__).parent / "data"
_FITTING_STRIDE = 6  # Every nth conversation of a collection for training is not trained on.
_MAX_SHIFT = 2_000  # Characters by which a newer parser may have moved a place.

logger = logging.getLogger(__name__)


def _under(*folders: str) -> Callable[[str], bool]:
    return lambda name: name.startswith(tuple(f"pages/{folder}/" for folder in folders))


def _is_a_training_recipe(name: str) -> bool:
    return stable_hash(name) % 5 > 0


# For each: the file of `name` and `text` that it comes from, and which of those it has.
_EVERYDAY: dict[str, tuple[str, Callable[[str], bool]]] = {
    "tts_employment": (
        "tts_handbook",
        _under(
            *("travel-and-leave", "getting-started", "hiring-staying-or-changing-jobs"),
            *("performance-management", "supervisor-resources"),
        ),
    ),
    "tts_resources": (
        "tts_handbook",
        _under("general-information-and-resources", "tools", "training-and-development"),
    ),
    "tts_teams": (
        "tts_handbook",
        _under(
            *("18f", "about-us", "launching-software", "updating-the-handbook"),
            *("office-of-operations", "office-of-acquisition", "office-of-solutions"),
        ),
    ),
    "github": ("github_policies", bool),
    "clef": ("clef_handbook", bool),
    "recipes": ("recipes", _is_a_training_recipe),
    "other_recipes": ("recipes", lambda name: not _is_a_training_recipe(name)),
    "civicactions": ("civicactions_guidebook", bool),
    "automattic": ("automattic_policies", bool),
}
# For each: its folder under usr/share, and the glob of its pages there.
_LANGUAGES = {
    "debian": ("debian-reference", "*.en.*"),
    "faq_de": ("doc/debian/FAQ/de", "*.de.html"),
    "reference_fr": ("debian-reference", "*.fr.html"),
    "reference_es": ("debian-reference", "*.es.html"),
}
FOR_TRAINING = ("tts_employment", "tts_resources", "github", "clef", "recipes")
WITH_JUDGED_CHUNKS = ("tts_employment", "tts_resources", "tts_teams", "github")  # In `best_six`.
FOR_REPORTING = ("civicactions", "automattic", "other_recipes")


class Place(NamedTuple):
    document: Document
    span: Span  # What a person must read.
    key: Span  # The sentence in it without which a reply is of no use.
    answer: Span | str | None  # A few words that answer, or "yes" or "no".


class LabelledTurn(NamedTuple):
    question: str
    places: list[Place]  # Best first. Empty if nothing answers.
    in_english: str = ""  # The translation of a conversation's first question, if it needs one.


def gather(name: str, everyday_dir: Path, manuals_root: Path, work_dir: Path) -> Path:
    """Writes a collection's files into a folder of its own, unless they are there."""
    if (folder := work_dir / name).exists():
        return folder
    if name in _LANGUAGES:
        place, glob = _LANGUAGES[name]
        pages = (manuals_root / "usr/share" / place).glob(glob)
        files = {page.name: page.read_bytes() for page in pages}
    else:
        source, has = _EVERYDAY[name]
        rows = rows_of(everyday_dir / f"{source}.jsonl")
        files = {row["name"]: row["text"].encode() for row in rows if has(row["name"])}
    for file, content in files.items():
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        (folder / file).write_bytes(content)
    return folder


def conversations_in(folder: Path, documents: Documents) -> Iterator[list[LabelledTurn]]:
    """Of a folder that `gather` wrote. One ends before a turn whose text has changed."""
    kind = "languages" if folder.name in _LANGUAGES else "everyday"
    for row in rows_of(DATA / kind / f"{folder.name}.jsonl"):
        turns = []
        for turn in row["turns"]:
            places = [
                place_of(documents.document(str(folder / label["file"])), label)
                for label in turn["places"]
            ]
            if None in places:
                logger.warning("%s: the text that answers %r has changed", folder, turn["question"])
                break
            found = list(filter(None, places))
            turns.append(LabelledTurn(turn["question"], found, turn.get("in_english", "")))
        if turns:
            yield turns


def is_for_fitting(conversation: list[LabelledTurn]) -> bool:
    return stable_hash(conversation[0].question) % _FITTING_STRIDE == 0


def place_of(document: Document, label: dict[str, Any]) -> Place | None:
    if (shift := shift_of(document.text, label["start"], label["end"], label["hash"])) is None:
        return None

    def moved(start: int, end: int) -> Span:
        return Span(start + shift, end + shift)

    span, answer = moved(label["start"], label["end"]), label.get("answer")
    key = moved(*label["key"]) if "key" in label else span
    span = sentences_around(document.text, span)  # A label may end with a hard-wrapped line.
    return Place(document, span, key, moved(*answer) if isinstance(answer, list) else answer)


def shift_of(text: str, start: int, end: int, text_hash: int) -> int | None:
    """How far the labelled text has moved, or None if it is gone."""
    shifts = sorted(range(-min(start, _MAX_SHIFT), _MAX_SHIFT), key=abs)
    return next(
        (by for by in shifts if stable_hash(text[start + by : end + by]) == text_hash), None
    )
