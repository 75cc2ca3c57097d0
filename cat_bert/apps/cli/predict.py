"""Answers every question in a dataset file, in the task's official prediction format."""

import logging
from pathlib import Path
from types import SimpleNamespace

from cat_bert.apps.cli import model_flags, outputs
from cat_bert.apps.cli.parsing import Flags
from cat_bert.errors import inside
from cat_bert.research.datasets.reading import warn_of_misaligned
from cat_bert.research.tasks import dataset_task

logger = logging.getLogger(__name__)


def define(flags: Flags) -> None:
    flags.add("model", str, model_flags.MODEL_HELP, required=True)
    flags.add("task", str, "quac, coqa, squad2, or the name of your own.", required=True)
    flags.add("input_file", Path, "The questions, with or without answers.", required=True)
    flags.add("output_file", Path, "Replaced once every question is answered.", required=True)
    flags.add(
        "history",
        ("gold", "predicted"),
        "Whose earlier answers the model sees. Where the file has none, they are its own.",
        "gold",
    )
    model_flags.define_runtime(flags)


def run(args: SimpleNamespace) -> None:
    task = dataset_task(args.task)
    inputs = [args.input_file, *outputs.model_files(args.model)]
    output = outputs.check_file(args.output_file, inputs)
    dialogues = task.read_questions(args.input_file)

    from cat_bert.core.inference.bundled_model import load_for_answering
    from cat_bert.core.inference.predictor import Predictor
    from cat_bert.research.predicting import check_readable, predict, write_predictions

    model, head = load_for_answering(args.model, args.precision), task.name
    if not task.is_public and head not in model.spec.tasks:
        head = model.spec.tasks[0]
        logger.warning("The model has no %s head; using its %s head", task.name, head)
    predictor = Predictor.create(model, head, args.precision)
    predictor.calibrate_for_task(task.name)
    predictor.override_threshold(args.null_score_diff_threshold)
    del model
    warn_of_misaligned(args.input_file, dialogues)
    with inside(str(args.input_file)):
        check_readable(predictor, dialogues)
    found = predict(predictor, dialogues, gold_history=args.history == "gold")
    write_predictions(output, task, dialogues, found, predictor.calibration)
    logger.info("Wrote %d answers to %s", sum(map(len, found)), args.output_file)
