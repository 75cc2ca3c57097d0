"""The one way from questions to answers: documents, retrieve, read, decide."""

import itertools
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from cat_bert.answering.predictor import Predictor
from cat_bert.answering.reading import WINDOWS_AT_ONCE, Reading
from cat_bert.config import MAX_HISTORY_TURNS
from cat_bert.deciding.candidates import Candidates
from cat_bert.deciding.merging import decide
from cat_bert.dialogue import Answer, Exchange, Query, check_question
from cat_bert.errors import InputError
from cat_bert.features.featurizer import TurnWindows
from cat_bert.progress import progress_bar
from cat_bert.retrieval.collection import Documents
from cat_bert.retrieval.parts import Hit
from cat_bert.tokenizers.base import Tokens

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
        turns = [turn for shortlist in self._shortlists for _, turn in shortlist]
        self._reading = Reading(predictor, turns)
        self._found: list[Candidates] = []

    @property
    def windows_left(self) -> int:
        return self._reading.windows_left

    def advance(self, count: int) -> list[list[Answer]] | None:
        """Reads up to `count` more windows. After the last, gives each query's answers."""
        self._found += self._reading.advance(count)
        if self.windows_left:
            return None
        found, calibration = iter(self._found), self._predictor.calibration
        return [
            decide(
                [hit for hit, _ in shortlist],
                list(itertools.islice(found, len(shortlist))),
                calibration,
                query.documents.is_searched,
            )[: self._top_k]
            for query, shortlist in zip(self._queries, self._shortlists, strict=True)
        ]

    def _shortlist(self, query: DocumentQuery) -> list[tuple[Hit, TurnWindows]]:
        """The parts to read, each as a passage of its own."""
        documents, featurizer = query.documents, self._predictor.featurizer
        check_question(query.question)
        history = [documents.checked(exchange) for exchange in query.history][-MAX_HISTORY_TURNS:]
        said = [documents.text(e.document or "")[e.start : e.end] if e.end else "" for e in history]
        shortlist, refusals = [], []
        for hit in documents.parts_to_read(query.question, history):
            passage, moved = hit.part.passage, [hit.part.seeing(each) for each in history]
            if passage in self._known:
                self.tokens[passage] = self._known[passage]
            elif passage not in self.tokens:
                self.tokens |= featurizer.tokenizer.tokenize([passage])
            try:
                turn = featurizer.windows(Query(passage, query.question, moved), self.tokens, said)
                shortlist.append((hit, turn.check()))
            except InputError as error:  # One part in another script should not stop the rest.
                refusals.append(error)
        if not shortlist:
            raise refusals[0]
        return shortlist


def run(pipeline: Pipeline) -> list[list[Answer]]:
    answers = None
    with progress_bar(logger, "Reading", pipeline.windows_left, "window", leave=False) as bar:
        while answers is None:
            answers = pipeline.advance(WINDOWS_AT_ONCE)
            bar.update(WINDOWS_AT_ONCE)
    return answers
