"""The wordpieces that answer are those that the records were written with."""

import json
import random
import string
import unicodedata

import pytest

from cat_bert.core.tokenizers.tf_word_pieces import TfWordPieces
from cat_bert.core.tokenizers.word_pieces import WordPieces

LETTERS = string.ascii_letters + string.digits + "éÉßıİσςжЖ€⁄한\u1112\u1161\u11abक\u093e\u0301"
VOCABULARY = [
    *("[PAD]", "[UNK]", "[CLS]", "[SEP]", "the", "##the", "then", "##ss", "fi", "...", "u.s"),
    *".,'#?!-[]—。東",
    *LETTERS,
    *(f"##{letter}" for letter in LETTERS),
]
ODD = [
    *LETTERS,
    *" \t\r\n\0\x1c\x85\xa0\u2028\u3000\xad\u200b\u3164\ufe0f\u0345\ud800\ufffd",
    *".,'#?$_—…‼。⸺⹂東京\U0002b820\uf900½ﬁẞǅＡ㎒´ﷺ😀",
    *(" ", "the", "then", "##", "[SEP]", "u.s", "a" * 49, "ж" * 25),
]


@pytest.fixture(scope="module", params=[True, False], ids=["uncased", "cased"])
def both(request):
    return WordPieces(VOCABULARY, request.param), TfWordPieces(VOCABULARY, request.param)


def assert_same(tokenizers, texts):
    ours, theirs = (tokenizer.tokenize(texts) for tokenizer in tokenizers)
    for text in texts:
        assert [a.tolist() for a in ours[text]] == [a.tolist() for a in theirs[text]], ascii(text)


def test_they_agree_on_odd_text(both):
    rng = random.Random(0)
    assert_same(both, ["".join(rng.choices(ODD, k=rng.randrange(12))) for _ in range(5000)])


def test_they_agree_on_characters_from_all_of_unicode(both):
    characters = map(chr, random.Random(0).sample(range(0x20000), 8000))
    # Python and tensorflow-text may each know another version of Unicode.
    assert_same(both, [f"a{c}b {c}" for c in characters if unicodedata.category(c) != "Cn"])


def test_they_agree_on_real_passages(both, reference_data):
    articles = json.loads((reference_data / "data/squad2/dev.json").read_text())["data"]
    assert_same(both, [p["context"] for article in articles for p in article["paragraphs"][:3]])


def test_a_word_of_over_a_hundred_bytes_is_unknown(both):
    for tokenizer in both:
        fits, too_long = tokenizer.tokenize(["ж" * 50, "ж" * 51]).values()
        assert len(fits.ids) == 50
        assert [a.tolist() for a in too_long] == [[tokenizer.unknown], [0], [51]]


def test_they_find_each_others_records(both):
    assert both[0].description == both[1].description


def test_a_token_listed_twice_has_its_last_id():
    for kind in (WordPieces, TfWordPieces):
        [tokens] = kind([*VOCABULARY, "the"], True).tokenize(["the then"]).values()
        assert tokens.ids.tolist() == [len(VOCABULARY), VOCABULARY.index("then")]
