from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cat_bert import Documents, Exchange, InputError, Query, Reader
from cat_bert.config import MAX_HISTORY_TURNS
from cat_bert.core.tokenizers.word_pieces import WordPieces
from cat_bert.reader.answering.pipeline import DocumentQuery, Pipeline
from tests import miniature
from tests.miniature import PASSAGE

QUESTIONS = ["Where was she born?", "When?", "Who did she marry?"]
ODD = [
    "😀",
    "cafe\u0301",
    "東京",
    "\u00a0",
    "[SEP]",
    "½",
    "\r\n",
    "\u200b",
    " ",
    "Word",
    "İ",
    "\ud83d",
]


@given(st.lists(st.sampled_from(ODD), max_size=150).map(lambda chunks: "".join(chunks) + "x"))
def test_answers_are_distinct_exact_slices_of_the_passage_as_given(reader, passage):
    answers = reader.conversation(passage).ask_top("Who?", 20)
    assert len({answer.text for answer in answers}) == len(answers)
    assert [a.score for a in answers] == sorted((a.score for a in answers), reverse=True)
    for answer in answers:
        if answer.kind == "span":
            assert passage[answer.start : answer.end] == answer.text != ""
            text, start, end, _ = astuple(answer.evidence)
            assert passage[start:end] == text and start <= answer.start < answer.end <= end
        else:
            assert (answer.kind, answer.text, answer.start, answer.end) == ("none", "", None, None)
            assert answer.evidence is None


def test_a_passage_with_nothing_to_read_has_no_answer(reader):
    assert reader.conversation("\u200b").ask("Who?").kind == "none"


def test_a_conversation_reads_its_history_and_can_undo_it(reader):
    conversation = reader.conversation(PASSAGE)
    answers = [conversation.ask(question) for question in QUESTIONS]
    history = conversation.history
    assert history == tuple(
        Exchange(q, a.start, a.end) for q, a in zip(QUESTIONS, answers, strict=True)
    )
    assert reader.conversation(PASSAGE, history[:2]).ask(QUESTIONS[2]) == answers[2]
    conversation.undo()
    assert conversation.ask(QUESTIONS[2]) == answers[2]
    conversation.reset()
    assert conversation.ask(QUESTIONS[2]) != answers[2]


def test_a_conversation_tokenises_its_passage_once(reader, monkeypatch):
    seen, tokenize = [], WordPieces.tokenize

    def spy(self, texts):
        seen.extend(texts := list(texts))
        return tokenize(self, texts)

    monkeypatch.setattr(WordPieces, "tokenize", spy)
    conversation = reader.conversation(PASSAGE)
    for question in QUESTIONS:
        conversation.ask(question)
    assert seen.count(PASSAGE) == 1


def test_only_the_turns_that_the_model_reads_are_tokenised(reader, monkeypatch):
    history = [Exchange(f"Why {n}?", n, n + 5) for n in range(100)]
    read, seen = history[-MAX_HISTORY_TURNS:], set()
    expected = reader.conversation(PASSAGE, read).ask("Who?")
    assert expected != reader.conversation(PASSAGE, read[1:]).ask("Who?")
    tokenizer = reader._predictor.featurizer.tokenizer
    tokenize = tokenizer.tokenize

    def spy(texts):
        seen.update(texts := list(texts))
        return tokenize(texts)

    monkeypatch.setattr(tokenizer, "tokenize", spy)
    assert reader.conversation(PASSAGE, history).ask("Who?") == expected
    assert reader.answer([Query(PASSAGE, "Who?", history)]) == [[expected]]
    assert {"Who?"} < seen <= {PASSAGE, "Who?", *(exchange.question for exchange in read)}


@pytest.mark.parametrize("passage", [PASSAGE, "\u200b"], ids=["many windows", "nothing to read"])
def test_reading_a_batch_at_a_time_gives_the_same_answers(reader, passage):
    query = Query(passage, "When?", [Exchange("Who?", 0, 1)])
    whole = DocumentQuery(Documents.of_passage(passage), query.question, query.history)
    reading = Pipeline(reader._predictor, [whole], top_k=3)
    *earlier, last = [reading.advance(2) for _ in range(0, reading.windows_left, 2)]
    assert last == reader.answer([query], top_k=3) and not any(earlier)


def test_answers_are_the_same_alone_together_and_from_many_threads(reader):
    queries = [
        Query(PASSAGE[: 40 * n], QUESTIONS[n % 3], [Exchange("Who?", 0, n)]) for n in range(1, 25)
    ]
    alone = [reader.answer([query], top_k=3)[0] for query in queries]
    assert reader.answer(queries, top_k=3) == alone
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda query: reader.answer([query], top_k=3)[0], queries)) == alone
    assert reader.answer([]) == []


def test_each_task_has_its_own_head_and_the_target_is_the_default(reader, export):
    def ask(model):
        return model.conversation(PASSAGE).ask("Who?")

    assert ask(Reader.load(export, "QuAC")) == ask(reader) != ask(Reader.load(export, "coqa"))
    with pytest.raises(InputError, match="heads only for quac, coqa"):
        Reader.load(export, "squad2")


def test_a_hugging_face_checkpoint_is_single_turn_and_its_threshold_can_be_moved(backbone):
    reader = Reader.load(backbone)
    conversation = reader.conversation(PASSAGE)
    assert not reader.uses_history
    assert conversation.ask_top("Who?", 20) == conversation.ask_top("Who?", 20)
    for threshold, kind in ((-100, "none"), (100, "span")):
        moved = Reader.load(backbone, null_score_diff_threshold=threshold)
        assert moved.conversation(PASSAGE).ask("Who?").kind == kind


def test_a_checkpoint_with_no_span_head_cannot_answer(tmp_path):
    with pytest.raises(InputError, match="no question-answering head"):
        Reader.load(miniature.write_checkpoint(tmp_path, miniature.tensors(span_head=False)))


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        (Query(" \n", "Who?"), "passage is empty"),
        (Query(b"text", "Who?"), "must be a string"),
        (Query("x" * 1_000_001, "Who?"), "limit is 1,000,000"),
        (Query("text", ""), "question is empty"),
        (Query("text", "Who?", [Exchange("Why?", 2, 5)]), "no span"),
        (Query("text", "Who?", [Exchange("Why?", 2)]), "no span"),
        (Query("text", "Who?", [("Why?", "text")]), "Exchange objects"),
        (Query("text", "Who?", [Exchange("Why?", yes_no="maybe")]), "yes_no must be"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_arguments_are_named(reader, query, cause):
    with pytest.raises(InputError, match=cause):
        reader.answer([query])
