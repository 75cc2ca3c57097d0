"""Reads a Hugging Face BERT, DistilBERT or RoBERTa, from the hub or a folder, with no PyTorch."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import huggingface_hub
import ml_dtypes  # noqa: F401  Lets NumPy hold checkpoints saved in bfloat16.
import numpy as np
import safetensors.numpy

from cat_bert import files
from cat_bert.byte_pairs import ALPHABET
from cat_bert.config import MAX_HISTORY_TURNS, Calibration, EncoderConfig, FeatureConfig, ModelSpec
from cat_bert.errors import InputError, first_line
from cat_bert.modeling.bundle import Bundle, Weights, read_vocabulary
from cat_bert.modeling.encoder import HISTORY_EMBEDDING
from cat_bert.storage import formats

# The name of a question-answering checkpoint's one head.
HEAD = "pretrained"

# Our name, then BERT's and DistilBERT's.
_SETTINGS = {
    "vocab_size": ("vocab_size", "vocab_size"),
    "hidden_size": ("hidden_size", "dim"),
    "num_layers": ("num_hidden_layers", "n_layers"),
    "num_heads": ("num_attention_heads", "n_heads"),
    "inner_size": ("intermediate_size", "hidden_dim"),
    "max_positions": ("max_position_embeddings", "max_position_embeddings"),
}
_SUBLAYERS = {
    "query": ("attention.self.query", "attention.q_lin"),
    "key": ("attention.self.key", "attention.k_lin"),
    "value": ("attention.self.value", "attention.v_lin"),
    "attention_output": ("attention.output.dense", "attention.out_lin"),
    "attention_norm": ("attention.output.LayerNorm", "sa_layer_norm"),
    "intermediate": ("intermediate.dense", "ffn.lin1"),
    "output": ("output.dense", "ffn.lin2"),
    "output_norm": ("output.LayerNorm", "output_layer_norm"),
}
_GELU_IS_APPROXIMATE = {"gelu": False, "gelu_new": True, "gelu_pytorch_tanh": True}


def load_huggingface(name: str) -> Bundle:
    """A checkpoint with a span head comes back able to answer, one turn at a time."""
    settings = files.read_json_object(_require(name, "config.json"))
    distilled = settings.get("model_type") == "distilbert"
    is_roberta = settings.get("model_type") == "roberta"
    config = _encoder_config(name, settings, distilled)
    vocabulary = (_byte_pairs if is_roberta else _wordpieces)(name, config.vocab_size)
    tensors = _read_tensors(name)
    try:
        if is_roberta:
            config, tensors = _roberta_as_bert(config, tensors)
        weights = dict(_convert(tensors, config, distilled))
    except KeyError as error:
        raise InputError(f"{name}: the encoder weight {error.args[0]} is missing") from None
    except ValueError:
        raise InputError(f"{name}: its weights do not have the sizes in config.json") from None
    spec = ModelSpec(
        config,
        not is_roberta and _is_uncased(name, vocabulary),
        FeatureConfig(
            min(config.max_positions, 384), history_questions=0, history_turns=0, no_answer="cls"
        ),
        tasks=(HEAD,) if "qa_outputs.weight" in tensors else (),
        calibration={HEAD: Calibration(null_threshold=None)},
        byte_pairs=is_roberta,
    )
    return Bundle(spec, vocabulary, weights)


def _fetch(name: str, file: str) -> Path | None:
    if Path(name).is_dir():
        return Path(name, file) if Path(name, file).is_file() else None
    try:
        return Path(huggingface_hub.hf_hub_download(name, file))
    except huggingface_hub.errors.EntryNotFoundError:
        return None
    except Exception as error:  # The hub's client raises its HTTP library's errors as they come.
        raise InputError(
            f"{name}: not a folder, and not a model that Hugging Face serves ({first_line(error)})"
        ) from None


def _require(name: str, file: str) -> Path:
    if path := _fetch(name, file):
        return path
    if Path(name).is_dir():
        raise InputError(f"{name}: not a model; the folder has no {file}")
    raise InputError(f"{name}: not a folder, and its {file} cannot be fetched from Hugging Face")


def _encoder_config(name: str, settings: dict[str, Any], distilled: bool) -> EncoderConfig:
    kind = settings.get("model_type", "bert")
    activation = settings.get("activation" if distilled else "hidden_act", "gelu")
    positions = settings.get("position_embedding_type", "absolute")
    if kind not in ("bert", "distilbert", "roberta"):
        raise InputError(f"{name}: a {kind} model; only BERT, DistilBERT and RoBERTa are supported")
    if activation not in _GELU_IS_APPROXIMATE or positions != "absolute":
        raise InputError(f"{name}: {activation} with {positions} positions is not supported")
    sizes = {}
    for ours, theirs in _SETTINGS.items():
        if not isinstance(size := settings.get(theirs[distilled]), int):
            raise InputError(f"{name}: config.json has no {theirs[distilled]}")
        sizes[ours] = size
    return EncoderConfig(
        **sizes,
        type_vocab_size=settings.get("type_vocab_size", 2),
        approximate_gelu=_GELU_IS_APPROXIMATE[activation],
        norm_epsilon=settings.get("layer_norm_eps", 1e-12),
    )


def _wordpieces(name: str, size: int) -> list[str]:
    vocabulary = read_vocabulary(_require(name, "vocab.txt"))
    if len(vocabulary) > size:
        raise InputError(f"{name}: vocab.txt is longer than the model's {size} pieces")
    return vocabulary


def _byte_pairs(name: str, size: int) -> list[str]:
    """The pieces, then the merges."""
    if path := _fetch(name, "tokenizer.json"):
        stored = files.read_json_object(path)
    else:
        path = _require(name, "vocab.json")
        lines = files.read_text(_require(name, "merges.txt")).splitlines()
        merges = [line for line in lines if line and not line.startswith("#version")]
        stored = {"model": {"vocab": files.read_json_object(path), "merges": merges}}
    with formats.parsing(path):
        ids, merges = stored["model"]["vocab"], stored["model"]["merges"]
        merges = [merge if isinstance(merge, str) else " ".join(merge) for merge in merges]
        needed = {"<s>", "</s>", *ALPHABET, *(merge.replace(" ", "") for merge in merges)}
        pieces = sorted(ids, key=ids.get)
        if needed - set(ids) or [ids[piece] for piece in pieces] != list(range(len(ids)))[:size]:
            raise InputError(f"{path}: not the byte-pair vocabulary of this model")
    return pieces + merges


def _roberta_as_bert(config: EncoderConfig, tensors: Weights) -> tuple[EncoderConfig, Weights]:
    """RoBERTa counts positions from 2, and has one segment for both question and passage."""
    positions, types = (f"embeddings.{t}_embeddings.weight" for t in ("position", "token_type"))
    tensors = tensors | {positions: tensors[positions][2:], types: tensors[types][[0, 0]]}
    return replace(config, max_positions=config.max_positions - 2, type_vocab_size=2), tensors


def _is_uncased(name: str, vocabulary: list[str]) -> bool:
    path = _fetch(name, "tokenizer_config.json")
    stated = files.read_json_object(path).get("do_lower_case") if path else None
    if stated is not None:
        return bool(stated)
    return not any(re.search("[A-Z]", piece) for piece in vocabulary if not piece.startswith("["))


def _read_tensors(name: str) -> Weights:
    path = _fetch(name, "model.safetensors")
    if path is None:
        raise InputError(
            f"{name}: cannot get model.safetensors, and pytorch_model.bin is never loaded, because "
            "unpickling can run code; if you trust the model, load it with transformers, call "
            "save_pretrained(folder) on it and its tokenizer, and give that folder"
        )
    try:
        tensors = safetensors.numpy.load_file(path)
    except safetensors.SafetensorError as error:
        raise InputError(f"{path}: damaged ({first_line(error)})") from None
    return {_plain(key): value.astype(np.float32, copy=False) for key, value in tensors.items()}


def _plain(key: str) -> str:
    key = re.sub(r"^(bert\.|distilbert\.|roberta\.)?(encoder\.|transformer\.)?", "", key)
    return key.replace(".gamma", ".weight").replace(".beta", ".bias")


def _convert(
    tensors: Weights, config: EncoderConfig, distilled: bool
) -> Iterator[tuple[str, np.ndarray]]:
    hidden = config.hidden_size
    by_head = (config.num_heads, hidden // config.num_heads)
    for table in ("word", "position"):
        yield f"embeddings/{table}", tensors[f"embeddings.{table}_embeddings.weight"]
    if distilled:  # It has no segment embedding, and zeros add nothing.
        yield "embeddings/type", np.zeros((config.type_vocab_size, hidden), np.float32)
    else:
        yield "embeddings/type", tensors["embeddings.token_type_embeddings.weight"]
    yield HISTORY_EMBEDDING, np.zeros((MAX_HISTORY_TURNS + 1, hidden), np.float32)

    sublayers = {"embeddings/norm": "embeddings.LayerNorm"}
    for i in range(config.num_layers):
        sublayers |= {f"layer_{i}/{k}": f"layer.{i}.{v[distilled]}" for k, v in _SUBLAYERS.items()}
    if "qa_outputs.weight" in tensors:
        sublayers[f"heads/{HEAD}/output"] = "qa_outputs"
    for ours, theirs in sublayers.items():
        kernel, bias = tensors[f"{theirs}.weight"].T, tensors[f"{theirs}.bias"]
        if ours.endswith(("query", "key", "value")):
            kernel, bias = kernel.reshape(hidden, *by_head), bias.reshape(by_head)
        elif ours.endswith("attention_output"):
            kernel = kernel.reshape(*by_head, hidden)
        names = ("gamma", "beta") if ours.endswith("norm") else ("kernel", "bias")
        yield f"{ours}/{names[0]}", kernel
        yield f"{ours}/{names[1]}", bias
