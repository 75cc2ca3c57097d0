"""Which floating-point type to compute in."""

import contextlib
import threading
from collections.abc import Iterator

import tensorflow as tf
import tf_keras

from cat_bert.config import PRECISIONS
from cat_bert.core import machine
from cat_bert.errors import InputError

_POLICIES = {"fp32": "float32", "bf16": "mixed_bfloat16", "fp16": "mixed_float16"}
_POLICY_LOCK = threading.Lock()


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
    major_version = details.get("compute_capability", (0, 0))[0]
    return "bf16" if major_version >= 8 else "fp16" if major_version == 7 else "fp32"


@contextlib.contextmanager
def global_policy(precision: str) -> Iterator[None]:
    with _POLICY_LOCK:
        previous = tf_keras.mixed_precision.global_policy()
        tf_keras.mixed_precision.set_global_policy(_POLICIES[precision])
        try:
            yield
        finally:
            tf_keras.mixed_precision.set_global_policy(previous)
