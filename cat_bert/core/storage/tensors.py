"""Weights in TensorFlow checkpoints, under CAT-BERT's stored names."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tensorflow as tf

from cat_bert.core.storage.bundle import Weights
from cat_bert.errors import InputError

_VALUE_SUFFIX = "/.ATTRIBUTES/VARIABLE_VALUE"


def nested(variables: Mapping[str, tf.Variable]) -> dict[str, Any]:
    """Variables as a tree that TensorFlow saves under their stored names.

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
