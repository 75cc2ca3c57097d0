"""A model stored as a delta on a public base model: adapters, history embedding and heads."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.numpy

from cat_bert.config import ModelSpec
from cat_bert.core import files, paths
from cat_bert.core.storage import formats
from cat_bert.core.storage.bundle import Bundle, Weights, vocabulary_hash
from cat_bert.errors import InputError

BUNDLED_FOLDER = paths.BUNDLED_FOLDER
_SETTINGS, _WEIGHTS = "adapter.json", "adapter.safetensors"


@dataclass(frozen=True)
class Manifest:
    base: str  # A Hugging Face id.
    base_revision: str
    base_sha256: str
    weights_sha256: str
    model: ModelSpec


def read_manifest(folder: Path) -> Manifest:
    return formats.ADAPTER.read(folder / _SETTINGS, Manifest)


def read_adapter(folder: Path, base: Bundle) -> Bundle:
    manifest, path = read_manifest(folder), folder / _WEIGHTS
    if files.sha256(path) != manifest.weights_sha256:
        raise InputError(f"{path}: damaged; install cat-bert again")
    if _hash(base) != manifest.base_sha256:
        raise InputError(
            f"{manifest.base}: not the weights that the adapter was trained on; delete that model "
            "from the Hugging Face cache, and it will be fetched again"
        )
    delta = {n: v.astype(np.float32) for n, v in safetensors.numpy.load_file(path).items()}
    return Bundle(manifest.model, base.vocabulary, _without_heads(base) | delta)


def write_adapter(folder: Path, model: Bundle, base: Bundle, name: str, revision: str) -> None:
    """Saves, in float16, each weight that the base lacks or that differs from the base's."""
    shared = _without_heads(base)
    delta = {
        n: value.astype(np.float16)
        for n, value in model.weights.items()
        if n not in shared or not np.array_equal(value, shared[n])
    }
    (folder / _WEIGHTS).write_bytes(safetensors.numpy.save(delta))
    manifest = Manifest(name, revision, _hash(base), files.sha256(folder / _WEIGHTS), model.spec)
    formats.ADAPTER.write(folder / _SETTINGS, manifest)


def _without_heads(base: Bundle) -> Weights:
    heads = tuple(f"heads/{task}/" for task in base.spec.tasks)
    return {name: value for name, value in base.weights.items() if not name.startswith(heads)}


def _hash(base: Bundle) -> str:
    digest = hashlib.sha256(vocabulary_hash(base.vocabulary).encode())
    for _, value in sorted(_without_heads(base).items()):
        digest.update(np.ascontiguousarray(value).data)
    return digest.hexdigest()
