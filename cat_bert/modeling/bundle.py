"""A model as plain data. Backbones, checkpoints and exports all load into this one form."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from cat_bert import files
from cat_bert.config import ModelSpec
from cat_bert.errors import InputError
from cat_bert.storage import writing

Weights = dict[str, np.ndarray]

_VALUE_SUFFIX = "/.ATTRIBUTES/VARIABLE_VALUE"


@dataclass(frozen=True)
class Bundle:
    spec: ModelSpec
    vocabulary: list[str]
    weights: Weights  # Under the names that docs/formats.md lists.


def read_vocabulary(path: Path, byte_pairs: bool = False) -> list[str]:
    # Not `splitlines`: some pieces are characters that it takes for line ends.
    vocabulary = files.read_text(path, utf8_only=True).removesuffix("\n").split("\n")
    kind = "RoBERTa" if byte_pairs else "BERT"
    for piece in ("<s>", "</s>") if byte_pairs else ("[CLS]", "[SEP]", "[UNK]"):
        if piece not in vocabulary:
            raise InputError(f"{path}: not a {kind} vocabulary; it has no {piece}")
    return vocabulary


def write_vocabulary(path: Path, vocabulary: list[str]) -> None:
    writing.write_text(path, "\n".join(vocabulary) + "\n")


def nested(variables: Mapping[str, tf.Variable]) -> dict[str, Any]:
    """Variables as a tree that TensorFlow saves under our names.

    Saving the Keras layers instead would tie stored files to Model Garden's private attributes.
    """
    tree: dict[str, Any] = {}
    for name, variable in variables.items():
        *path, leaf = name.split("/")
        branch = tree
        for key in path:
            branch = branch.setdefault(key, {})
        branch[leaf] = variable
    return tree


def read_tensors(checkpoint: Path, root: str) -> Weights:
    """The tensors saved from `nested` under `root`. TensorFlow verifies their checksums."""
    try:
        reader = tf.train.load_checkpoint(str(checkpoint))
        return {
            key.removeprefix(f"{root}/").removesuffix(_VALUE_SUFFIX): reader.get_tensor(key)
            for key in sorted(reader.get_variable_to_shape_map())
            if key.startswith(f"{root}/")
        }
    except (tf.errors.OpError, IndexError, RuntimeError, ValueError):
        raise InputError(f"{checkpoint}: the saved weights are damaged or incomplete") from None
