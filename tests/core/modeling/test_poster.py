from dataclasses import replace

import numpy as np
import pytest
import tensorflow as tf
import tf_keras
from scipy.special import expit, log_softmax

from cat_bert.config import Calibration, FeatureConfig
from cat_bert.core.decoding.spans import SpanCollector
from cat_bert.core.modeling.architectures import build_network
from cat_bert.core.modeling.network import LogitTensors
from cat_bert.core.modeling.poster.extensions import ClassifierHead, HighwayLstmHead
from cat_bert.core.modeling.poster.layers import BiLstm, Highway
from cat_bert.core.runtimes.base import Logits
from cat_bert.research.recipes import RECIPES
from cat_bert.research.training.initial_weights import initial_weights
from cat_bert.research.training.options import Options
from cat_bert.research.training.stage_trainer import StageTrainer
from tests.miniature import examples, randomised

X = np.random.default_rng(0).normal(size=(2, 7, 6)).astype(np.float32)


def test_the_bi_lstm_is_keras_s():
    ours = randomised(BiLstm(6, 3))
    theirs = tf_keras.layers.Bidirectional(
        tf_keras.layers.RNN(tf_keras.layers.LSTMCell(3), return_sequences=True)
    )
    theirs.build(X.shape)
    kernels, biases = (np.split(v.numpy(), 2, -1) for v in (ours.gates.kernel, ours.gates.bias))
    forget = np.repeat([0, 1, 0, 0], 3)
    theirs.set_weights(
        [w for i in range(2) for w in (kernels[i], ours.recurrent[i].numpy(), biases[i] + forget)]
    )
    np.testing.assert_allclose(ours(X, tf.ones((2, 7), tf.int32)), theirs(X), atol=1e-5)


def test_the_bi_lstm_reads_each_segment_on_its_own():
    lstm, segments = randomised(BiLstm(6, 3)), tf.constant([[1, 1, 2, 2, 2, 0, 0]] * 2)
    alone = lstm(X[:, 2:5], tf.ones((2, 3), tf.int32))
    np.testing.assert_allclose(lstm(X, segments)[:, 2:5], alone, atol=1e-6)


def test_a_highway_mixes_its_input_with_a_transform_of_it():
    highway, expected = randomised(Highway(6)), X
    for layer in highway.stack:
        transformed, gate = np.split(expected @ layer.kernel.numpy() + layer.bias.numpy(), 2, -1)
        expected = expit(gate - 1) * transformed.clip(0) + expit(1 - gate) * expected
    np.testing.assert_allclose(highway(X), expected, atol=1e-5)


def test_extension_1_is_highway_then_bi_lstm_then_the_span_layer():
    head, real = randomised(HighwayLstmHead(0, 6)), tf.ones((2, 7), tf.int32)
    np.testing.assert_array_equal(
        head([X], False, real).end, head.span(head.lstm(head.highway(X), real))[..., 1]
    )


def test_extension_2_has_the_posters_weighted_loss():
    logits, positions = X[..., :3], np.array([[2, 5], [0, 0]])
    log_p, no_answer = log_softmax(logits[..., :2], axis=1), expit(logits[:, 0, 2])
    expected = [
        -(log_p[0, 2, 0] + log_p[0, 5, 1] + np.log(1 - no_answer[0])) / 3,
        -(log_p[1, 0, 0] + log_p[1, 0, 1] + np.log(no_answer[1])) / 3,
    ]
    named = LogitTensors(logits[..., 0], logits[..., 1], logits[:, 0, 2:])
    found = ClassifierHead(0, 6).loss(named, {"answer_positions": positions})
    np.testing.assert_allclose(found, expected, rtol=1e-5)


@pytest.mark.parametrize("architecture", ["classifier", "ensemble"])
@pytest.mark.parametrize("reader_abstains", [False, True])
@pytest.mark.parametrize("class_logit", [-0.01, 0.0, 0.01])
def test_either_head_can_abstain(pretrained, architecture, reader_abstains, class_logit):
    collector = SpanCollector(replace(pretrained.spec, architecture=architecture))
    at_cls = 9 if reader_abstains else -9
    ends = np.array([at_cls, 3])
    collector.add(Logits(ends, ends, np.array([class_logit])), range(1), 1, (0, 0))
    [best, _] = collector.candidates("a", np.array([0]), np.array([1])).rank(Calibration())
    assert (best.kind == "none") == (class_logit > 0 or reader_abstains)


def test_each_stage_of_the_ensemble_trains_one_whole_member(pretrained):
    config = RECIPES["poster_ensemble"]().with_steps(5)
    spec = replace(
        pretrained.spec, architecture="ensemble", tasks=config.tasks, features=FeatureConfig(128)
    )
    model = build_network(spec, initial_weights(pretrained, spec, 0))
    for stage, prefix in zip(config.stages, ("", "classifier/"), strict=True):
        before = model.dump()
        trainer = StageTrainer(model, config, stage, 0, Options(), tf.distribute.get_strategy())
        for step in range(2):
            trainer.step(step, "squad2", examples([9]))
        moved = {n for n, value in model.dump().items() if not np.array_equal(value, before[n])}
        assert f"{prefix}layer_0/query/kernel" in moved
        assert {name.startswith("classifier/") for name in moved} == {bool(prefix)}
