"""TensorBoard logs, whose failure to write reads like any other."""

from pathlib import Path
from typing import Any

import orbit
import tensorflow as tf

from cat_bert import files


class Summaries(orbit.utils.SummaryManager):
    """With no folder it writes nothing."""

    def __init__(self, folder: Path | None, global_step: tf.Variable) -> None:
        super().__init__(folder and str(folder), tf.summary.scalar, global_step)
        self._folder = folder or Path()

    def summary_writer(self, relative_path: str = "") -> Any:
        with files.writing(self._folder, tf.errors.OpError):
            return super().summary_writer(relative_path)

    def write_summaries(self, summary_dict: dict[str, Any]) -> None:
        with files.writing(self._folder, tf.errors.OpError):
            super().write_summaries(summary_dict)
            self.flush()
