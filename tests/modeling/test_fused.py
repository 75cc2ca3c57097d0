from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tensorflow as tf

from cat_bert import machine
from cat_bert.inference.runtimes import CpuRuntime, ReferenceRuntime
from cat_bert.modeling import kernels
from cat_bert.modeling.encoder import Dropout
from cat_bert.modeling.model import CatBert
from cat_bert.training.cpu_gradients import CpuGradients
from cat_bert.training.reference_gradients import ReferenceGradients
from tests.miniature import examples, inputs_of, with_heads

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
    reference, model = (CatBert(bundle.spec, bundle.weights, p) for p in ("fp32", precision))
    windows = [inputs_of(example) for example in EXAMPLES]
    expected = np.concatenate(ReferenceRuntime(reference, "quac").logits(windows))
    found = np.concatenate(CpuRuntime(model, "quac", precision).logits(windows))
    assert np.linalg.norm(found - expected) < tolerance * np.linalg.norm(expected)

    plain = ReferenceGradients(
        reference, everything(model), True, tf.distribute.get_strategy(), 1, False
    )
    expected_loss, expected = plain("quac", EXAMPLES, 1.0)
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
    model = CatBert(bundle.spec, bundle.weights)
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


def test_masks_drop_a_tenth_independently_for_each_head_and_site():
    shape = tf.constant([2, 301, 301])
    kept, elsewhere = (kernels.keep_mask(SEED, site, shape, 0.1).numpy() == -1 for site in (0, 1))
    assert kept.mean() == pytest.approx(0.9, abs=0.003)
    assert (kept[0] & kept[1]).mean() == pytest.approx(0.81, abs=0.005)
    assert (kept & elsewhere).mean() == pytest.approx(0.81, abs=0.005)


@pytest.mark.parametrize(("dtype", "tolerance"), [(tf.float32, 1e-5), (tf.bfloat16, 0.03)])
def test_dropout_gradients_equal_automatic_ones_under_the_same_masks(dtype, tolerance):
    inputs = list(np.random.default_rng(0).normal(size=(4, 2, 11, 8)).astype(np.float32))
    masks = [kernels.keep_mask(SEED, n, tf.constant([2, 11, n]), 0.25) for n in (11, 8)]
    scales = [tf.cast(mask != 0, tf.float32) / 0.75 for mask in masks]

    def fast(q, k, v):
        q, k, v = (tf.cast(x, dtype) for x in (q, k, v))
        output = kernels.dropout(kernels.trainable_attend(q, k, v, masks[0], 0.25), masks[1], 0.25)
        return tf.cast(output, tf.float32)

    def plain(q, k, v):
        return (tf.nn.softmax(tf.matmul(q, k, transpose_b=True)) * scales[0]) @ v * scales[1]

    def differentiate(function):
        *qkv, upstream = map(tf.constant, inputs)
        with tf.GradientTape() as tape:
            tape.watch(qkv)
            output = function(*qkv)
        return [output, *tape.gradient(output, qkv, upstream)]

    for found, expected in zip(differentiate(fast), differentiate(plain), strict=True):
        assert np.linalg.norm(found - expected) < tolerance * np.linalg.norm(expected)
