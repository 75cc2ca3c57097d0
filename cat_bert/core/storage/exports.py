"""An export's folder: a SavedModel or a LiteRT file, with its vocabulary and settings."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from cat_bert.config import ModelSpec
from cat_bert.core import files
from cat_bert.core.storage import formats
from cat_bert.core.storage.bundle import Bundle, read_vocabulary, write_vocabulary
from cat_bert.errors import InputError

MANIFEST = "cat_bert.json"
LITERT = "model.tflite"
_VOCABULARY = "vocab.txt"
# TensorFlow keeps checksums for its own variables.
_CHECKED = {"saved_model": [_VOCABULARY], "int8": [_VOCABULARY, LITERT]}

Kind = Literal["saved_model", "int8"]


@dataclass(frozen=True)
class Manifest:
    kind: Kind
    model: ModelSpec
    sha256: dict[str, str]


class Int8Export(NamedTuple):
    name: str  # For error messages.
    spec: ModelSpec
    vocabulary: list[str]
    graph: bytes  # The LiteRT file.


def write_metadata(folder: Path, bundle: Bundle, kind: Kind) -> None:
    """Adds the vocabulary and the manifest to a folder that holds the model's own files."""
    write_vocabulary(folder / _VOCABULARY, bundle.vocabulary)
    hashes = {name: files.sha256(folder / name) for name in _CHECKED[kind]}
    formats.EXPORT.write(folder / MANIFEST, Manifest(kind, bundle.spec, hashes))


def read_manifest(folder: Path) -> Manifest:
    manifest = formats.EXPORT.read(folder / MANIFEST, Manifest)
    if not manifest.model.tasks:
        raise InputError(f"{folder / MANIFEST}: damaged: model.tasks is empty")
    return manifest


def read_export(folder: Path) -> Bundle | Int8Export:
    """Takes the weights by name, and never runs the SavedModel's own graph."""
    manifest = read_manifest(folder)
    for path in (folder / name for name in _CHECKED[manifest.kind]):
        if not path.is_file() or files.sha256(path) != manifest.sha256.get(path.name):
            raise InputError(f"{path}: damaged or missing")
    vocabulary = read_vocabulary(folder / _VOCABULARY, manifest.model.tokenizer)
    if manifest.kind == "int8":
        return Int8Export(str(folder), manifest.model, vocabulary, (folder / LITERT).read_bytes())

    from cat_bert.core.storage.tensors import read_tensors

    return Bundle(manifest.model, vocabulary, read_tensors(folder / "variables/variables", "model"))
