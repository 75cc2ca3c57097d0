import functools
import http.server
import json
import shutil
import threading

import numpy as np
import pytest
import tensorflow as tf
from scipy.special import erf, softmax

from cat_bert import InputError
from cat_bert.config import ModelSpec
from cat_bert.core.backbones import tf_hub
from cat_bert.core.backbones.loading import load_backbone
from cat_bert.core.decoding.n_best import NBest
from cat_bert.core.dialogue import Span
from cat_bert.core.modeling.architectures import build_network
from cat_bert.core.modeling.network import pad_batch
from cat_bert.core.runtimes.cpu import CpuRuntime
from cat_bert.core.runtimes.reference import ReferenceRuntime
from cat_bert.core.storage.formats import as_stored, parse
from tests import miniature

BATCH = pad_batch(miniature.examples([20, 13]))


def numpy_bert(tensors, ids, types):
    """BERT's forward pass, straight from Hugging Face's tensors."""

    def linear(x, name):
        return x @ tensors[f"bert.{name}.weight"].T + tensors[f"bert.{name}.bias"]

    def norm(x, name):
        x = (x - x.mean(-1, keepdims=True)) / x.std(-1, keepdims=True)
        return x * tensors[f"bert.{name}.LayerNorm.weight"] + tensors[f"bert.{name}.LayerNorm.bias"]

    tables = {"word": ids, "position": np.arange(len(ids)), "token_type": types}
    x = sum(tensors[f"bert.embeddings.{name}_embeddings.weight"][i] for name, i in tables.items())
    x = norm(x, "embeddings")
    for layer in (f"encoder.layer.{i}" for i in range(miniature.LAYERS)):
        q, k, v = (
            linear(x, f"{layer}.attention.self.{name}").reshape(len(x), miniature.HEADS, -1)
            for name in ("query", "key", "value")
        )
        weights = softmax(np.einsum("qhd,khd->hqk", q, k) / np.sqrt(q.shape[-1]), axis=-1)
        mixed = np.einsum("hqk,khd->qhd", weights, v).reshape(x.shape)
        x = norm(x + linear(mixed, f"{layer}.attention.output.dense"), f"{layer}.attention.output")
        inner = linear(x, f"{layer}.intermediate.dense")
        inner *= (1 + erf(inner / np.sqrt(2))) / 2
        x = norm(x + linear(inner, f"{layer}.output.dense"), f"{layer}.output")
    return x


def encode(bundle):
    return build_network(bundle.spec, bundle.weights).encoder(BATCH)


@pytest.mark.parametrize("spelling", [("weight", "bias"), ("gamma", "beta")])
def test_a_hugging_face_bert_computes_what_its_tensors_say(tmp_path, spelling):
    tensors = miniature.tensors()
    saved = {
        name.replace("Norm.weight", f"Norm.{spelling[0]}").replace(
            "Norm.bias", f"Norm.{spelling[1]}"
        ): value
        for name, value in tensors.items()
    } | {"cls.predictions.bias": np.ones(3), "bert.embeddings.position_ids": np.arange(9)}
    bundle = load_backbone(str(miniature.write_checkpoint(tmp_path, saved)))
    expected = numpy_bert(tensors, BATCH["input_word_ids"][0], BATCH["input_type_ids"][0])
    np.testing.assert_allclose(encode(bundle)[-1][0], expected, atol=1e-5)


def test_a_roberta_counts_positions_from_2_and_has_one_segment(tmp_path):
    bundle = load_backbone(str(miniature.write_roberta(tmp_path)))
    tensors, positions = miniature.tensors(), "bert.embeddings.position_embeddings.weight"
    tensors[positions] = tensors[positions][2:]
    expected = numpy_bert(tensors, BATCH["input_word_ids"][0], np.zeros(20, int))
    np.testing.assert_allclose(encode(bundle)[-1][0], expected, atol=1e-5)
    assert bundle.spec.encoder.max_positions == miniature.POSITIONS - 2


def test_both_encoders_give_pytorchs_logits_with_the_checkpoints_own_epsilon(tmp_path):
    # From transformers 5.27 on PyTorch 2.13. The epsilon is large so that every LayerNorm shows it.
    expected = [
        [1.59849, 1.07630, 1.32398, 1.42966, 0.86883, 1.35482],
        [0.28752, -0.26416, -0.08539, 0.09316, -0.36932, -0.11241],
    ]
    config = miniature.write_roberta(tmp_path) / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"layer_norm_eps": 0.01}))
    bundle = load_backbone(str(tmp_path))
    model, [head] = build_network(bundle.spec, bundle.weights), bundle.spec.tasks
    ids = np.array([0, 70, 150, 30, 200, 90], np.int32)
    window = {"input_word_ids": ids, "input_type_ids": 0 * ids, "history_answer_ids": 0 * ids}
    for runtime in (CpuRuntime(model, [head], "fp32"), ReferenceRuntime(model, head)):
        [logits] = runtime.logits([window])
        np.testing.assert_allclose([logits.start, logits.end], expected, atol=1e-3)


def test_a_roberta_stored_with_no_epsilon_keeps_the_one_it_was_trained_with(pretrained):
    stored = as_stored(pretrained.spec) | {"tokenizer": "byte_pairs"}
    del stored["encoder"]["norm_epsilon"]
    assert parse(stored, ModelSpec, "spec").encoder.norm_epsilon == 1e-12


@pytest.mark.parametrize("write", [miniature.write_checkpoint, miniature.write_roberta])
@pytest.mark.parametrize(("no_answer", "kind"), [(2.99, "span"), (3.01, "none")])
def test_a_checkpoint_abstains_once_cls_beats_its_best_span(tmp_path, write, no_answer, kind):
    spec = load_backbone(str(write(tmp_path))).spec
    [calibration] = spec.calibration.values()
    best, _ = NBest("Ana", [(Span(0, 3), 3.0)], no_answer).rank(calibration)
    assert (spec.features.no_answer, best.kind) == ("cls", kind)


def test_a_roberta_may_keep_its_byte_pairs_in_two_files(tmp_path):
    expected = load_backbone(str(miniature.write_roberta(tmp_path))).vocabulary
    model = json.loads((tmp_path / "tokenizer.json").read_text())["model"]
    (tmp_path / "tokenizer.json").unlink()
    (tmp_path / "vocab.json").write_text(json.dumps(model["vocab"]))
    merges = "\n".join(["#version: 0.2", *model["merges"], ""])
    (tmp_path / "merges.txt").write_text(merges, encoding="utf-8")
    assert load_backbone(str(tmp_path)).vocabulary == expected


@pytest.mark.parametrize("lower_case", [False, True])
def test_a_bert_may_keep_its_wordpieces_in_tokenizer_json_alone(tmp_path, lower_case):
    tokens = list(dict.fromkeys(miniature.vocabulary()))
    model = {"type": "WordPiece", "vocab": {token: id for id, token in enumerate(tokens)}}
    tokenizer = {"model": model, "normalizer": {"lowercase": lower_case}}
    (miniature.write_checkpoint(tmp_path) / "vocab.txt").unlink()
    (tmp_path / "tokenizer.json").write_text(json.dumps(tokenizer))
    bundle = load_backbone(str(tmp_path))
    assert (bundle.vocabulary, bundle.spec.lower_case) == (tokens, lower_case)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"merges": ["q z"]}, "not the byte-pair vocabulary"),
        ({"vocab": {"<s>": 0}}, "not the byte-pair vocabulary"),
        ({"merges": None}, "damaged"),
    ],
)
def test_a_roberta_with_another_tokenizer_is_refused(tmp_path, change, message):
    with pytest.raises(InputError, match=f"tokenizer.json: {message}"):
        load_backbone(str(miniature.write_roberta(tmp_path, **change)))


def test_casing_comes_from_the_tokenizer_config_or_else_the_vocabulary(tmp_path):
    miniature.write_checkpoint(tmp_path)
    assert load_backbone(str(tmp_path)).spec.lower_case
    (tmp_path / "vocab.txt").write_text("[UNK]\n[CLS]\n[SEP]\nThe\n")
    assert not load_backbone(str(tmp_path)).spec.lower_case
    (tmp_path / "tokenizer_config.json").write_text('{"do_lower_case": true}')
    assert load_backbone(str(tmp_path)).spec.lower_case


def test_a_missing_encoder_weight_is_an_error(tmp_path):
    tensors = miniature.tensors()
    del tensors["bert.encoder.layer.1.output.dense.bias"]
    with pytest.raises(InputError, match="layer.1.output.dense.bias is missing"):
        load_backbone(str(miniature.write_checkpoint(tmp_path, tensors)))


def test_damaged_weights_and_other_architectures_are_refused(tmp_path):
    (miniature.write_checkpoint(tmp_path) / "model.safetensors").write_bytes(b"cut")
    with pytest.raises(InputError, match="model.safetensors: damaged"):
        load_backbone(str(tmp_path))
    with pytest.raises(InputError, match="a deberta model"):
        load_backbone(str(miniature.write_checkpoint(tmp_path, model_type="deberta")))


@pytest.fixture(scope="module")
def hub_model(tmp_path_factory, backbone):
    """Written by the tool that made the BERT models on TF Hub."""
    from official.nlp.configs import encoders
    from official.nlp.tools import export_tfhub_lib

    folder = tmp_path_factory.mktemp("hub")
    sizes = encoders.BertEncoderConfig(
        vocab_size=len(miniature.vocabulary()),
        hidden_size=16,
        num_layers=2,
        num_attention_heads=4,
        intermediate_size=24,
        max_position_embeddings=128,
    )
    config = encoders.EncoderConfig(type="bert", bert=sizes)
    _, pretrainer = export_tfhub_lib._create_model(encoder_config=config, with_mlm=True)
    random = np.random.default_rng(0)
    for variable in pretrainer.weights:
        variable.assign(random.normal("gamma" in variable.name, 0.4, variable.shape))
    export_tfhub_lib.export_model(
        str(folder / "model"),
        encoder_config=config,
        model_checkpoint_path=tf.train.Checkpoint(**pretrainer.checkpoint_items).save(folder / "c"),
        with_mlm=True,
        vocab_file=str(backbone / "vocab.txt"),
        do_lower_case=True,
    )
    return folder / "model"


def test_a_hub_saved_model_is_matched_layer_by_layer(hub_model):
    bundle = load_backbone(str(hub_model))
    inputs = {name: tf.constant(value) for name, value in BATCH.items() if name.startswith("input")}
    expected = tf.saved_model.load(hub_model)(inputs, training=False)["encoder_outputs"]
    np.testing.assert_allclose(encode(bundle), expected, atol=1e-4)
    assert (bundle.vocabulary, bundle.spec.lower_case) == (miniature.vocabulary(), True)


def test_a_hub_copy_is_checked_on_the_cpu_whatever_the_default_device(hub_model, monkeypatch):
    used = []

    def noting(model, spec, weights):
        used.extend([model.variables[0].device, tf.range(2).device])
        return spec

    monkeypatch.setattr(tf_hub, "_matching_spec", noting)
    with tf.device("/CPU:1"):  # Stands in for a GPU.
        load_backbone(str(hub_model))
    assert [device[-5:] for device in used] == ["CPU:0"] * 2


def test_a_hub_model_with_a_missing_weight_is_an_error(hub_model, monkeypatch):
    model = tf.saved_model.load(hub_model)
    model.variables = [v for v in model.variables if "layer_1/output/bias" not in v.name]
    monkeypatch.setattr(tf_hub, "_open", lambda handle: model)
    with pytest.raises(InputError, match="layer_1/output/bias is missing"):
        load_backbone(str(hub_model))


def test_a_hub_handle_is_downloaded_and_a_dead_one_is_named(hub_model, tmp_path, monkeypatch):
    monkeypatch.setenv("TFHUB_CACHE_DIR", str(tmp_path / "cache"))
    shutil.make_archive(tmp_path / "bert", "gztar", hub_model)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        site = f"http://127.0.0.1:{server.server_port}"
        assert load_backbone(f"{site}/bert.tar.gz").spec.encoder.num_heads == 4
        with pytest.raises(InputError, match=f"{site}/gone: cannot load it .*404"):
            load_backbone(f"{site}/gone")
        server.shutdown()
