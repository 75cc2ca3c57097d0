"""CAT-BERT: one shared encoder and a head for each task (Fig. 1)."""

import contextlib
import threading
from collections.abc import Iterator, Sequence

import numpy as np
import tensorflow as tf
import tf_keras

from cat_bert import machine
from cat_bert.config import PRECISIONS, ModelSpec, Part
from cat_bert.errors import InputError
from cat_bert.modeling.bundle import Weights
from cat_bert.modeling.encoder import NO_DROPOUT, ContextEncoder, Dropout
from cat_bert.modeling.heads import TaskHead

WINDOW_INPUTS = ("input_word_ids", "input_type_ids", "history_answer_ids")
BATCH_INPUTS = (*WINDOW_INPUTS, "input_mask")
_POLICIES = {"fp32": "float32", "bf16": "mixed_bfloat16", "fp16": "mixed_float16"}
_POLICY_LOCK = threading.Lock()


class CatBert(tf_keras.layers.Layer):
    """Padded windows and a task in, start and end logits out. Variables are always float32."""

    def __init__(
        self,
        spec: ModelSpec,
        weights: Weights,
        precision: str = "fp32",
        dropout: Dropout = NO_DROPOUT,
    ) -> None:
        super().__init__(name="cat_bert", dtype="float32")
        self.spec = spec
        self.precision = precision
        # Model Garden's layers take their precision from the global policy, some when built.
        with _global_policy(_POLICIES[precision]):
            self.encoder = ContextEncoder(spec.encoder, dropout)
            self.encoder({name: tf.ones((1, 1), tf.int32) for name in BATCH_INPUTS})
        hidden_size = spec.encoder.hidden_size
        self.heads = {task: TaskHead(spec.attention_layers, hidden_size) for task in spec.tasks}
        self.load(weights)

    def call(
        self, inputs: dict[str, tf.Tensor], task: str, attend: bool = True, training: bool = False
    ) -> tf.Tensor:
        layers = self.encoder(inputs, training=training)
        logits = self.heads[task](layers, attend)  # [batch, length, start and end]
        return tf.where(inputs["input_mask"][..., None] > 0, logits, -1e9)

    def named_variables(self) -> dict[str, tf.Variable]:
        named = self.encoder.named_variables()
        for task, head in self.heads.items():
            named |= {f"heads/{task}/{name}": v for name, v in head.named_variables().items()}
        return named

    def load(self, weights: Weights) -> None:
        for name, variable in self.named_variables().items():
            if name not in weights:
                raise InputError(f"the weight {name} is missing")
            if weights[name].shape != variable.shape:
                raise InputError(
                    f"the weight {name} is {weights[name].shape}, not {variable.shape}"
                )
            variable.assign(weights[name])

    def dump(self) -> Weights:
        return {name: variable.numpy() for name, variable in self.named_variables().items()}


def part_of(name: str) -> Part:
    if not name.startswith("heads/"):
        return "encoder"
    return "attention" if name.split("/")[2] == "attention" else "output"


def task_of(name: str) -> str | None:
    """The task that owns a variable; None if it is shared."""
    return name.split("/")[1] if name.startswith("heads/") else None


def pad_batch(
    windows: Sequence[dict[str, np.ndarray]], multiple: int = 1, limit: int | None = None
) -> dict[str, np.ndarray]:
    """Windows padded to the longest, rounded up to `multiple` but not past `limit`."""
    lengths = np.array([len(window["input_word_ids"]) for window in windows])
    length = -(-lengths.max() // multiple) * multiple
    mask = np.arange(min(length, limit or length)) < lengths[:, None]
    batch = {"input_mask": mask.astype(np.int32)}
    for name in WINDOW_INPUTS:
        batch[name] = np.zeros(mask.shape, np.int32)
        batch[name][mask] = np.concatenate([window[name] for window in windows])
    return batch


def has_gpu() -> bool:
    return bool(tf.config.get_visible_devices("GPU"))


def resolve_precision(precision: str) -> str:
    """Turns "auto" into the narrowest type that this machine computes in natively."""
    if precision not in PRECISIONS:
        raise InputError(f"precision must be one of {', '.join(PRECISIONS)}, not {precision!r}")
    if precision != "auto":
        return precision
    if not has_gpu():
        return "bf16" if machine.has_native_bf16() else "fp32"
    details = tf.config.experimental.get_device_details(tf.config.get_visible_devices("GPU")[0])
    generation = details.get("compute_capability", (0, 0))[0]
    return "bf16" if generation >= 8 else "fp16" if generation == 7 else "fp32"


@contextlib.contextmanager
def _global_policy(name: str) -> Iterator[None]:
    with _POLICY_LOCK:
        previous = tf_keras.mixed_precision.global_policy()
        tf_keras.mixed_precision.set_global_policy(name)
        try:
            yield
        finally:
            tf_keras.mixed_precision.set_global_policy(previous)
