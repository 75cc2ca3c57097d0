"""A variable with its role, which decides when and how it is trained."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import tensorflow as tf

from cat_bert.config import Part

# "words" and "history" are those two embeddings, and "embedding" is any other.
Role = Literal["words", "history", "embedding", "kernel", "bias", "norm", "adapter"]
Initializer = Callable[[tuple[int, ...], np.random.Generator], np.ndarray]


@dataclass(frozen=True, eq=False)
class Weight:
    variable: tf.Variable
    role: Role
    part: Part = "encoder"
    task: str | None = None  # The task whose head it is in; None if all tasks share it.
    initializer: Initializer | None = None  # None if it comes from a pretrained encoder.


NamedWeights = dict[str, Weight]  # By their names in stored files.


def with_prefix(prefix: str, weights: Mapping[str, Weight], **changes: Any) -> NamedWeights:
    return {f"{prefix}/{name}": replace(weight, **changes) for name, weight in weights.items()}
