"""Makes a run of `best_cpu` the package's bundled model: calibrates and stores it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from absl import app, flags

from cat_bert.answering.loading import bundle_at
from cat_bert.answering.predictor import Predictor
from cat_bert.backbones.loading import load_pretrained
from cat_bert.storage import adapters
from cat_bert.storage.bundle import Bundle
from cat_bert.storage.run_folder import RunFolder
from cat_bert.storage.tensors import read_tensors
from cat_bert.tasks import get_task
from cat_bert.training import calibration
from cat_bert.training.data_files import DataFiles

RUN = flags.DEFINE_string("run", None, "The run folder.", required=True)
DATA_DIR = flags.DEFINE_string("data_dir", None, "The run's data.", required=True)
REVISION = flags.DEFINE_string("revision", None, "The commit of its backbone.", required=True)
INT8 = flags.DEFINE_bool("survives_int8", False, "Make int8 its default. Measure that it may be.")


def main(_: list[str]) -> None:
    folder = RunFolder(Path(RUN.value))
    config = folder.read_record().config
    base = load_pretrained(config.backbone, REVISION.value)

    def store(model: Bundle, **settings: Any) -> Bundle:
        model = replace(model, spec=replace(model.spec, **settings))
        place = adapters.BUNDLED_FOLDER
        adapters.write_adapter(place, model, base, config.backbone, REVISION.value)
        return adapters.read_adapter(place, base)

    last = max(folder.checkpoint_steps())  # An export has its adapter merged in.
    trained = bundle_at(folder, last, read_tensors(folder.checkpoint(last), "model"))
    # Read back, so that it is calibrated as users will have it.
    model = store(trained, survives_int8=INT8.value)
    fitted = {}
    for task in config.tasks:
        source = DataFiles.in_folder(get_task(task), Path(DATA_DIR.value))
        held_out = source.read_held_out(config.calibration_share)
        written = [dialogue for dialogue in held_out if dialogue.source == "written"]
        crowds = [dialogue for dialogue in held_out if dialogue.source != "written"]
        cases = calibration.held_out_cases(Predictor.create(model, task, "auto"), crowds, written)
        fitted[task] = calibration.fit(cases)
        print(f"{task}, on {len(cases)} held-out questions: {fitted[task]}", flush=True)
    store(model, calibration=fitted)


if __name__ == "__main__":
    app.run(main)
