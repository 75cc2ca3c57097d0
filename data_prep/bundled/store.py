"""Makes the weights in the pack's trained.npz the package's bundled model."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from absl import app

from cat_bert.core.backbones.loading import load_pretrained
from cat_bert.core.dialogue import Dialogue
from cat_bert.core.inference.predictor import Predictor
from cat_bert.core.storage import adapters
from cat_bert.core.storage.bundle import Bundle
from cat_bert.research.held_out import is_held_out
from cat_bert.research.tasks import dataset_task
from cat_bert.research.training import calibration
from data_prep.bundled import public, settings, written
from data_prep.bundled.examples import HELD_OUT_SHARE


def store(model: Bundle) -> Bundle:
    """Returns it as users will have it, in float16."""
    manifest, folder = adapters.read_manifest(Path(settings.START.value)), adapters.BUNDLED_FOLDER
    base = load_pretrained(manifest.base, manifest.base_revision)
    adapters.write_adapter(folder, model, base, manifest.base, manifest.base_revision)
    return adapters.read_adapter(folder, base)


def held_out(dialogues: list[Dialogue]) -> list[Dialogue]:
    return [dialogue for dialogue in dialogues if is_held_out(dialogue, HELD_OUT_SHARE)]


def calibrated(model: Bundle, tasks: list[str]) -> Bundle:
    data, fitted = Path(settings.DATA_DIR.value), dict(model.spec.calibration)
    crowdsourced = {"coqa": public.coqa_stories(data, Path(settings.MORE_DATA_DIR.value))}
    crowdsourced |= {
        task: dataset_task(task).read(data / task / "train.json") for task in ("quac", "squad2")
    }
    files = sorted((written.DATA / "conversations").glob("*.jsonl"))
    dialogues = [each for path in files for each in dataset_task("written").read(path)]
    model_written = held_out(dialogues)
    for task in tasks:
        predictor = Predictor.create(model, task, "auto")
        cases = calibration.calibration_cases(
            predictor, held_out(crowdsourced[task]), model_written * (task == "coqa")
        )
        fitted[task] = calibration.fit(cases)
        print(f"{task}, on {len(cases)} held-out questions: {fitted[task]}", flush=True)
    return replace(model, spec=replace(model.spec, calibration=fitted))


def main(_: list[str]) -> None:
    start = settings.starting_model()
    trained = dict(np.load(Path(settings.PACK_DIR.value, "trained.npz")))
    model = store(replace(start, weights=start.weights | trained))
    # A head that was not trained keeps its calibration.
    tasks = [task for task in model.spec.calibration if f"heads/{task}/output/kernel" in trained]
    if tasks:
        store(calibrated(model, tasks))


if __name__ == "__main__":
    app.run(main)
