"""Writes and reads exports: a SavedModel or a LiteRT file, with its vocabulary and settings."""

from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import tensorflow as tf

from cat_bert import files
from cat_bert.config import ModelSpec
from cat_bert.errors import InputError
from cat_bert.inference import int8
from cat_bert.modeling.architectures import build_network
from cat_bert.modeling.bundle import Bundle, nested, read_tensors, read_vocabulary, write_vocabulary
from cat_bert.modeling.network import Network
from cat_bert.storage import formats, writing

FORMAT = "cat-bert export"
FORMAT_VERSION = 5
MANIFEST = "cat_bert.json"
_VOCABULARY = "vocab.txt"
_LITERT = "model.tflite"


class Int8Export(NamedTuple):
    spec: ModelSpec
    vocabulary: list[str]
    path: Path


def write_export(bundle: Bundle, path: Path, as_int8: bool = False) -> None:
    """`path` must be new or an empty folder. It appears whole or not at all."""
    with writing.staged(path, tf.errors.OpError) as folder:
        write_vocabulary(folder / _VOCABULARY, bundle.vocabulary)
        if as_int8:
            (folder / _LITERT).write_bytes(int8.convert(bundle))
        else:
            _save_model(build_network(bundle.spec, bundle.weights), folder)
        # TensorFlow keeps checksums for its own variables.
        checked = [_VOCABULARY, _LITERT] if as_int8 else [_VOCABULARY]
        manifest = {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "kind": "int8" if as_int8 else "saved_model",
            "model": asdict(bundle.spec),
            "sha256": {name: files.sha256(folder / name) for name in checked},
        }
        writing.write_json(folder / MANIFEST, manifest)


def _save_model(model: Network, folder: Path) -> None:
    def signature(task: str) -> Any:
        @tf.function
        def logits(**batch: tf.Tensor) -> dict[str, tf.Tensor]:
            columns = model(batch, task)
            classes = {"class_logits": columns[:, 0, 2:]} if columns.shape[-1] > 2 else {}
            return {"start_logits": columns[..., 0], "end_logits": columns[..., 1]} | classes

        return logits.get_concrete_function(**model.batch_signature())

    module = tf.Module()
    module.model = nested(model.named_variables())
    named = {variable.ref() for variable in model.named_variables().values()}
    module.unused = [v for v in model.weights if v.ref() not in named]  # BERT's pooler.
    signatures = {task: signature(task) for task in model.spec.tasks}
    signatures["serving_default"] = signatures[model.spec.tasks[0]]
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    tf.saved_model.save(module, str(folder), signatures, options)


def read_export(path: Path) -> Bundle | Int8Export:
    """Takes the weights by name, and never runs the SavedModel's own graph."""
    manifest = formats.read_versioned(path / MANIFEST, FORMAT, FORMAT_VERSION)
    with formats.parsing(path / MANIFEST):
        spec = ModelSpec.from_dict(manifest["model"])
        is_int8 = manifest["kind"] == "int8"
        checked = [_VOCABULARY, _LITERT] if is_int8 else [_VOCABULARY]
        checksums = {path / name: manifest["sha256"][name] for name in checked}
    for file, sha256 in checksums.items():
        if not file.is_file() or files.sha256(file) != sha256:
            raise InputError(f"{file}: damaged or missing")
    vocabulary = read_vocabulary(path / _VOCABULARY, spec.byte_pairs)
    if is_int8:
        return Int8Export(spec, vocabulary, path / _LITERT)
    return Bundle(spec, vocabulary, read_tensors(path / "variables" / "variables", "model"))
