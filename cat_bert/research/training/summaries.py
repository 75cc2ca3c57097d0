"""Writes and reads a run's TensorBoard logs."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import tensorflow as tf

from cat_bert.core.storage import writing


class Summaries:
    """Writes TensorBoard scalars, or nothing if `folder` is None."""

    def __init__(self, folder: Path | None, current_step: Callable[[], int]) -> None:
        self._folder, self._current_step = folder, current_step
        self._writer: tf.summary.SummaryWriter | None = None

    def write_summaries(self, scalars: Mapping[str, float]) -> None:
        if self._folder is None:
            return
        with writing.reporting_write_errors(self._folder, tf.errors.OpError):
            self._writer = self._writer or tf.summary.create_file_writer(str(self._folder))
            with self._writer.as_default(self._current_step()):
                for name, value in scalars.items():
                    tf.summary.scalar(name, value)
            self._writer.flush()


def copy_summaries(source: Path, target: Path, last_step: int) -> None:
    """Copies the events up to `last_step`, for a run that reuses another's first stage."""
    with (
        writing.staged(target / "events.out.tfevents.0.borrowed", tf.errors.OpError) as partial,
        tf.io.TFRecordWriter(str(partial)) as writer,
    ):
        for event in read_events(source):
            if event.step <= last_step:
                writer.write(event.SerializeToString())


def read_events(folder: Path) -> Iterator[Any]:
    """Oldest first. A killed run's last event may be cut short, and is left out."""
    for path in sorted(folder.glob("events.out.tfevents.*")):
        with contextlib.suppress(tf.errors.DataLossError):
            yield from tf.compat.v1.train.summary_iterator(str(path))
