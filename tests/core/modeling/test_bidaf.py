import gzip
from dataclasses import replace

import numpy as np
import pytest
import tensorflow as tf
from scipy.special import softmax

from cat_bert import InputError, Query
from cat_bert.core.backbones.glove import read_glove
from cat_bert.core.features.featurizer import Featurizer
from cat_bert.core.modeling.architectures import build_network
from cat_bert.core.modeling.encoder import Dropout
from cat_bert.core.modeling.network import pad_batch
from cat_bert.core.modeling.poster.bidaf import AttentionFlow, word_matches
from cat_bert.core.tasks import get_task
from cat_bert.core.tokenizers.factory import tokenizer_for
from cat_bert.research.recipes import RECIPES
from cat_bert.research.recipes.sizes import at_size
from cat_bert.research.training.options import Options
from cat_bert.research.training.stage_trainer import StageTrainer
from tests.miniature import randomised, starting_model, train_flags

GLOVE = "the 0.1 0.2 0.3\ncafé -1 0 1e-2\n. . . 4 5 6\nthe 9 9 9\n"


@pytest.fixture
def glove(tmp_path):
    (tmp_path / "glove.txt").write_text(GLOVE, encoding="utf-8")
    return tmp_path / "glove.txt"


@pytest.fixture
def start(glove):
    config = replace(at_size(RECIPES["bidaf"](), "small").with_steps(5), glove_file=str(glove))
    return config, starting_model(config)


def window(bundle, passage, question):
    tokenizer = tokenizer_for(bundle.spec, bundle.vocabulary)
    featurizer = Featurizer(tokenizer, bundle.spec.features, get_task("squad2"))
    return featurizer.windows(Query(passage, question))[0].inputs


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("plain.txt", GLOVE.encode()),
        ("windows.txt", ("\ufeff" + GLOVE + "\n").replace("\n", "\r\n").encode()),
        ("fasttext.vec", ("4 3\n" + GLOVE.replace("\n", " \n")).encode()),
        ("zipped.txt.gz", gzip.compress(GLOVE.encode())),
    ],
    ids=["plain", "windows", "fasttext", "zipped"],
)
def test_a_glove_file_is_read_however_it_was_saved(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    bundle = read_glove(tmp_path / name)
    assert bundle.vocabulary[4:] == ["the", "café", ". . ."]
    expected = [[0.1, 0.2, 0.3], [-1, 0, 0.01], [4, 5, 6]]
    np.testing.assert_allclose(bundle.weights["embeddings/word"][4:], expected, rtol=1e-6)


@pytest.mark.parametrize("line", ["cut 1 2", "word 1 2 x", "word 1 nan 3"])
def test_a_bad_line_of_vectors_is_named(glove, line):
    glove.write_text(GLOVE + line, encoding="utf-8")
    with pytest.raises(InputError, match="line 5: expected a word and its 3 numbers"):
        read_glove(glove)


def test_a_word_is_matched_with_the_other_text_by_its_spelling_and_its_stem(start):
    short = window(start[1], "Painters paint the THE the café cafe", "The painter's café")
    batch = pad_batch([short, window(start[1], "a " * 30, "b")])
    segments = batch["input_mask"] * (1 + batch["input_type_ids"])
    found = word_matches(batch["input_character_ids"], segments).numpy()[0]
    painters, paint, the, _, _, accented, plain = found[segments[0] == 2][:-1].tolist()
    assert painters == paint == [0, 0, 1, 0.5]
    assert the == pytest.approx([1, 1 / 3, 1, 1 / 3])
    assert (accented, plain) == ([1, 1, 1, 1], [0, 0, 0, 0])


def test_only_the_scaled_down_bidaf_is_told_of_matches(start, glove):
    published = starting_model(replace(RECIPES["bidaf"](), glove_file=str(glove)))
    added = start[1].weights.keys() - published.weights.keys()
    assert added == {"bidaf/matches/kernel", "bidaf/matches/bias"}


def test_a_missing_or_misplaced_glove_file_is_refused(cli, backbone, glove, tmp_path):
    flags = train_flags(backbone, tmp_path / "run", f"--glove_file={glove}")
    cli("train", *flags).assert_refused("--glove_file is for --recipe=bidaf")
    glove.unlink()
    cli("train", *flags, "--recipe=bidaf").assert_refused(glove, "No such file")


def test_words_keep_their_offsets_and_unknown_ones_their_spelling(start):
    _, bundle = start
    text = "The cafe\u0301, 東京 Zyx!"
    ids, starts, ends = tokenizer_for(bundle.spec, bundle.vocabulary).tokenize([text])[text]
    tokens = [text[a:b] for a, b in zip(starts, ends, strict=True)]
    assert tokens == ["The", "cafe\u0301", ",", "東京", "Zyx", "!"]
    assert [bundle.vocabulary[id] for id in ids[:, 0]] == ["the", "café", *["[UNK]"] * 4]
    assert bytes(ids[4, 1:].tolist()).rstrip(b"\0") == b"Zyx"


def test_attention_flows_both_ways_as_seo_et_al_define_it():
    flow = randomised(AttentionFlow(4))
    states = np.random.default_rng(0).normal(size=(8, 4)).astype(np.float32)
    segments = np.array([[1, 1, 1, 2, 2, 2, 2, 0]])
    u, h, w = states[:3], states[3:7], flow.kernel.numpy().ravel()
    s = np.array([[w @ np.concatenate([h_t, u_j, h_t * u_j]) for u_j in u] for h_t in h])
    to_question, to_passage = softmax(s, axis=1) @ u, softmax(s.max(axis=1)) @ h
    expected = np.concatenate([h, to_question, h * to_question, h * to_passage], axis=1)
    found = flow(states[None], segments == 1, segments == 2)[0, 3:7]
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_only_passage_words_and_no_answer_can_be_chosen_and_spelling_counts(start):
    _, bundle = start
    batch = pad_batch([window(bundle, f"the {word} shut", "what") for word in ("mill", "shop")])
    np.testing.assert_array_equal(*batch["input_word_ids"])
    logits = build_network(bundle.spec, bundle.weights)(batch, "squad2").start.numpy()
    assert np.flatnonzero(logits[0] > -1e8).tolist() == [0, 3, 4, 5]
    assert (logits[0, [0, 3]] != logits[1, [0, 3]]).all()


def test_its_dropout_is_a_function_of_the_step_and_its_word_vectors_stay(start):
    config, bundle = start
    model = build_network(bundle.spec, bundle.weights, dropout=Dropout(config.hidden_dropout))
    trainer = StageTrainer(
        model, config, config.stages[0], 0, Options(), tf.distribute.get_strategy()
    )
    batch = [window(bundle, "the mill", "what") | {"answer_positions": np.int32([3, 4])}] * 11
    losses = []
    for step in (1, 2, 1):
        model.load(bundle.weights)
        losses.append(trainer.step(step, "squad2", batch))
    assert losses[0] == losses[2] != losses[1]
    still = {n for n, value in model.dump().items() if np.array_equal(value, bundle.weights[n])}
    # A softmax ignores a shift, so the output biases have no gradient beyond rounding.
    assert still - {"heads/squad2/start/bias", "heads/squad2/end/bias"} == {"embeddings/word"}


def test_the_gpu_set_up_compiles_it_and_gives_the_plain_steps_update(start):
    config, bundle = start
    cases = (("the mill", [3, 4]), ("the old mill shut", [0, 0]))
    batch = [window(bundle, p, "what") | {"answer_positions": np.int32(at)} for p, at in cases]
    updates = []
    for xla in (False, True):
        model, strategy = build_network(bundle.spec, bundle.weights), tf.distribute.get_strategy()
        StageTrainer(model, config, config.stages[0], 0, Options(xla=xla), strategy).step(
            0, "squad2", batch
        )
        changes = [(value - bundle.weights[name]).ravel() for name, value in model.dump().items()]
        updates.append(np.concatenate(changes))
    assert np.linalg.norm(updates[0] - updates[1]) < 0.01 * np.linalg.norm(updates[0])
