"""The one way from questions to answers: documents, retrieve, read, decide."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from cat_bert.answers import Answer
from cat_bert.config import MAX_HISTORY_TURNS
from cat_bert.core.decoding.candidates import Candidates
from cat_bert.core.dialogue import Exchange, Query
from cat_bert.core.features.featurizer import TurnWindows
from cat_bert.core.inference.batching import WINDOWS_AT_ONCE, Reading
from cat_bert.core.inference.predictor import Predictor
from cat_bert.core.progress import progress_bar
from cat_bert.core.tokenizers.base import Tokens
from cat_bert.core.validation import check_question
from cat_bert.errors import InputError
from cat_bert.reader.answering.deciding.candidates import DecisionSettings, Finding
from cat_bert.reader.answering.deciding.decision import decide
from cat_bert.reader.collection import Documents
from cat_bert.reader.index.chunks import Hit, Part, passages_of
from cat_bert.reader.index.terms import is_english

_UNSURE = 0.5  # Under this score, an answer comes with the closest passages.
_CLOSEST = 3

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class DocumentQuery:
    documents: Documents
    question: str
    history: Sequence[Exchange] = ()


class Pipeline:
    """Retrieves at once. `advance` then reads, and after the last window decides."""

    def __init__(
        self,
        predictor: Predictor,
        queries: Sequence[DocumentQuery],
        top_k: int,
        known: Mapping[str, Tokens] = {},
    ) -> None:
        """`known` has passages that are already tokenised, such as the last turn's `tokens`."""
        if not 1 <= top_k <= (most := predictor.spec.n_best_size):
            raise InputError(f"top_k must be from 1 to {most}, not {top_k}")
        self._predictor, self._queries, self._top_k = predictor, queries, top_k
        self._known = known
        self.tokens: dict[str, Tokens] = {}
        self._shortlists = [self._shortlist(query) for query in queries]
        read = [(hit, turn) for shortlist in self._shortlists for hit, turn in shortlist if turn]
        turns, text_starts = [turn for _, turn in read], [hit.part.text_start for hit, _ in read]
        self._reading = Reading(predictor, turns, text_starts)
        self._found: list[Candidates] = []

    @property
    def windows_left(self) -> int:
        return self._reading.windows_left

    @property
    def findings(self) -> list[list[Finding]]:
        """For each query, once every window is read."""
        found = iter(self._found)
        return [
            [Finding(hit, next(found) if turn else None) for hit, turn in shortlist]
            for shortlist in self._shortlists
        ]

    def advance(self, count: int) -> list[list[Answer]] | None:
        """Reads up to `count` more windows. After the last, gives each query's answers."""
        if self.windows_left:
            self._found += self._reading.advance(count)
        if self.windows_left:
            return None
        return list(map(self._answers, self._queries, self.findings))

    def _answers(self, query: DocumentQuery, findings: Sequence[Finding]) -> list[Answer]:
        best, *others = decide(query.question, findings, DecisionSettings.of(self._predictor))[
            : self._top_k
        ]
        if best.kind == "none" or best.score < _UNSURE:
            hits = [hit for hit, _ in findings]
            if not hits[0].signals:
                hits = query.documents.ranked(query.question, _history(query))[:_CLOSEST]
            related = (
                passage for passage in passages_of(hits) if passage.text.strip() != best.text
            )
            best = replace(best, related=tuple(related))
        return [best, *others]

    def _shortlist(self, query: DocumentQuery) -> list[tuple[Hit, TurnWindows | None]]:
        """The parts to read, each as a passage of its own. One that cannot be has no windows."""
        documents = query.documents
        check_question(query.question)
        history = _history(query)
        said = [documents.text(e.document or "")[e.start : e.end] if e.end else "" for e in history]
        hits = documents.parts_to_read(query.question, history)
        shortlist = [(hit, self._windows(hit.part, query.question, history, said)) for hit in hits]
        if not (documents.is_searched or shortlist[0][1]):
            return [(hit, None) for hit in documents.ranked(query.question, history)[:_CLOSEST]]
        return shortlist

    def _windows(
        self, part: Part, question: str, history: Sequence[Exchange], said: Sequence[str]
    ) -> TurnWindows | None:
        featurizer, passage = self._predictor.featurizer, part.passage
        if self._predictor.reads_only_english and not is_english(part.text):
            return None
        if passage in self._known:
            self.tokens[passage] = self._known[passage]
        elif passage not in self.tokens:
            self.tokens |= featurizer.tokenizer.tokenize([passage])
        query = Query(passage, question, [part.seeing(exchange) for exchange in history])
        try:
            return featurizer.windows(query, self.tokens, said).check()
        except InputError:  # The question is too long, or the vocabulary lacks a script.
            return None


def _history(query: DocumentQuery) -> list[Exchange]:
    return [query.documents.checked(exchange) for exchange in query.history][-MAX_HISTORY_TURNS:]


def run(pipeline: Pipeline) -> list[list[Answer]]:
    answers = None
    with progress_bar(logger, "Reading", pipeline.windows_left, "window", leave=False) as bar:
        while answers is None:
            answers = pipeline.advance(WINDOWS_AT_ONCE)
            bar.update(WINDOWS_AT_ONCE)
    return answers
