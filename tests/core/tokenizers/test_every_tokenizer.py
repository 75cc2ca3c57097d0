import random
import string
import sys
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import pytest

from cat_bert.core.tokenizers.byte_pairs import BytePairs
from cat_bert.core.tokenizers.tf_word_pieces import TfWordPieces
from cat_bert.core.tokenizers.whole_words import WholeWords
from cat_bert.core.tokenizers.word_pieces import WordPieces
from tests.miniature import BYTE_PAIRS, MERGES

VOCABULARY = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "the", "president", *".'"]
VOCABULARY += [mark + letter for letter in string.ascii_letters for mark in ("", "##")]
MAKERS = {
    "uncased": lambda: WordPieces(VOCABULARY, True),
    "cased": lambda: WordPieces(VOCABULARY, False),
    "for records": lambda: TfWordPieces(VOCABULARY, True),
    "byte pairs": lambda: BytePairs(BYTE_PAIRS + MERGES),
    "words": lambda: WholeWords(VOCABULARY, False),
}
INVISIBLE = [c for c in map(chr, range(sys.maxunicode)) if unicodedata.category(c) == "Cf"]
TEXT = "The club's president is the café's cook, 東京 2.5."


@pytest.fixture(scope="module", params=MAKERS)
def tokenizer(request):
    return MAKERS[request.param]()


def spans(text, tokens):
    return [text[start:end] for start, end in zip(tokens.starts, tokens.ends, strict=True)]


def test_invisible_characters_change_no_id_and_offsets_index_the_text_as_given(tokenizer):
    [plain] = tokenizer.tokenize([TEXT]).values()
    for mark in INVISIBLE:
        text = mark + mark.join(TEXT) + mark
        [tokens] = tokenizer.tokenize([text]).values()
        assert tokens.ids.tolist() == plain.ids.tolist()
        assert spans(text, tokens) == [mark.join(span) for span in spans(TEXT, plain)]


def test_texts_that_differ_only_in_invisible_characters_each_keep_their_offsets(tokenizer):
    plain, shifted = tokenizer.tokenize([TEXT, "\u200b" + TEXT, TEXT]).values()
    assert (shifted.starts - plain.starts == 1).all()


@pytest.mark.parametrize("text", ["", " \n", "\xad\u2060"])
def test_a_text_with_nothing_to_read_has_no_tokens(tokenizer, text):
    assert [len(array) for array in tokenizer.tokenize([text])[text]] == [0, 0, 0]


def test_no_texts_give_no_tokens(tokenizer):
    assert tokenizer.tokenize([]) == {}


def test_a_lone_surrogate_is_one_character(tokenizer):
    text = "a\ud83db"
    assert spans(text, tokenizer.tokenize([text])[text]) == list(text)


def test_only_wordpieces_have_text_that_they_cannot_spell(tokenizer):
    [thai] = tokenizer.tokenize(["ภาษา"]).values()
    expected = thai.ids.item() if isinstance(tokenizer, WordPieces) else None
    assert tokenizer.unknown == expected


def test_threads_share_a_tokenizer_in_silence(tokenizer, capfd):
    rng = random.Random(0)
    texts = ["".join(rng.choices(TEXT, k=300)) for _ in range(64)]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda text: tokenizer.tokenize([text])[text], texts))
    alone = tokenizer.tokenize(texts)
    assert [t.ids.tolist() for t in found] == [t.ids.tolist() for t in alone.values()]
    assert capfd.readouterr() == ("", "")
