"""The devices and machines that a run uses."""

import contextlib
import functools
import os
from collections.abc import Iterator

import tensorflow as tf

from cat_bert.errors import InputError, RunError, first_line

_PEER_ERRORS = (
    tf.errors.AbortedError,
    tf.errors.CancelledError,
    tf.errors.DeadlineExceededError,
    tf.errors.UnavailableError,
)


class Cluster:
    """The distribution strategy. Create it before using TensorFlow; it waits for all workers."""

    def __init__(self, distribution_strategy: str) -> None:
        self.worker_index, self.has_peers = 0, False
        self.strategy = tf.distribute.get_strategy()
        gpus = tf.config.get_visible_devices("GPU")
        if distribution_strategy != "off" and os.environ.get("TF_CONFIG"):
            self.worker_index, self.has_peers = _worker_index(), True
            self.strategy = tf.distribute.MultiWorkerMirroredStrategy()
        elif distribution_strategy == "mirrored" or (distribution_strategy == "auto" and gpus[1:]):
            self.strategy = _mirrored("GPU" if gpus else "CPU")
        self.is_chief = self.worker_index == 0
        self._count = tf.function(self._count_replicas, autograph=False)

    def any_worker(self, flag: bool) -> bool:
        """Whether `flag` is true on any worker. Every worker waits here for the others."""
        return bool(self._count(tf.constant(float(flag)))) if self.has_peers else flag

    def wait_for_all(self) -> None:
        self.any_worker(False)

    def _count_replicas(self, value: tf.Tensor) -> tf.Tensor:
        return self.strategy.reduce("SUM", self.strategy.run(tf.identity, (value,)), axis=None)

    @contextlib.contextmanager
    def reporting_lost_workers(self) -> Iterator[None]:
        try:
            yield
        except _PEER_ERRORS as error:
            if not self.has_peers:
                raise
            raise RunError("lost another worker; start them all again to resume") from error


@functools.cache
def _mirrored(kind: str) -> tf.distribute.Strategy:
    """Made once, since a second strategy's all-reduce keys would clash with the first's."""
    return tf.distribute.MirroredStrategy(tf.config.list_logical_devices(kind))


def _worker_index() -> int:
    """0 for the chief, which is the first worker unless the cluster names one."""
    try:
        resolver = tf.distribute.cluster_resolver.TFConfigClusterResolver()
        cluster, kind, index = resolver.cluster_spec(), resolver.task_type, resolver.task_id
        if set(cluster.jobs) - {"chief", "worker"} or index not in cluster.task_indices(kind):
            raise ValueError("the task is not a chief or worker of the cluster")
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(
            f'TF_CONFIG needs a "cluster" and a "task" ({first_line(error)})'
        ) from None
    return index + (kind == "worker" and "chief" in cluster.jobs)
