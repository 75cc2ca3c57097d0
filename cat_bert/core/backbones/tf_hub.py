"""Reads a TF Hub BERT. It has no input for a history embedding, so its variables are copied."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from cat_bert.config import MAX_HISTORY_TURNS, EncoderConfig, FeatureConfig, ModelSpec
from cat_bert.core.backbones.tf_hub_cache import resolve_saved_model
from cat_bert.core.modeling.encoder import HISTORY_EMBEDDING, by_stored_name
from cat_bert.core.modeling.model import CatBert
from cat_bert.core.storage.bundle import Bundle, Weights, read_vocabulary
from cat_bert.errors import InputError, first_line

_TOLERANCE = 1e-3


def load(handle: str) -> Bundle:
    # A recent GPU multiplies float32 as TF32, which would put a good copy over the tolerance.
    with tf.device("/CPU:0"):
        return _copy(handle)


def _copy(handle: str) -> Bundle:
    model = _open(handle)
    if not all(hasattr(model, name) for name in ("variables", "vocab_file", "do_lower_case")):
        raise InputError(f"{handle}: not a TF Hub BERT encoder; it carries no vocabulary")
    weights = {name: value.numpy() for name, value in by_stored_name(model.variables).items()}
    try:
        config = _encoder_config(weights)
    except KeyError as error:
        raise InputError(f"{handle}: the encoder weight {error.args[0]} is missing") from None
    weights[HISTORY_EMBEDDING] = np.zeros((MAX_HISTORY_TURNS + 1, config.hidden_size), np.float32)
    vocabulary = read_vocabulary(Path(model.vocab_file.asset_path.numpy().decode()))
    spec = ModelSpec(config, bool(model.do_lower_case.numpy()), FeatureConfig(config.max_positions))
    try:
        return Bundle(_matching_spec(model, spec, weights), vocabulary, weights)
    except InputError as error:
        raise InputError(f"{handle}: {error}") from None


def _open(handle: str) -> Any:
    folder = resolve_saved_model(handle)
    try:
        return tf.saved_model.load(folder)
    except Exception as error:  # Loading raises many kinds of error.
        where = "" if folder == handle else f"; delete {folder} to fetch it again"
        raise InputError(f"{handle}: cannot load it ({first_line(error)}){where}") from None


def _encoder_config(weights: Weights) -> EncoderConfig:
    hidden_size, num_heads, _ = weights["layer_0/query/kernel"].shape
    return EncoderConfig(
        vocab_size=len(weights["embeddings/word"]),
        hidden_size=hidden_size,
        num_layers=len({name.split("/")[0] for name in weights if name.startswith("layer_")}),
        num_heads=num_heads,
        inner_size=len(weights["layer_0/intermediate/bias"]),
        max_positions=len(weights["embeddings/position"]),
        type_vocab_size=len(weights["embeddings/type"]),
        approximate_gelu=True,
    )


def _matching_spec(model: Any, spec: ModelSpec, weights: Weights) -> ModelSpec:
    """Checks the copy on a test input. Variables do not say which GELU they use, so try both."""
    ids = tf.range(16)[None] % spec.encoder.vocab_size
    test_input = {"input_word_ids": ids, "input_type_ids": ids % 2, "input_mask": tf.ones_like(ids)}
    expected = model(test_input, training=False)["sequence_output"]
    errors = {}
    for approximate in (True, False):
        candidate = replace(spec, encoder=replace(spec.encoder, approximate_gelu=approximate))
        copy = CatBert(candidate, heads={})
        copy.load(weights)
        layers = copy.encoder(test_input | {"history_answer_ids": 0 * ids})
        errors[float(tf.reduce_max(tf.abs(layers[-1] - expected)))] = candidate
    if not min(errors) < _TOLERANCE:
        raise InputError(f"not a plain BERT: a copy of its weights is off by {min(errors):.2g}")
    return errors[min(errors)]
