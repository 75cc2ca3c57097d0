"""Reports the training devices, and explains an unusable GPU or an out-of-memory error."""

import collections
import contextlib
import importlib.metadata
import logging
import os
from collections.abc import Iterator

import tensorflow as tf

from cat_bert.config import RunConfig
from cat_bert.core import machine
from cat_bert.errors import InputError, RunError

# Every recipe at the papers' size trains on over 250,000 windows, and those for a CPU on under
# 50,000.
_MAX_CPU_WINDOWS = 100_000
# XLA and copies to the device report a full GPU under other error types, in these words.
_OUT_OF_MEMORY = ("RESOURCE_EXHAUSTED", "OUT_OF_MEMORY", "Dst tensor is not initialized")

logger = logging.getLogger(__name__)


def check_gpu(config: RunConfig) -> None:
    """Without a driver or CUDA's libraries, TensorFlow takes the CPU and says almost nothing."""
    if gpus := tf.config.list_physical_devices("GPU"):
        _warn_of_new_cudnn(gpus[0])
        return
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1") or not machine.has_nvidia_card():
        return
    problem = (
        "this machine has an NVIDIA card that TensorFlow cannot use. Check that nvidia-smi lists "
        'it, and install CUDA\'s libraries with pip install ".[gpu]" (".[v100]" for a V100)'
    )
    if config.total_steps * config.train_batch_size >= _MAX_CPU_WINDOWS:
        raise InputError(
            f"{problem}. To train on the CPU regardless, which may take weeks, set "
            "CUDA_VISIBLE_DEVICES=-1"
        )
    logger.warning("%s", problem)


def _warn_of_new_cudnn(gpu: tf.config.PhysicalDevice) -> None:
    capability = tf.config.experimental.get_device_details(gpu).get("compute_capability")
    with contextlib.suppress(importlib.metadata.PackageNotFoundError):
        version = importlib.metadata.version("nvidia-cudnn-cu12")
        dropped_volta = tuple(map(int, version.split(".")[:2])) >= (9, 11)
        if dropped_volta and capability and capability < (7, 5):
            logger.warning('cuDNN %s does not support this card: pip install ".[v100]"', version)


def describe_devices(replicas: int) -> str:
    """Names the local devices that a run with this many replicas uses."""
    gpus = tf.config.get_visible_devices("GPU")[:replicas]
    if not gpus:
        return f"the CPU ({machine.core_count()} cores)"
    details = map(tf.config.experimental.get_device_details, gpus)
    names = collections.Counter(each.get("device_name", "GPU") for each in details)
    return " and ".join(f"{count} x {name}" for name, count in names.items())


@contextlib.contextmanager
def out_of_memory_guard(message: str) -> Iterator[None]:
    """Turns an OOM into a `RunError`. Do not write files under it: a full disk raises the same."""
    try:
        yield
    except tf.errors.OpError as error:
        is_oom = isinstance(error, tf.errors.ResourceExhaustedError)
        if is_oom or any(words in error.message for words in _OUT_OF_MEMORY):
            raise RunError(message) from error
        raise


def model_out_of_memory_guard() -> contextlib.AbstractContextManager[None]:
    return out_of_memory_guard(
        "out of memory for the model and its optimiser, before any batch, so "
        "`gradient_accumulation_steps` cannot help; stop other programs on the GPU, or train "
        "fewer weights with `adapter_rank`"
    )
