"""Scores a run's model on the dev files, and at the end calibrates and exports it."""

import gc
import logging
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from cat_bert.config import Calibration, RunConfig
from cat_bert.core.dialogue import Dialogue
from cat_bert.core.inference.predictor import Predictor
from cat_bert.core.modeling.precision import has_gpu
from cat_bert.core.storage import formats, writing
from cat_bert.core.storage.bundle import Bundle
from cat_bert.core.storage.run_folder import RunFolder
from cat_bert.research.exporting.export import write_export
from cat_bert.research.predicting import predict, write_predictions
from cat_bert.research.tasks import headline_f1
from cat_bert.research.training import calibration
from cat_bert.research.training.data_files import DataFiles

logger = logging.getLogger(__name__)


class Evaluator:
    def __init__(self, config: RunConfig, data: Sequence[DataFiles], folder: RunFolder) -> None:
        self._config, self._folder = config, folder
        self._dev: list[tuple[DataFiles, list[Dialogue]]] = [(d, d.read_dev()) for d in data]

    def score_initial_model(self, bundle: Bundle) -> None:
        """Saves the target task's predictions before training, as the finished model's baseline."""
        source, dev = self._dev[0]
        path = self._folder.predictions_file(source.task.predictions_before)
        if not path.exists():
            logger.info("Answering the %s dev questions before training", source.task.name)
            predictor = self._predictor(bundle, source.task.name)
            found = predict(predictor, dev)
            write_predictions(path, source.task, dev, found, predictor.calibration)

    def dev_f1(
        self, bundle: Bundle, step: int, check_cancelled: Callable[[], None]
    ) -> dict[str, float]:
        scores = {}
        for source, dev in self._dev:
            task = source.task
            predictor = self._predictor(bundle, task.name)
            with tempfile.TemporaryDirectory() as scratch:
                path = Path(scratch, "predictions")
                found = predict(predictor, dev, check_cancelled=check_cancelled)
                write_predictions(path, task, dev, found, predictor.calibration)
                scores[task.name] = headline_f1(task.score(dev, path))
            logger.info("Step %d: %s dev F1 %.1f", step, task.name, scores[task.name])
        return scores

    def finish(self, bundle: Bundle) -> dict[str, Any]:
        """Writes the predictions and the export, and returns the official scores by task."""
        metrics, fitted, reports = {}, {}, {}
        for source, dev in self._dev:
            task = source.task
            logger.info("Scoring %s%s", "the held-out fifth of " * source.holds_out_dev, source.dev)
            predictor = self._predictor(bundle, task.name)
            found = predict(predictor, dev)
            share = self._config.calibration_share
            if share and (held_out := source.read_held_out(share)):
                dev_cases = calibration.cases_of(dev, found)
                fitted[task.name], reports[task.name] = self._calibrate(
                    predictor, task.name, held_out, dev_cases
                )
            path = self._folder.predictions_file(task.predictions_name)
            write_predictions(path, task, dev, found, fitted.get(task.name, predictor.calibration))
            metrics[task.name] = task.score(dev, path)
            if task.name == self._config.tasks[0] == "squad2":
                # For the report's answerable F1, which the no-answer threshold cannot affect.
                path = self._folder.predictions_file(task.predictions_never_abstaining)
                write_predictions(path, task, dev, found, Calibration(null_threshold=None))
        if reports:
            writing.write_json(self._folder.calibration, reports)
        # An existing export is complete and has these weights: the run was killed just after it.
        if not self._folder.export.exists():
            spec = replace(bundle.spec, calibration=bundle.spec.calibration | fitted)
            write_export(replace(bundle, spec=spec), self._folder.export)
        return metrics

    def _predictor(self, bundle: Bundle, task: str) -> Predictor:
        precision = self._config.precision
        if has_gpu():
            # Each predictor puts a copy of the model on the GPU, and traced functions hold it in
            # reference cycles. Python collects those when it sees fit, not when the GPU is full.
            gc.collect()
        elif precision == "fp16":
            precision = "fp32"  # Without XLA, a CPU multiplies fp16 a few hundred times slower.
        return Predictor.create(bundle, task, precision)

    def _calibrate(
        self,
        predictor: Predictor,
        task: str,
        held_out: list[Dialogue],
        dev_cases: list[calibration.Case],
    ) -> tuple[Calibration, dict[str, Any]]:
        cases = calibration.calibration_cases(predictor, held_out)
        fitted = calibration.fit(cases, predictor.calibration)
        report = formats.as_stored(fitted)
        for split, split_cases in (("held_out", cases), ("dev", dev_cases)):
            if split_cases:
                before = calibration.calibration_error(split_cases, Calibration())
                after = calibration.calibration_error(split_cases, fitted)
                report[split] = {
                    "questions": len(split_cases),
                    "error_before": before,
                    "error_after": after,
                }
                logger.info(
                    "%s, %s: calibration error %.3f before, %.3f after",
                    *(task, split, before, after),
                )
        return fitted, report
