"""Hardware detection, TensorFlow's environment settings, and the shared thread pool."""

import contextlib
import functools
import os
import sys
import weakref
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cat_bert.errors import InputError

# What requirements.txt brings and requirements-light.txt leaves out, by import name.
_FULL_INSTALL_ONLY = {
    "matplotlib",
    "official",
    "tensorflow",
    "tensorflow_hub",
    "tensorflow_text",
    "tf_keras",
}
# A PCI vendor and a PCI class.
_NVIDIA, _DISPLAY_CONTROLLER = 0x10DE, 0x03


def prepare_tensorflow() -> None:
    """Sets the environment variables that TensorFlow reads at import, unless they are set."""
    if "tensorflow" in sys.modules:
        return
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # TensorFlow leaves oneDNN off on older processors, where it still doubles the speed.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    # Otherwise TensorFlow takes all of a GPU's memory, even to answer one question.
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    if "TF_CONFIG" not in os.environ:
        # One window per core is faster than splitting each operation among the cores.
        os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")


@contextlib.contextmanager
def needing_tensorflow() -> Iterator[None]:
    """Turns a missing full-install dependency into an `InputError` that says how to install it."""
    try:
        yield
    except ModuleNotFoundError as error:
        module = (error.name or "").partition(".")[0]
        if module not in _FULL_INSTALL_ONLY:
            raise
        raise InputError(
            f"this needs the full install, with TensorFlow ({module} is missing): run "
            "`pip install -r requirements.txt`, on Linux (WSL too) or macOS with Python 3.11 to "
            "3.13; without it, the bundled model, Hugging Face readers and int8 exports can answer"
        ) from None


@functools.cache
def processor_flags() -> frozenset[str]:
    """The CPU's feature flags. Empty outside Linux, so inference there uses fp32."""
    cpuinfo = Path("/proc/cpuinfo")
    return frozenset(cpuinfo.read_text().split() if cpuinfo.exists() else ())


def has_native_bf16() -> bool:
    return bool(processor_flags() & {"avx512_bf16", "amx_bf16"})


def has_nvidia_card(root: Path = Path("/")) -> bool:
    """Asks the PCI bus, which knows of a card even where no driver is installed."""
    for device in root.glob("sys/bus/pci/devices/*"):
        with contextlib.suppress(OSError):
            vendor, kind = (int((device / name).read_text(), 16) for name in ("vendor", "class"))
            if vendor == _NVIDIA and kind >> 16 == _DISPLAY_CONTROLLER:
                return True
    # WSL hides the bus, and mounts the Windows driver's library here.
    return (root / "usr/lib/wsl/lib/libcuda.so.1").exists()


@functools.cache
def core_count() -> int:
    import joblib  # It respects affinity and container quotas, but is slow to import.

    return joblib.cpu_count()


class ThreadPool(ThreadPoolExecutor):
    """A thread pool that restarts after a fork, which copies a pool but none of its threads."""

    def __init__(self, size: int) -> None:
        super().__init__(size, thread_name_prefix="cat-bert")
        _POOL_SIZES[self] = size


def _restart_pools() -> None:
    for pool, size in _POOL_SIZES.items():
        ThreadPoolExecutor.__init__(pool, size, thread_name_prefix="cat-bert")


_POOL_SIZES: weakref.WeakKeyDictionary[ThreadPool, int] = weakref.WeakKeyDictionary()
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_restart_pools)


@functools.cache
def core_pool() -> ThreadPool:
    """A long-lived pool with one thread per core, because oneDNN caches its kernels per thread."""
    return ThreadPool(core_count())
