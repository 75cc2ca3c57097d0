"""Section 4.6: error analysis, with a sample of wrong answers and counts by error type."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cat_bert.core.dialogue import Dialogue, NoSpan, Span, Turn
from cat_bert.core.output.tables import ResultTable
from cat_bert.core.text.overlap import MIN_CORRECT_F1
from cat_bert.research.datasets import answer_alignment
from cat_bert.research.scoring import quac
from cat_bert.research.scoring.predictions import QuestionScore, QuestionScores

SAMPLE_SIZE = 50
KINDS = ("Wrongly abstained", "Wrongly answered", "Partial overlap", "Wrong place")


class WrongAnswer(NamedTuple):
    kind: str
    dialogue: Dialogue
    turns_before: int
    scored: QuestionScore

    @property
    def turn(self) -> Turn:
        return self.dialogue.turns[self.turns_before]

    @property
    def history(self) -> list[tuple[str, str]]:
        """The earlier questions, with their gold answers."""
        passage, earlier = self.dialogue.passage, self.dialogue.turns[: self.turns_before]
        return [(turn.question, _gold_text(passage, turn)) for turn in earlier]

    @property
    def marked_passage(self) -> list[tuple[str, str]]:
        """The passage in segments, each labelled "gold", "given", both or neither."""
        passage, label = self.dialogue.passage, self.turn.evidence or self.turn.label
        spans = {"gold": label} if isinstance(label, Span) else {}
        # The official formats keep no offsets, so take the occurrence nearest to the gold answer.
        if found := _occurrences(passage, self.scored.answer or ""):
            near = spans["gold"].start if spans else 0
            spans["given"] = min(found, key=lambda span: abs(span.start - near))
        boundaries = sorted({0, len(passage), *(at for span in spans.values() for at in span)})
        return [
            (passage[a:b], " ".join(n for n, s in spans.items() if s.start <= a and b <= s.end))
            for a, b in zip(boundaries, boundaries[1:], strict=False)
        ]


def _gold_text(passage: str, turn: Turn) -> str:
    if isinstance(turn.label, Span):
        return passage[turn.label.start : turn.label.end]
    return turn.label.value if turn.label in (NoSpan.YES, NoSpan.NO) else ""


def wrong_answers(
    dialogues: Sequence[Dialogue], question_scores: QuestionScores
) -> Iterator[WrongAnswer]:
    for dialogue, dialogue_scores in zip(dialogues, question_scores, strict=True):
        for index, (turn, scored) in enumerate(zip(dialogue.turns, dialogue_scores, strict=True)):
            # Questions that the official F1 leaves out are left out here too.
            if scored.scores.get("f1", 1.0) < MIN_CORRECT_F1:
                yield WrongAnswer(_kind(dialogue.passage, turn, scored), dialogue, index, scored)


def _kind(passage: str, turn: Turn, scored: QuestionScore) -> str:
    if not scored.answer:
        return KINDS[0]
    if scored.unanswerable:
        return KINDS[1]
    gold = [turn.label] if isinstance(turn.label, Span) else []
    gold += [
        p for text in turn.references if text != quac.NO_ANSWER for p in _occurrences(passage, text)
    ]
    given = _occurrences(passage, scored.answer)
    overlaps = any(a.start < b.end and b.start < a.end for a in given for b in gold)
    return KINDS[2] if overlaps else KINDS[3]


def _occurrences(passage: str, text: str) -> list[Span]:
    """Where `text` occurs. A yes or a no has no span, even in a passage that has the word."""
    return (
        []
        if answer_alignment.YES_OR_NO.fullmatch(text)
        else answer_alignment.occurrences(passage, text)
    )


def section(
    name: str, dialogues: Sequence[Dialogue], question_scores: QuestionScores, seed: int
) -> tuple[ResultTable, list[WrongAnswer]]:
    """The counts by kind, and the sample to show."""
    wrong = list(wrong_answers(dialogues, question_scores))
    sampled = sample(wrong, seed)
    return counts(f"Wrong answers of {name}", wrong, sampled), sampled


def sample(wrong: Sequence[WrongAnswer], seed: int) -> list[WrongAnswer]:
    return random.Random(seed).sample(wrong, min(SAMPLE_SIZE, len(wrong)))


def counts(title: str, wrong: Sequence[WrongAnswer], sampled: Sequence[WrongAnswer]) -> ResultTable:
    overall, in_sample = (Counter(answer.kind for answer in group) for group in (wrong, sampled))
    rows = [[kind, f"{overall[kind]:,}", str(in_sample[kind])] for kind in KINDS]
    note = (
        f"An answer is wrong if its F1 is below {100 * MIN_CORRECT_F1:.0f}. It overlaps in part if "
        "it touches a reference's place in the passage. The paper's two kinds, logical errors and "
        "indirect descriptions, take a reader to tell."
    )
    return ResultTable(
        title, ["Kind", f"Of all {len(wrong):,}", f"Of the {len(sampled)} drawn"], rows, note
    )
