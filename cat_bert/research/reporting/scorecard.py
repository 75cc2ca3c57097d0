"""Systems side by side on one file: each score with its interval, and paired differences."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from cat_bert.core.dialogue import Dialogue, Turn
from cat_bert.core.output.tables import ResultTable
from cat_bert.core.text import overlap
from cat_bert.research.reporting.baselines import score_baselines
from cat_bert.research.reporting.bootstrap import (
    MIN_PASSAGES,
    RESAMPLES,
    Estimate,
    Resampler,
    with_interval,
)
from cat_bert.research.scoring.predictions import QuestionScore, QuestionScores, by_key
from cat_bert.research.tasks import DatasetTask

_MAX_TURN = 10  # Later turns are few, so they are pooled with this one.
_OFFICIAL = {"f1": "F1", "exact": "EM", "em": "EM", "HEQ": "HEQ-Q", "DHEQ": "HEQ-D"}
_KINDS = {"answerable": "Answerable", "unanswerable": "Unanswerable", "yes": "Yes", "no": "No"}
_TURNS = {f"turn_{n}": f"{n}{'+' * (n == _MAX_TURN)}" for n in range(1, _MAX_TURN + 1)}


class System(NamedTuple):
    name: str
    question_scores: QuestionScores
    # None for a baseline.
    official: dict[str, Any] | None = None
    calibration_error: float | None = None
    seconds_a_question: float | None = None


class Scorecard:
    """Differences are from the first system. The question-blind baselines come last."""

    def __init__(
        self, task: DatasetTask, gold: Sequence[Dialogue], systems: Sequence[System]
    ) -> None:
        self._task, self._gold = task, gold
        baselines = score_baselines(task, gold)
        self._systems = [*systems, *(System(*baseline) for baseline in baselines.items())]
        split = [split_by_kind(gold, system.question_scores) for system in self._systems]
        counted = by_key(split[0])
        self.counts = {k: len(counted[k]) for k in _OFFICIAL | _KINDS | _TURNS if k in counted}
        resampler = Resampler(gold)
        self.scores = [
            {
                key: found
                for key in self.counts
                if (found := resampler.estimate([question_scores], key))
            }
            for question_scores in split
        ]
        self.differences = [
            {key: score.minus(self.scores[0][key]) for key, score in scores.items() if index}
            for index, scores in enumerate(self.scores)
        ]

    def as_json(self) -> dict[str, Any]:
        systems = [
            {name: value for name, value in system._asdict().items() if name != "question_scores"}
            | {"scores": _numbers(scores), "minus_first": _numbers(differences)}
            for system, scores, differences in zip(
                self._systems, self.scores, self.differences, strict=True
            )
        ]
        return {"task": self._task.name, "counts": self.counts, "systems": systems}

    def result_tables(self) -> list[ResultTable]:
        questions = sum(len(dialogue.turns) for dialogue in self._gold)
        passages = len({dialogue.passage for dialogue in self._gold})
        note = (
            f"{questions:,} questions on {passages:,} passages. Brackets hold 95% intervals, from "
            f"{RESAMPLES:,} resamples of the passages. A score from fewer than {MIN_PASSAGES} "
            "passages has none."
        )
        if not self._task.is_public:
            note += " A task of your own is scored by SQuAD 2.0's rule, whatever its layout."
        result_tables = [
            self._table(f"Scores on {self._task.name}", _OFFICIAL, self.scores, note),
            self._table(
                f"Paired differences from {self._systems[0].name}",
                _OFFICIAL | {"answerable": "Answerable F1"},
                self.differences,
                "A difference whose interval holds 0, or that has none, cannot be told from noise.",
                "+z.1f",
            ),
            self._table(
                "F1 by kind of answer",
                self._with_counts(_KINDS),
                self.scores,
                self._acts_note(),
            ),
        ]
        if "turn_2" in self.counts:
            columns = {key: name for key, name in _TURNS.items() if key in self.counts}
            rows = [
                [system.name, *(f"{scores[key].value:.1f}" for key in columns)]
                for system, scores in zip(self._systems, self.scores, strict=True)
            ]
            result_tables.append(
                ResultTable("F1 by turn", ["System", *self._with_counts(columns).values()], rows)
            )
        return [*result_tables, self._calibration_and_speed()]

    def _with_counts(self, columns: Mapping[str, str]) -> dict[str, str]:
        return {key: f"{name} ({self.counts.get(key, 0):,})" for key, name in columns.items()}

    def _acts_note(self) -> str:
        has_acts = self._task.name == "quac" and {"yes", "no"} & self.counts.keys()
        return "Yes and No are the accuracy of QuAC's yes/no act." if has_acts else ""

    def _table(
        self,
        title: str,
        columns: Mapping[str, str],
        estimates: Sequence[Mapping[str, Estimate]],
        note: str,
        format_spec: str = ".1f",
    ) -> ResultTable:
        keys = [key for key in columns if key in self.counts]
        rows = [
            [system.name, *(with_interval(found[key], format_spec) for key in keys)]
            for system, found in zip(self._systems, estimates, strict=True)
            if found
        ]
        return ResultTable(title, ["System", *(columns[key] for key in keys)], rows, note)

    def _calibration_and_speed(self) -> ResultTable:
        rows = [
            [name, "" if error is None else f"{error:.3f}", f"{seconds:.3f}"]
            for name, _, _, error, seconds in self._systems
            if seconds is not None
        ]
        header = ["System", "Calibration error", "Seconds a question"]
        note = "The error is the mean gap between an answer's score and how often it is right."
        return ResultTable("Confidence and speed", header, rows, note)


def split_by_kind(gold: Sequence[Dialogue], question_scores: QuestionScores) -> QuestionScores:
    """Adds each question's F1 under a key for its turn number and one for its answer type."""
    return [
        [
            scored._replace(scores=scored.scores | _groups(turn, number, scored))
            for number, (turn, scored) in enumerate(zip(dialogue.turns, by_turn, strict=True), 1)
        ]
        for dialogue, by_turn in zip(gold, question_scores, strict=True)
    ]


def _groups(turn: Turn, number: int, scored: QuestionScore) -> dict[str, float]:
    if (f1 := scored.scores.get("f1")) is None:  # QuAC leaves out what people disagree on.
        return {}
    kind = "unanswerable" if scored.unanswerable else "answerable"
    groups = {kind: f1, f"turn_{min(number, _MAX_TURN)}": f1}
    reference = overlap.words(turn.references[0]) if turn.references else []
    if "yes/no" in scored.scores:
        if turn.yesno in ("y", "n"):
            groups["yes" if turn.yesno == "y" else "no"] = scored.scores["yes/no"]
    elif reference in (["yes"], ["no"]):
        groups[reference[0]] = f1
    return groups


def _numbers(estimates: Mapping[str, Estimate]) -> dict[str, Any]:
    return {key: {"value": e.value, "interval": e.interval} for key, e in estimates.items()}
