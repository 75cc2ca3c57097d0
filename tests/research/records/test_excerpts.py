from dataclasses import replace

import pytest

from cat_bert.config import FeatureConfig
from cat_bert.core.dialogue import Dialogue, Exchange, NoSpan, Query, Span, Turn
from cat_bert.core.features.featurizer import Featurizer
from cat_bert.core.tokenizers.word_pieces import WordPieces
from cat_bert.research.records.examples import ExampleBuilder
from cat_bert.research.records.excerpts import without_answer
from cat_bert.research.tasks import dataset_task
from tests.miniature import vocabulary

VOCABULARY = vocabulary()
CONFIG = FeatureConfig(no_answer="cls", full_labels=True, answers_as_text=True, excerpts=True)
SHORT = "Ada wrote. She lived in London. Byron was her father."
LONDON, ADA, BYRON = Span(24, 30), Exchange("Who?", 0, 3), Exchange("Whose?", 32, 37)


def examples_of(before, after, config=CONFIG, said="z", copies=60):
    """Of a passage whose one "Z" is the answer, with so many other sentences on either side."""
    passage = "A b c d. " * before + "E Z f. " + "A b c d. " * after
    turn = Turn("t", "who", Span(passage.index("Z"), passage.index("Z") + 1), (said,))
    tokenizer = WordPieces(VOCABULARY, lower_case=True)
    builder = ExampleBuilder(Featurizer(tokenizer, config, dataset_task("coqa"), training=True))
    return list(builder.examples([Dialogue(str(n), passage, (turn,)) for n in range(copies)]))


def words(example):
    return [VOCABULARY[id] for id in example["input_word_ids"]]


def test_a_long_passage_is_cut_to_whole_sentences_around_the_answer():
    firsts = [examples[0] for examples in examples_of(150, 150)]
    for example in firsts:
        start, end = example["answer_positions"]
        assert words(example)[start : end + 1] == ["z"]
        assert words(example)[3] in "ae" and words(example)[-2] == "."
    assert max(len(words(example)) for example in firsts) < 256
    assert len({example["answer_positions"][0] for example in firsts}) > 20


def test_some_windows_lack_the_answer_and_teach_only_that():
    made = [example for examples in examples_of(150, 150) for example in examples[1:]]
    assert 5 <= len(made) <= 20
    for example in made:
        assert "z" not in words(example)
        assert example["answer_positions"].tolist() == [0, 0]
        assert example["class_labels"].tolist() == [-1, -1, -1]


@pytest.mark.parametrize(("before", "after"), [(40, 0), (20, 20), (150, 150)])
def test_a_small_window_still_holds_the_answer(before, after):
    for first, *_ in examples_of(before, after, replace(CONFIG, max_seq_length=64)):
        assert words(first)[first["answer_positions"][0]] == "z" and len(words(first)) <= 64


def test_a_long_answer_is_learnt_in_the_windows_that_answering_reads():
    answer = "E z f g h i j k l m n o p q r s t u v w x y."
    passage = "A b c d. " * 150 + answer + " A b c d." * 150
    turn = Turn("t", "who", Span(passage.index("E"), passage.index("E") + len(answer)))
    featurizer = Featurizer(WordPieces(VOCABULARY, lower_case=True), CONFIG, dataset_task("quac"))
    read = [words(window.inputs) for window in featurizer.windows(Query(passage, "who"))]
    dialogues = [Dialogue(str(n), passage, (turn,)) for n in range(60)]
    by_dialogue = list(ExampleBuilder(featurizer).examples(dialogues))
    for example, *others in by_dialogue:
        start, end = example["answer_positions"]
        assert words(example) in read and "".join(words(example)[start : end + 1]) == "".join(
            answer.lower().split()
        )
        for other in others:
            assert words(other) in read and "z" not in words(other)
            assert other["answer_positions"].tolist() == [0, 0]
    assert 65 <= sum(map(len, by_dialogue)) <= 80


def test_a_yes_is_also_learnt_from_its_sentence_alone():
    [[_, sentence, *_]] = examples_of(3, 3, said="yes", copies=1)
    assert words(sentence)[3:] == ["e", "z", "f", ".", "[SEP]"]
    assert sentence["class_labels"][0] == 1


def test_an_unanswerable_question_gets_the_part_most_like_it():
    passage = "A b c d. " * 200 + "Q r s. " + "A b c d. " * 200
    featurizer = Featurizer(WordPieces(VOCABULARY, lower_case=True), CONFIG, dataset_task("quac"))
    dialogue = Dialogue("d", passage, (Turn("t", "q r", NoSpan.UNANSWERABLE),))
    [[example]] = ExampleBuilder(featurizer).examples([dialogue])
    assert "s" in words(example) and example["answer_positions"].tolist() == [0, 0]


def test_taking_the_answer_out_moves_the_history_with_its_text():
    history = [ADA, BYRON, Exchange("Why?")]
    query = without_answer(Query(SHORT, "Where?", history), LONDON, LONDON)
    assert query.passage.split() == ["Ada", "wrote.", "Byron", "was", "her", "father."]
    assert [e.end and query.passage[e.start : e.end] for e in query.history] == [
        "Ada",
        "Byron",
        None,
    ]


def test_history_is_dropped_from_an_old_answer_in_that_sentence_back():
    history = [BYRON, Exchange("Did what?", 15, 20), ADA, ADA]
    assert without_answer(Query(SHORT, "Where?", history), LONDON, LONDON).history == [ADA, ADA]


@pytest.mark.parametrize(
    "query",
    [
        Query(SHORT, "Where?", [Exchange("Did what?", 15, 20), ADA]),
        Query(f"{SHORT} He left LONDON.", "Where?"),
        Query("Ada wrote, and lived in London.", "Where?"),
    ],
    ids=["it holds a recent answer", "the answer is also elsewhere", "nothing is left"],
)
def test_a_sentence_stays_if(query):
    assert without_answer(query, LONDON, LONDON) is None
