"""SQuAD 2.0's metric, which also scores users' own tasks. Predictions are `{id: text}`."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cat_bert import files
from cat_bert.dialogue import Dialogue, NoSpan
from cat_bert.errors import InputError
from cat_bert.scoring import overlap
from cat_bert.scoring.predictions import Answers, check_coverage


def render(dialogues: Sequence[Dialogue], answers: Answers) -> str:
    texts = {
        turn.id: answer.text
        for dialogue, replies in zip(dialogues, answers, strict=True)
        for turn, answer in zip(dialogue.turns, replies, strict=True)
    }
    return json.dumps(texts, indent=1) + "\n"


def score(dialogues: Sequence[Dialogue], path: Path) -> dict[str, Any]:
    (_, predictions), *rest = files.read_json_values(path)
    match predictions:
        case dict() if not rest and all(isinstance(text, str) for text in predictions.values()):
            pass
        case _:
            raise InputError(f"{path}: expected SQuAD predictions, one object of id to answer text")
    turns = [turn for dialogue in dialogues for turn in dialogue.turns]
    check_coverage(path, [turn.id for turn in turns], predictions)

    groups: dict[str, list[tuple[float, float]]] = {"": [], "HasAns_": [], "NoAns_": []}
    for turn in turns:
        references = [text for text in turn.references if overlap.words(text)] or [""]
        result = (0.0, 0.0)
        if (prediction := predictions.get(turn.id)) is not None:
            result = (
                max(overlap.exact(prediction, reference) for reference in references),
                max(overlap.f1(prediction, reference) for reference in references),
            )
        groups[""].append(result)
        groups["NoAns_" if turn.label is NoSpan.UNANSWERABLE else "HasAns_"].append(result)

    scores: dict[str, Any] = {}
    for prefix, results in groups.items():
        if results:
            scores[f"{prefix}exact"] = 100 * overlap.mean([exact for exact, _ in results])
            scores[f"{prefix}f1"] = 100 * overlap.mean([f1 for _, f1 in results])
            scores[f"{prefix}total"] = len(results)
    return scores
