"""Turns a Hugging Face embedder or reranker into what LiteRT runs, and caches the default two."""

import hashlib
import json
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import safetensors.numpy

from cat_bert.core import files
from cat_bert.core.backbones import bert
from cat_bert.core.backbones.conversion import encoder_config, model_spec, read_weights
from cat_bert.core.backbones.pretrained_files import PretrainedFiles
from cat_bert.core.paths import BUNDLED_FOLDER
from cat_bert.core.storage import model_cache
from cat_bert.core.storage.bundle import Bundle
from cat_bert.errors import InputError

Role = Literal["embedder", "reranker"]

_PINS = BUNDLED_FOLDER / "search_models.json"
_HEAD = (
    "bert.pooler.dense.weight",
    "bert.pooler.dense.bias",
    "classifier.weight",
    "classifier.bias",
)

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Settings:
    """What sentence-transformers would do with the model."""

    version: str  # Changes with its weights, and with our code that runs it.
    max_tokens: int
    pooling: Literal["mean", "cls"] = "mean"
    question_prefix: str = ""
    passage_prefix: str = ""


class ModelFiles(NamedTuple):
    settings: Settings
    graph: bytes
    tokenizer: str  # The publisher's tokenizer.json, of whichever kind.
    head: dict[str, np.ndarray]  # A reranker's last two layers.


def bundled(role: Role) -> ModelFiles:
    """Downloaded and converted on first use."""
    pin = _pin(role)

    def download_and_convert() -> model_cache.Files:
        logger.info("Preparing the search's %s, %s", role, pin["model"])
        settings, graph, tokenizer, head = fetch_bundled(role)
        return {
            "settings.json": json.dumps(vars(settings)).encode(),
            "model.tflite": graph,
            "tokenizer.json": tokenizer.encode(),
            "head.safetensors": safetensors.numpy.save(head),
        }

    cached = model_cache.cached(role, _version(pin["sha256"]), download_and_convert)
    return ModelFiles(
        Settings(**json.loads(cached["settings.json"])),
        cached["model.tflite"],
        cached["tokenizer.json"].decode(),
        safetensors.numpy.load(cached["head.safetensors"]),
    )


def fetch_bundled(role: Role) -> ModelFiles:
    """From Hugging Face's cache or its hub, at a pinned commit, and checked by its hash."""
    pin = _pin(role)
    model = convert(pin["model"], role, pin["revision"])
    if model.settings.version != _version(pin["sha256"]):
        raise InputError(
            f"{pin['model']}: not the weights that were pinned; delete that model from the "
            "Hugging Face cache, and it will be fetched again"
        )
    return model


def _pin(role: Role) -> dict[str, str]:
    return json.loads(_PINS.read_text("utf-8"))[role]


def convert(name: str, role: Role, revision: str | None = None, as_int8: bool = True) -> ModelFiles:
    from cat_bert.core.runtimes.litert.network import encoder_file

    checkpoint = PretrainedFiles(name, revision)
    if (kind := checkpoint.settings.get("model_type", "bert")) != "bert":
        raise InputError(f"{name}: a {kind} model; the search takes a BERT")
    tokenizer = checkpoint.require("tokenizer.json")
    config = encoder_config(checkpoint, bert.SIZES, "hidden_act")
    weights = read_weights(checkpoint, config, bert.TABLES, bert.SUBLAYERS)
    graph = encoder_file(
        Bundle(model_spec(config, weights, lower_case=False), [], weights), as_int8
    )
    version = _version(content_hash(checkpoint))
    if role == "reranker":
        tensors = checkpoint.tensors()
        settings, head = Settings(version, config.max_positions), {n: tensors[n] for n in _HEAD}
    else:
        settings, head = _embedder_settings(checkpoint, version, config.max_positions), {}
    return ModelFiles(settings, graph, files.read_text(tokenizer, utf8_only=True), head)


def content_hash(checkpoint: PretrainedFiles) -> str:
    names = ("config.json", "tokenizer.json", "model.safetensors")
    hashes = (files.sha256(checkpoint.require(name)) for name in names)
    return hashlib.sha256("".join(hashes).encode()).hexdigest()


def _embedder_settings(checkpoint: PretrainedFiles, version: str, positions: int) -> Settings:
    def settings(file: str) -> dict[str, Any]:
        return files.read_json_object(path) if (path := checkpoint.optional(file)) else {}

    pooling = settings("1_Pooling/config.json")
    modes = {key for key, is_on in pooling.items() if key.startswith("pooling_mode_") and is_on}
    kinds = {"pooling_mode_mean_tokens": "mean", "pooling_mode_cls_token": "cls"}
    kind = pooling.get("pooling_mode") or "+".join(kinds.get(mode, mode) for mode in sorted(modes))
    modules = checkpoint.optional("modules.json")
    if kind not in ("mean", "cls") or (modules and b"Dense" in modules.read_bytes()):
        raise InputError(
            f"{checkpoint.name}: not a sentence-transformers model that pools by the mean or by "
            "[CLS], with no dense layer after that"
        )
    most = min(settings("sentence_bert_config.json").get("max_seq_length") or positions, positions)
    prompts = settings("config_sentence_transformers.json").get("prompts") or {}
    if "e5-" in checkpoint.name.lower() and not any(prompts.values()):  # Only its card says so.
        prompts = {"query": "query: ", "passage": "passage: "}
    passage_prefix = prompts.get("passage") or prompts.get("document", "")
    return Settings(
        version, most, "cls" if kind == "cls" else "mean", prompts.get("query", ""), passage_prefix
    )


def _version(weights_hash: str) -> str:
    return model_cache.version_of(
        weights_hash, Path(__file__), Path(__file__).with_name("models.py")
    )
