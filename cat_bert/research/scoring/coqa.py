"""CoQA's metric. Predictions are a list of `{id, turn_id, answer}`."""

import json
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cat_bert.core import files
from cat_bert.core.dialogue import Dialogue, NoSpan, Turn
from cat_bert.core.text import overlap
from cat_bert.errors import InputError
from cat_bert.research.scoring.predictions import (
    Predictions,
    QuestionScore,
    QuestionScores,
    check_coverage,
)

_IN_DOMAIN = {
    "mctest": "children_stories",
    "gutenberg": "literature",
    "race": "mid-high_school",
    "cnn": "news",
    "wikipedia": "wikipedia",
}
_OUT_OF_DOMAIN = {"reddit": "reddit", "science": "science"}

logger = logging.getLogger(__name__)


def render(dialogues: Sequence[Dialogue], answers: Predictions) -> str:
    rows = [
        {"id": dialogue.id, "turn_id": int(turn.id), "answer": answer.text or "unknown"}
        for dialogue, replies in zip(dialogues, answers, strict=True)
        for turn, answer in zip(dialogue.turns, replies, strict=True)
    ]
    return json.dumps(rows, indent=1) + "\n"


def score_questions(dialogues: Sequence[Dialogue], path: Path) -> QuestionScores:
    predictions = _read(path)
    check_coverage(path, [(d.id, turn.id) for d in dialogues for turn in d.turns], predictions)
    return [
        [_score_turn(turn, predictions.get((d.id, turn.id))) for turn in d.turns] for d in dialogues
    ]


def _score_turn(turn: Turn, text: str | None) -> QuestionScore:
    references = turn.references
    if text == "unknown" and turn.label is NoSpan.UNANSWERABLE:  # Some files leave the text empty.
        references = tuple(reference.strip() or text for reference in references)
    scores = {
        key: 0.0 if text is None else overlap.leave_one_out(metric, text, references)
        for key, metric in (("em", overlap.exact), ("f1", overlap.f1))
    }
    return QuestionScore(
        "" if text == "unknown" else text, scores, turn.label is NoSpan.UNANSWERABLE
    )


def score(dialogues: Sequence[Dialogue], path: Path) -> dict[str, Any]:
    domains = _IN_DOMAIN | _OUT_OF_DOMAIN
    groups: dict[str, list[QuestionScore]] = {
        name: [] for name in (*domains.values(), "in_domain", "out_domain", "overall")
    }
    for dialogue, question_scores in zip(dialogues, score_questions(dialogues, path), strict=True):
        # A source that the official scorer does not know is out of domain.
        names = ["overall", "in_domain" if dialogue.source in _IN_DOMAIN else "out_domain"]
        if dialogue.source in domains:
            names.append(domains[dialogue.source])
        for name in names:
            groups[name] += question_scores
    return {
        name: {
            "em": round(overlap.mean([turn.scores["em"] for turn in turns]) * 100, 1),
            "f1": round(overlap.mean([turn.scores["f1"] for turn in turns]) * 100, 1),
            "turns": len(turns),
        }
        for name, turns in groups.items()
    }


def warn_of_one_reference(path: Path, dialogues: Sequence[Dialogue]) -> None:
    if all(len(turn.references) == 1 for dialogue in dialogues for turn in dialogue.turns):
        logger.warning(
            "%s has one reference for each question, as Hugging Face's CoQA export has. The "
            "official dev file has four, and the same answers score about 8 F1 higher on it; "
            "`cat-bert download` fetches it.",
            path,
        )


def _read(path: Path) -> dict[tuple[str, str], str]:
    predictions = {}
    for _, rows in files.read_json_values(path):
        for row in rows if isinstance(rows, list) else [rows]:
            match row:
                case {
                    "id": str() | int() as id,
                    "turn_id": str() | int() as turn,
                    "answer": str(text),
                }:
                    predictions[str(id), str(turn)] = text
                case _:
                    raise InputError(
                        f"{path}: expected CoQA predictions, a list of {{id, turn_id, answer}}"
                    )
    return predictions
