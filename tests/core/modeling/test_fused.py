from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tensorflow as tf
import tf_keras

from cat_bert.core import machine
from cat_bert.core.modeling.architectures import build_network
from cat_bert.core.modeling.cpu import kernels
from cat_bert.core.modeling.encoder import Dropout
from cat_bert.core.modeling.heads import span_loss
from cat_bert.core.modeling.network import pad_batch
from cat_bert.core.runtimes.cpu import CpuRuntime
from cat_bert.core.runtimes.reference import ReferenceRuntime
from cat_bert.research.training.gradients.cpu import CpuGradients
from tests.miniature import (
    HEADS,
    HIDDEN,
    LAYERS,
    examples,
    flat_logits,
    inputs_of,
    reference_gradients,
    with_heads,
)

EXAMPLES = examples([9, 40, 17, 128])
SEED = tf.constant([1, 2, 3])


def everything(model):
    return {"quac": [name for name in model.named_variables() if "coqa" not in name]}


def flat(gradients):
    return np.concatenate([np.ravel(gradients[name]) for name in sorted(gradients)])


@pytest.mark.parametrize("approximate_gelu", [False, True])
@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 2e-5), ("bf16", 0.05)])
def test_outputs_and_gradients_equal_the_references(
    pretrained, approximate_gelu, precision, tolerance
):
    bundle = with_heads(pretrained, approximate_gelu=approximate_gelu)
    reference, model = (build_network(bundle.spec, bundle.weights, p) for p in ("fp32", precision))
    windows = [inputs_of(example) for example in EXAMPLES]
    expected = flat_logits(ReferenceRuntime(reference, "quac").logits(windows))
    found = flat_logits(CpuRuntime(model, ["quac"], precision).logits(windows))
    assert np.linalg.norm(found - expected) < tolerance * np.linalg.norm(expected)

    expected_loss, expected = reference_gradients(reference, everything(model), EXAMPLES)
    fast = CpuGradients(model, everything(model), True, Dropout(), seed=0)
    fast("quac", examples([5]), 0)  # Nothing of it may carry over.
    loss, found = fast("quac", EXAMPLES, 1)
    assert loss == pytest.approx(expected_loss, rel=tolerance)
    assert found.keys() == expected.keys()
    # Some gradients are zero but for rounding, such as the key bias's.
    floor = 0.02 * np.linalg.norm(flat(expected))
    for name, value in expected.items():
        assert np.linalg.norm(found[name] - value) < 2 * tolerance * (
            np.linalg.norm(value) + floor
        ), name


def test_dropout_follows_the_seed_and_step_and_not_the_number_of_cores(bundle, monkeypatch):
    model = build_network(bundle.spec, bundle.weights)
    one, other = (
        CpuGradients(model, everything(model), True, Dropout(0.1, 0.1), s) for s in (0, 1)
    )
    first = flat(one("quac", EXAMPLES, 7)[1])
    assert not np.array_equal(first, flat(one("quac", EXAMPLES, 8)[1]))
    assert not np.array_equal(first, flat(other("quac", EXAMPLES, 7)[1]))
    for cores in (1, 3):
        with ThreadPoolExecutor(cores) as pool:
            monkeypatch.setattr(machine, "core_pool", lambda pool=pool: pool)
            np.testing.assert_array_equal(first, flat(one("quac", EXAMPLES, 7)[1]))


def keep_mask(seed, site, shape, rate):
    return kernels.keep_mask(seed, site, tf.constant(shape), rate, tf.float32, 2 * 301 * 301)


def test_masks_drop_a_tenth_independently_for_each_head_and_site():
    kept, elsewhere = (keep_mask(SEED, site, [2, 301, 301], 0.1).numpy() == -1 for site in (0, 1))
    assert kept.mean() == pytest.approx(0.9, abs=0.003)
    assert (kept[0] & kept[1]).mean() == pytest.approx(0.81, abs=0.005)
    assert (kept & elsewhere).mean() == pytest.approx(0.81, abs=0.005)


@pytest.mark.parametrize("rate", [0.01, 0.1, 0.25, 0.5])
def test_a_mask_drops_the_stated_share(rate):
    dropped = keep_mask(SEED, 0, [2, 301, 301], rate).numpy() == 0
    assert dropped.mean() == pytest.approx(rate, abs=4 * np.sqrt(rate * (1 - rate) / dropped.size))


@pytest.mark.parametrize("rate", [0.1, 0.5])
def test_over_the_steps_each_value_is_dropped_at_the_stated_rate(rate):
    masks = [keep_mask(tf.constant([0, step, 0]), 0, [64], rate) for step in range(400)]
    dropped = np.array(masks) == 0
    np.testing.assert_allclose(dropped.mean(axis=0), rate, atol=0.08)
    assert (dropped[1:] & dropped[:-1]).mean() == pytest.approx(rate**2, abs=0.01)


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 2e-5), ("bf16", 0.05)])
def test_dropout_equals_the_references_under_the_same_masks(
    bundle, monkeypatch, precision, tolerance
):
    masks, rates = [], Dropout(0.25, 0.25)
    seed, [example] = tf.constant([0, 7, 0]), examples([21])

    def recorded_dropout(layer, x, training=None):
        """Keras's dropout, given the fused encoder's mask for the same site."""
        if not (layer.rate and training):
            return x
        shape = [32, HIDDEN] if len(x.shape) == 3 else [HEADS, 32, 32]
        masks.append(keep_mask(seed, len(masks), shape, layer.rate))
        kept = masks[-1][:21] if len(x.shape) == 3 else masks[-1][:, :21, :21]
        return x * tf.cast(kept != 0, x.dtype) / (1 - layer.rate)

    monkeypatch.setattr(tf_keras.layers.Dropout, "call", recorded_dropout)
    reference = build_network(bundle.spec, bundle.weights, dropout=rates)
    variables = {name: reference.named_variables()[name] for name in everything(reference)["quac"]}
    with tf.GradientTape() as tape:
        logits = reference(pad_batch([example]), "quac", training=True)
        expected_loss = span_loss(logits.of_first_window(), example["answer_positions"])
    expected = flat(
        tf.nest.map_structure(tf.convert_to_tensor, tape.gradient(expected_loss, variables))
    )

    model = build_network(bundle.spec, bundle.weights, precision)
    loss, found = CpuGradients(model, everything(model), True, rates, seed=0)("quac", [example], 7)
    assert len(masks) == 1 + 3 * LAYERS
    assert loss == pytest.approx(float(expected_loss), rel=tolerance)
    assert np.linalg.norm(flat(found) - expected) < tolerance * np.linalg.norm(expected)
