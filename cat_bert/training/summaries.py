"""TensorBoard logs, whose failure to write reads like any other."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import orbit
import tensorflow as tf

from cat_bert.storage import writing


class Summaries(orbit.utils.SummaryManager):
    """With no folder it writes nothing."""

    def __init__(self, folder: Path | None, global_step: tf.Variable) -> None:
        super().__init__(folder and str(folder), tf.summary.scalar, global_step)
        self._folder = folder or Path()

    def summary_writer(self, relative_path: str = "") -> Any:
        with writing.naming_failures(self._folder, tf.errors.OpError):
            return super().summary_writer(relative_path)

    def write_summaries(self, summary_dict: dict[str, Any]) -> None:
        with writing.naming_failures(self._folder, tf.errors.OpError):
            super().write_summaries(summary_dict)
            self.flush()


def copy_summaries(source: Path, target: Path, last_step: int) -> None:
    """So that a run which borrows its first steps still has their curves."""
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
