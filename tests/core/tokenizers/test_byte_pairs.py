import itertools
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cat_bert.config import FeatureConfig
from cat_bert.core.dialogue import Query
from cat_bert.core.features.featurizer import Featurizer
from cat_bert.core.tasks import get_task
from cat_bert.core.tokenizers.byte_pairs import BytePairs, readable
from tests.miniature import BYTE_PAIRS, MERGES

TOKENIZER = BytePairs(BYTE_PAIRS + MERGES)


def tokens(text):
    return TOKENIZER.tokenize([text])[text]


def split(text):
    return [BYTE_PAIRS[id] for id in tokens(text).ids]


def test_merges_apply_in_their_order_and_a_space_joins_the_next_word():
    assert split("the the th's 's") == ["t", "he", "Ġthe", "Ġt", "h", "'s", "Ġ", "'", "s"]


def test_offsets_are_in_characters_and_leave_the_space_out():
    text = "é東  the"
    _, starts, ends = tokens(text)
    assert [text[a:b] for a, b in zip(starts, ends, strict=True)] == ["é", *"東東東", "the"]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffthé the\n",
        " thé\r\n\r\nthe",
        "thé\xa0the",
        "thé \u200bthe",
        unicodedata.normalize("NFD", "thé the"),
    ],
)
def test_how_a_text_was_saved_does_not_change_its_tokens(text):
    assert split(text) == split("thé the")


@given(st.text() | st.text("the é\u0301\n's\ud800東_1"))
def test_every_visible_character_is_in_a_token_and_the_tokens_are_in_order(text):
    _, starts, ends = tokens(text)
    assert (list(starts), list(ends)) == (sorted(starts), sorted(ends))
    assert (starts < ends).all()
    covered = set(itertools.chain(*map(range, starts, ends)))
    assert covered >= {at for at, c in enumerate(text) if c.isprintable() and c != " "}


def test_a_special_token_typed_in_the_text_stays_text():
    assert split("</s>") == list("</s>")


def test_a_word_of_any_length_is_cut_before_merging():
    assert split("a" * 99 + "he")[-2:] == ["h", "e"]


def test_the_passage_opens_with_two_separators():
    featurizer = Featurizer(TOKENIZER, FeatureConfig(no_answer="cls"), get_task("quac"))
    [window] = featurizer.windows(Query("p", "q"))
    text = "".join(BYTE_PAIRS[id] for id in window.inputs["input_word_ids"])
    assert (text, window.offset) == ("<s>q</s></s>p</s>", 4)


def test_tokens_read_as_text():
    assert [readable(token) for token in ("Ġthe", "Ã©", "Ã", "<s>")] == [
        " the",
        "é",
        "\ufffd",
        "<s>",
    ]
