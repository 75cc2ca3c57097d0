from dataclasses import replace

import numpy as np
import pytest
from scipy.special import log_softmax, softmax

from cat_bert.core.modeling.architectures import build_network
from cat_bert.core.modeling.heads import relevance_loss, span_loss
from cat_bert.core.modeling.network import LogitTensors, pad_batch
from cat_bert.research.training.initial_weights import initial_weights
from tests.miniature import examples

BATCH = pad_batch(examples([9, 14]))


@pytest.fixture(scope="module")
def model(bundle):
    return build_network(bundle.spec, bundle.weights)


def test_an_untrained_history_embedding_changes_nothing(pretrained):
    encoder = build_network(pretrained.spec, pretrained.weights).encoder
    np.testing.assert_array_equal(encoder(BATCH), encoder.bert(BATCH)["encoder_outputs"])


def test_the_history_embedding_is_added_before_the_layer_norm(bundle, model):
    weights = bundle.weights
    shifted = {
        "embeddings/position": weights["embeddings/position"] + weights["embeddings/history"][5]
    }
    plain = build_network(bundle.spec, weights | shifted).encoder.bert(BATCH)["encoder_outputs"]
    marked = BATCH | {"history_answer_ids": np.full_like(BATCH["input_mask"], 5)}
    np.testing.assert_allclose(model.encoder(marked), plain, atol=1e-5)


@pytest.mark.parametrize("task", ["quac", "coqa"])
def test_logits_follow_equations_3_to_7(bundle, model, task):
    head = {name.split("/", 2)[2]: w for name, w in bundle.weights.items() if f"/{task}/" in name}
    layers = np.stack(model.encoder(BATCH)[-2:], axis=2)
    alpha = softmax(layers @ head["attention/kernel"] + head["attention/bias"], axis=-1)
    for attend, states in ((True, (alpha[..., None] * layers).sum(2)), (False, layers[:, :, -1])):
        expected = states @ head["output/kernel"] + head["output/bias"]
        logits = model(BATCH, task, attend)
        assert logits.classes.shape == (2, 0)
        found, real = np.stack([logits.start, logits.end], -1), BATCH["input_mask"] > 0
        np.testing.assert_allclose(found[real], expected[real], atol=1e-5)
        assert softmax(found, axis=1)[~real].max() == 0


def test_the_loss_follows_equations_8_and_9():
    logits = np.random.default_rng(0).normal(size=(2, 7, 2)).astype(np.float32)
    log_p = log_softmax(logits, axis=1)
    expected = [-(log_p[0, 1, 0] + log_p[0, 4, 1]) / 2, -(log_p[1, 6, 0] + log_p[1, 6, 1]) / 2]
    found = span_loss(LogitTensors.of_span(*logits.transpose(2, 0, 1)), np.array([[1, 4], [6, 6]]))
    np.testing.assert_allclose(found, expected, rtol=1e-6)


def test_the_relevance_loss_asks_only_whether_a_window_answers():
    logits = np.log(np.array([[1, 2, 1]] * 4, np.float32))  # Odds of 3 to 1 against [CLS].
    positions = np.array([[1, 1], [2, 2], [-1, -1], [0, 0]])  # The third is a bare yes or no.
    found = relevance_loss(LogitTensors.of_span(logits, logits), positions)
    np.testing.assert_allclose(found, -np.log([3 / 4, 3 / 4, 3 / 4, 1 / 4]), rtol=1e-6)


def test_a_window_gives_the_same_logits_padded_or_alone(model):
    alone = model(pad_batch(examples([9])), "quac")
    np.testing.assert_allclose(model(BATCH, "quac").start[:1, :9], alone.start, atol=1e-5)


def test_a_trained_span_head_seeds_every_task_and_attention_starts_on_the_last_layer(
    pretrained, bundle
):
    weights = initial_weights(pretrained, bundle.spec, seed=0)
    for task in bundle.spec.tasks:
        kernel = weights[f"heads/{task}/output/kernel"]
        np.testing.assert_array_equal(kernel, pretrained.weights["heads/pretrained/output/kernel"])
        assert softmax(weights[f"heads/{task}/attention/bias"])[-1] > 0.9
        assert not weights[f"heads/{task}/attention/kernel"].any()


def test_layer_attention_is_kept_on_request_if_it_covers_as_many_layers(bundle):
    def kernel(layers, keep):
        spec = replace(bundle.spec, tasks=("mine",), attention_layers=layers)
        return initial_weights(bundle, spec, 0, keep)["heads/mine/attention/kernel"]

    np.testing.assert_array_equal(kernel(2, True), bundle.weights["heads/quac/attention/kernel"])
    assert not kernel(2, False).any()
    assert not kernel(3, True).any()
