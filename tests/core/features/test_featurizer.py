from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cat_bert.config import FeatureConfig
from cat_bert.core.dialogue import Dialogue, Exchange, NoSpan, Query, Span, Turn
from cat_bert.core.features.featurizer import Featurizer
from cat_bert.core.tasks import get_task
from cat_bert.core.tokenizers.word_pieces import WordPieces
from cat_bert.errors import InputError
from cat_bert.research.records.examples import ExampleBuilder
from tests.miniature import vocabulary

VOCABULARY = vocabulary()
WORDS = ["the", "Otters", "café", "cafe\u0301", "東京", "😀", "[SEP]", "1½", "ﬁn", "a-b", "\ud83d"]
words = st.lists(st.sampled_from(WORDS), min_size=1, max_size=90)
configs = st.builds(
    FeatureConfig,
    max_seq_length=st.integers(32, 96),
    doc_stride=st.integers(1, 128),
    no_answer=st.sampled_from(["passage_end", "every_window", "cls"]),
)


@pytest.fixture(scope="module")
def tokenizer():
    return WordPieces(VOCABULARY, lower_case=True)


def windows_of(tokenizer, config, passage, question="who", history=(), training=False):
    query = Query(passage, question, history)
    return Featurizer(tokenizer, config, get_task("quac"), training).windows(query)


def prefix_of(windows):
    return decode(windows[0].inputs["input_word_ids"][: windows[0].offset])


def decode(ids):
    return " ".join(VOCABULARY[i] for i in ids)


def test_the_input_is_equation_2_with_history_ids_by_turn_distance(tokenizer):
    history = [Exchange("a", 0, 5), Exchange("b"), Exchange("c d", 4, 7)]
    [window] = windows_of(tokenizer, FeatureConfig(), "w x y z .", "e", history)
    ids, types, history_ids = window.inputs.values()
    assert decode(ids) == "[CLS] e [SEP] c d [SEP] b [SEP] w x y z . cannot ##answer [SEP]"
    assert types.tolist() == [0] * 8 + [1] * 8
    assert history_ids.tolist() == [0] * 8 + [3, 3, 1, 1, 0, 2, 2, 0]
    assert window.no_answer == (13, 14)


def test_only_the_last_eleven_answers_are_marked(tokenizer):
    history = [Exchange("a", 2 * n, 2 * n + 1) for n in range(12)]
    [window] = windows_of(tokenizer, FeatureConfig(), "x " * 12, history=history)
    assert window.inputs["history_answer_ids"][window.offset :][:12].tolist() == [
        0,
        *range(11, 0, -1),
    ]


@pytest.mark.parametrize(
    ("history", "expected"),
    [
        ([], [36, 37, 37, 38, 38, 38, 38, 39, 39]),
        ([Span(8, 9)], [26, 25, 25, 24, 1, 12, 13, 13, 14]),
        # From the newest answer that was a span.
        ([Span(14, 15), Span(4, 7), ()], [25, 24, 2, 2, 12, 13, 13, 3, 14]),
    ],
)
def test_words_in_no_answer_get_the_bucket_of_their_distance(tokenizer, history, expected):
    config = FeatureConfig(history_distances=True)
    [window] = windows_of(tokenizer, config, "x " * 9, history=[Exchange("a", *x) for x in history])
    history_ids = window.inputs["history_answer_ids"]
    assert history_ids[window.offset :][:9].tolist() == expected
    assert not history_ids[: window.offset].any()


def test_distances_reach_into_windows_without_the_answer(tokenizer):
    config = FeatureConfig(128, no_answer="every_window", history_distances=True)
    *_, last = windows_of(tokenizer, config, "x " * 700, history=[Exchange("a", 0, 1)])
    assert set(last.inputs["history_answer_ids"][last.offset : last.no_answer[0]]) == {23}
    *_, last = windows_of(tokenizer, config, "x " * 700)
    assert last.inputs["history_answer_ids"].max() == config.history_id_count - 1


def test_questions_are_cut_oldest_first(tokenizer):
    history = [Exchange("a a a"), Exchange("b b b")]
    [window] = windows_of(tokenizer, FeatureConfig(max_query_length=5), "x", "c c c", history)
    assert decode(window.inputs["input_word_ids"][: window.offset]) == "[CLS] c c c [SEP] b b [SEP]"


@pytest.mark.parametrize("answers_as_text", [False, True])
def test_a_long_question_is_kept_whole_in_place_of_the_history(tokenizer, answers_as_text):
    config = FeatureConfig(64, max_query_length=8, answers_as_text=answers_as_text)
    windows = windows_of(tokenizer, config, "x", "a " * 31 + "z", [Exchange("b")]).check()
    assert prefix_of(windows) == f"[CLS] {'a ' * 31}z [SEP]"
    with pytest.raises(InputError, match="the question is 33 tokens long.* at most 32"):
        windows_of(tokenizer, config, "x", "a " * 33).check()


def test_training_cuts_a_long_question_and_counts_it(tokenizer):
    config = FeatureConfig(64, max_query_length=3, history_questions=0)
    builder = ExampleBuilder(Featurizer(tokenizer, config, get_task("quac"), training=True))
    turns = tuple(Turn("t", question, Span(0, 1)) for question in ("a b c", "a b c d " * 20))
    [[whole, cut]] = builder.examples([Dialogue("d", "x", turns)])
    assert cut["input_word_ids"].tolist() == whole["input_word_ids"].tolist()
    assert builder.questions_cut == 1


def test_answers_as_text_stand_in_order_before_the_question_and_are_cut_oldest_first(tokenizer):
    config = FeatureConfig(history_questions=3, answers_as_text=True)
    history = [Exchange("z"), Exchange("a", 0, 3), Exchange("b"), Exchange("c", 4, 5, "no")]
    whole = windows_of(tokenizer, config, "w x y", "d", history)
    assert prefix_of(whole) == "[CLS] a w x . b unknown . c no . [SEP] d [SEP]"
    cut = windows_of(tokenizer, replace(config, max_query_length=4), "w x y", "d", history)
    assert prefix_of(cut) == "[CLS] c no . [SEP] d [SEP]"
    assert prefix_of(windows_of(tokenizer, config, "w x y", "d")) == "[CLS] d [SEP]"


def test_a_whole_sentence_is_remembered_as_itself_and_not_as_a_yes(tokenizer):
    config = FeatureConfig(answers_as_text=True, full_labels=True)
    query = Query("W x. Y z.", "d", [Exchange("Is it?", 0, 4)])
    windows = Featurizer(tokenizer, config, get_task("coqa")).windows(query)
    assert prefix_of(windows) == "[CLS] is it ? w x . [SEP] d [SEP]"


@pytest.mark.parametrize(
    ("answers_as_text", "history_ids"), [(True, [0, 1, 0]), (False, [0, 0, 0])]
)
def test_the_evidence_of_a_no_is_marked_only_for_a_model_that_has_learnt_to_see_it(
    tokenizer, answers_as_text, history_ids
):
    config = FeatureConfig(answers_as_text=answers_as_text)
    [window] = windows_of(tokenizer, config, "w x y", history=[Exchange("a", 2, 3, "no")])
    assert window.inputs["history_answer_ids"][window.offset :][:3].tolist() == history_ids


def test_the_stride_is_the_step_and_the_paper_puts_no_answer_only_at_the_end(tokenizer):
    windows = list(windows_of(tokenizer, FeatureConfig(), "x " * 700, "a"))
    assert [w.token_range for w in windows] == [range(508), range(128, 636), range(256, 700)]
    assert [w.no_answer is not None for w in windows] == [False, False, True]


def test_special_tokens_in_a_passage_are_only_text(tokenizer):
    assert tokenizer.sep[0] not in tokenizer.tokenize(["a [SEP] b"])["a [SEP] b"].ids


@given(st.text(max_size=40))
def test_every_token_is_a_non_empty_slice_in_order(tokenizer, text):
    _, starts, ends = tokenizer.tokenize([text])[text]
    assert np.all((starts >= 0) & (starts < ends) & (ends <= len(text)))
    assert np.all(np.diff(starts) >= 0) and np.all(np.diff(ends) >= 0)


@given(words, words, configs)
def test_windows_fit_and_cover_the_passage(tokenizer, passage, question, config):
    windows = windows_of(tokenizer, config, " ".join(passage), " ".join(question))
    assert {index for w in windows for index in w.token_range} == set(
        range(len(windows.passage.ids))
    )
    assert windows[len(windows) - 1].no_answer is not None
    for window in windows:
        ids = window.inputs["input_word_ids"]
        assert len(ids) <= config.max_seq_length
        assert (
            ids[window.offset :][: len(window.token_range)].tolist()
            == windows.passage.ids[window.token_range].tolist()
        )


@given(words, st.sampled_from(WORDS), words, st.sampled_from([" ", "\u00a0", "\r\n"]), configs)
def test_a_labelled_span_slices_back_to_its_answer(tokenizer, before, answer, after, space, config):
    config = replace(config, doc_stride=min(config.doc_stride, 10))
    start = len(space.join([*before, ""]))
    passage, span = space.join([*before, answer, *after]), Span(start, start + len(answer))
    builder = ExampleBuilder(Featurizer(tokenizer, config, get_task("quac")))
    [examples] = builder.examples([Dialogue("d", passage, (Turn("t", "who", span),))])
    windows = windows_of(tokenizer, config, passage)
    holding = [
        w for w in windows
        if w.token_range and windows.passage.starts[w.token_range[0]] <= span.start
        and windows.passage.ends[w.token_range[-1]] >= span.end
    ]  # fmt: skip
    assert 1 <= len(examples) <= len(holding)
    for example in examples:
        slices = set()
        for window in holding:
            if np.array_equal(window.inputs["input_word_ids"], example["input_word_ids"]):
                first, last = example["answer_positions"] - window.offset + window.token_range.start
                if last < len(windows.passage.ids):
                    slices.add((windows.passage.starts[first], windows.passage.ends[last]))
        assert span in slices


labels = st.one_of(
    st.just(NoSpan.UNANSWERABLE), st.integers(0, 9).map(lambda n: Span(2 * n, 2 * n + 3))
)


@given(st.lists(labels, max_size=4), st.lists(labels, min_size=4, max_size=4))
def test_neither_a_turns_own_answer_nor_a_later_one_reaches_its_input(tokenizer, earlier, others):
    builder = ExampleBuilder(Featurizer(tokenizer, FeatureConfig(), get_task("quac")))
    dialogues = [
        Dialogue("d", "x " * 12, tuple(Turn("t", "who", label) for label in [*earlier, *rest]))
        for rest in (others[:2], others[2:])
    ]
    one, other = (examples[len(earlier)] for examples in builder.examples(dialogues))
    for name in set(one) - {"answer_positions"}:
        assert one[name].tolist() == other[name].tolist()


def test_what_is_left_out_of_training_is_counted(tokenizer):
    answers = [Span(0, 1), Span(0, 190), NoSpan.MISALIGNED, NoSpan.UNLABELLED, NoSpan.UNANSWERABLE]
    dialogue = Dialogue("d", "x " * 100, tuple(Turn("t", "a", label) for label in answers))
    config = FeatureConfig(64, 32, history_questions=0)
    builder = ExampleBuilder(Featurizer(tokenizer, config, get_task("quac")))
    [[first, last]] = builder.examples([dialogue])
    start, end = last["answer_positions"]
    assert first["answer_positions"].tolist() == [3, 3]
    assert decode(last["input_word_ids"][start : end + 1]) == "cannot ##answer"
    assert builder.dropped_windows == {"answer not in the window": 4}
    assert builder.dropped_questions == {
        "answer fits in no window": 1,
        "answer does not match the passage": 1,
        "no answer given": 1,
    }
