from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy

from cat_bert import InputError, Reader
from cat_bert.core.inference import loading
from cat_bert.core.storage import adapters
from tests import miniature


@pytest.fixture
def model(pretrained):
    return miniature.with_heads(pretrained, adapter_rank=2)


@pytest.fixture
def folder(model, pretrained, backbone, tmp_path):
    adapters.write_adapter(tmp_path, model, pretrained, str(backbone), "a commit")
    return tmp_path


def test_only_what_the_base_lacks_is_stored_and_all_comes_back(folder, model, pretrained):
    stored = safetensors.numpy.load_file(folder / "adapter.safetensors")
    assert stored.keys() & pretrained.weights.keys() == {"embeddings/history"}
    found = adapters.read_adapter(folder, pretrained)
    assert (found.spec, found.vocabulary) == (model.spec, model.vocabulary)
    assert found.weights.keys() == model.weights.keys()
    for name, value in model.weights.items():
        np.testing.assert_allclose(found.weights[name], value, atol=2e-3 * (name in stored))


def test_another_base_is_refused(folder, pretrained):
    name = "layer_2/output/bias"
    for other in (
        replace(pretrained, weights=pretrained.weights | {name: pretrained.weights[name] + 1e-3}),
        replace(pretrained, vocabulary=pretrained.vocabulary[::-1]),
    ):
        with pytest.raises(InputError, match="not the weights that the adapter was trained on"):
            adapters.read_adapter(folder, other)


def test_a_damaged_adapter_is_refused(folder, pretrained):
    path = folder / "adapter.safetensors"
    path.write_bytes(path.read_bytes()[:-2])
    with pytest.raises(InputError, match="adapter.safetensors: damaged"):
        adapters.read_adapter(folder, pretrained)


def test_the_bundled_adapter_is_the_default_model(folder, model, monkeypatch):
    monkeypatch.setattr(adapters, "BUNDLED_FOLDER", folder)
    assert Reader.load()._predictor.spec == loading.trained_spec("bundled") == model.spec
