"""Converts a Hugging Face checkpoint's config and tensors to CAT-BERT's names and shapes."""

import re
from collections.abc import Iterator, Mapping

import numpy as np

from cat_bert.config import (
    MAX_HISTORY_TURNS,
    Calibration,
    EncoderConfig,
    FeatureConfig,
    ModelSpec,
    TokenizerKind,
)
from cat_bert.core.backbones.pretrained_files import PretrainedFiles
from cat_bert.core.storage.bundle import Weights
from cat_bert.errors import InputError

# The name of a question-answering checkpoint's one head.
HEAD = "pretrained"

_GELU_IS_APPROXIMATE = {"gelu": False, "gelu_new": True, "gelu_pytorch_tanh": True}


def encoder_config(
    checkpoint: PretrainedFiles, sizes: Mapping[str, str], activation_key: str
) -> EncoderConfig:
    """`sizes` maps each `EncoderConfig` field to its key in config.json."""
    name, settings = checkpoint.name, checkpoint.settings
    activation = str(settings.get(activation_key, "gelu"))
    positions = settings.get("position_embedding_type", "absolute")
    if activation not in _GELU_IS_APPROXIMATE or positions != "absolute":
        raise InputError(f"{name}: {activation} with {positions} positions is not supported")
    for key in sizes.values():
        if not isinstance(settings.get(key), int) or settings[key] < 1:
            raise InputError(f"{name}: config.json has no positive whole {key}")
    epsilon = settings.get("layer_norm_eps", EncoderConfig.norm_epsilon)
    if not isinstance(epsilon, int | float) or not 0 <= epsilon < 1:
        raise InputError(f"{name}: config.json's layer_norm_eps is {epsilon!r}, not a small number")
    return EncoderConfig(
        **{field: settings[key] for field, key in sizes.items()},
        type_vocab_size=settings.get("type_vocab_size", 2),
        approximate_gelu=_GELU_IS_APPROXIMATE[activation],
        norm_epsilon=epsilon,
    )


def read_weights(
    checkpoint: PretrainedFiles,
    config: EncoderConfig,
    tables: Mapping[str, str],
    sublayers: Mapping[str, str],
) -> Weights:
    """`tables` and `sublayers` map CAT-BERT's embedding and block names to Hugging Face's."""
    tensors = {_normalize_name(key): value for key, value in checkpoint.tensors().items()}
    try:
        return dict(_convert(tensors, config, tables, sublayers))
    except KeyError as error:
        problem = f"the encoder weight {error.args[0]} is missing"
    except ValueError:
        problem = "its weights do not have the sizes in config.json"
    raise InputError(f"{checkpoint.name}: {problem}")


def model_spec(
    config: EncoderConfig,
    weights: Weights,
    *,
    lower_case: bool,
    tokenizer: TokenizerKind = "wordpieces",
) -> ModelSpec:
    """A checkpoint with a span head can answer, one turn at a time, and abstains on [CLS]."""
    return ModelSpec(
        config,
        lower_case,
        FeatureConfig(
            min(config.max_positions, 384), history_questions=0, history_turns=0, no_answer="cls"
        ),
        tasks=(HEAD,) if f"heads/{HEAD}/output/kernel" in weights else (),
        calibration={HEAD: Calibration()},
        tokenizer=tokenizer,
    )


def _normalize_name(key: str) -> str:
    key = re.sub(r"^(bert\.|distilbert\.|roberta\.)?(encoder\.|transformer\.)?", "", key)
    return key.replace(".gamma", ".weight").replace(".beta", ".bias")


def _convert(
    tensors: Weights, config: EncoderConfig, tables: Mapping[str, str], sublayers: Mapping[str, str]
) -> Iterator[tuple[str, np.ndarray]]:
    hidden = config.hidden_size
    head_shape = (config.num_heads, hidden // config.num_heads)
    for target, source in tables.items():
        yield f"embeddings/{target}", tensors[f"embeddings.{source}.weight"]
    yield "embeddings/history", np.zeros((MAX_HISTORY_TURNS + 1, hidden), np.float32)

    layers = {"embeddings/norm": "embeddings.LayerNorm"}
    for i in range(config.num_layers):
        layers |= {f"layer_{i}/{name}": f"layer.{i}.{key}" for name, key in sublayers.items()}
    if "qa_outputs.weight" in tensors:
        layers[f"heads/{HEAD}/output"] = "qa_outputs"
    for target, source in layers.items():
        kernel, bias = tensors[f"{source}.weight"].T, tensors[f"{source}.bias"]
        if target.endswith(("query", "key", "value")):
            kernel, bias = kernel.reshape(hidden, *head_shape), bias.reshape(head_shape)
        elif target.endswith("attention_output"):
            kernel = kernel.reshape(*head_shape, hidden)
        names = ("gamma", "beta") if target.endswith("norm") else ("kernel", "bias")
        yield f"{target}/{names[0]}", kernel
        yield f"{target}/{names[1]}", bias
