"""The scripts that train the bundled model on a CPU."""

from dataclasses import replace

import numpy as np
import pytest
import tensorflow as tf

from cat_bert.core.modeling.architectures import build_network
from cat_bert.core.modeling.encoder import NO_DROPOUT
from cat_bert.core.modeling.network import pad_batch
from data_prep.bundled import mixture
from data_prep.bundled.every_head import EveryHeadGradients
from data_prep.bundled.packed import Windows
from tests.miniature import examples
from tests.research.training.test_adapter import adapter_names, with_trained_adapter


def test_the_upper_layers_get_the_gradient_of_every_heads_loss(bundle):
    source = with_trained_adapter(bundle, features=replace(bundle.spec.features, full_labels=True))
    model = build_network(source.spec, source.weights)
    names = [name for name in adapter_names(source) if not name.startswith("layer_0/")]
    labels = {
        "answer_positions": np.array([[4, 6], [7, 9]], np.int32),
        "class_labels": np.array([[-1, -1, -1], [1, -1, -1]], np.int32),
    }
    window = examples([20])[0] | labels
    variables, batch = model.named_variables(), pad_batch([window])
    with tf.GradientTape() as tape:
        expected = sum(
            model.loss(model(batch, task), {name: batch[name][:, row] for name in labels}, task)[0]
            for row, task in enumerate(source.spec.tasks)
        )
    loss, found = EveryHeadGradients(model, {"all": names}, True, NO_DROPOUT, 0)("all", [window], 0)
    assert loss == pytest.approx(float(expected), rel=1e-4)
    for name, gradient in tape.gradient(expected, {n: variables[n] for n in names}).items():
        np.testing.assert_allclose(found[name], gradient, rtol=1e-2, atol=1e-4, err_msg=name)


@pytest.mark.parametrize("name", mixture.MIXTURES)
def test_the_sample_keeps_its_shares_and_has_no_held_out_window(tmp_path, name):
    shares = mixture.shares_of(name)
    sources = np.repeat([*shares], 400)
    is_held_out = np.arange(len(sources)) % 4 == 0
    shape = len(sources), 4, 5
    arrays = {"source": sources, "is_held_out": is_held_out, "labels": np.ones(shape)}
    np.savez(tmp_path / "windows.npz", lengths=np.ones(len(sources), int), **arrays)
    chosen = mixture.drawn(Windows(tmp_path / "windows.npz"), name, 1000, np.random.default_rng(0))
    assert len(set(chosen)) == 1000 and not is_held_out[chosen].any()
    for source, share in shares.items():
        assert (sources[chosen] == source).sum() == 10 * share
