"""Labelled questions with what the reader found for each, so that deciding can be tried again."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple
from unittest import mock

from cat_bert import Answer, Documents
from cat_bert.core.dialogue import Exchange
from cat_bert.core.inference.predictor import Predictor
from cat_bert.reader.answering import pipeline
from cat_bert.reader.answering.deciding.candidates import Candidate, DecisionSettings, ReadChunk
from cat_bert.reader.answering.deciding.decision import answer_of, rules_out
from cat_bert.reader.answering.pipeline import DocumentQuery, Pipeline, run
from cat_bert.reader.evaluation.document_evaluation import asked_of, verdict_on
from cat_bert.reader.evaluation.questions import Question
from cat_bert.reader.history import with_source
from data_prep.bundled import question_sets as sets


class Case(NamedTuple):
    group: str
    question: Question
    as_read: str  # The question, in the documents' spelling.
    read_chunks: list[ReadChunk]


@mock.patch.object(pipeline, "rules_out", lambda *_: False)
def _read_all(reading: Pipeline) -> Answer:
    return run(reading)[0][0]


def cases_of(
    predictor: Predictor, each: sets.QuestionSet, stride: int = 1, read_all: bool = True
) -> Iterator[Case]:
    """`read_all` has every chunk read, whether or not an earlier one ruled it out."""
    documents = Documents.load(each.folder)
    for turns in each.conversations[::stride]:
        history: list[Exchange] = []
        # To save time, a question that is alone in being scored keeps only two earlier turns.
        for question in turns if turns[0].is_scored else turns[-3:]:
            query = DocumentQuery(asked_of(documents, question), question.text, tuple(history))
            reading = Pipeline(predictor, [query], 1)
            answer = _read_all(reading) if read_all else run(reading)[0][0]
            history.append(
                with_source(predictor.featurizer.exchange(question.text, answer), answer)
            )
            if question.is_scored:
                yield Case(each.group, question, reading.questions[0], reading.read_chunks[0])


def as_answered(read_chunks: Sequence[ReadChunk], settings: DecisionSettings) -> list[ReadChunk]:
    """As answering has them: unread, if an earlier one rules them out."""
    chunks: list[ReadChunk] = []
    for read in read_chunks:
        is_out = any(each.n_best and rules_out(each, read.hit, settings) for each in chunks)
        chunks.append(ReadChunk(read.hit, None) if is_out else read)
    return chunks


def is_right(question: Question, candidate: Candidate) -> bool:
    return verdict_on(question, answer_of(candidate.chunk, candidate.quotation, 0)) == "right"
