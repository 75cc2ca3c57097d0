"""Makes a finished run of `best_cpu` the package's bundled model."""

from dataclasses import replace
from pathlib import Path

from absl import app, flags

from cat_bert.backbones.loading import load_pretrained
from cat_bert.inference.loading import bundle_at, newest_checkpoint
from cat_bert.storage import adapters, exports
from cat_bert.storage.run_folder import RunFolder

RUN = flags.DEFINE_string("run", None, "The run folder.", required=True)
REVISION = flags.DEFINE_string("revision", None, "The commit of its backbone.", required=True)
INT8 = flags.DEFINE_bool("survives_int8", False, "`cat-bert evaluate` shows no loss in int8.")


def main(_: list[str]) -> None:
    folder = RunFolder(Path(RUN.value))
    # The export has the calibration, but only a checkpoint has the adapters unmerged.
    checkpoint = newest_checkpoint(folder, with_optimizer=False)
    if not (checkpoint and folder.export.is_dir()):
        raise app.UsageError(f"{folder.path} has not finished")
    model = bundle_at(folder, checkpoint.step, checkpoint.weights)
    calibration = exports.read_manifest(folder.export).model.calibration
    spec = replace(model.spec, calibration=calibration, survives_int8=INT8.value)
    name = folder.read_record().config.backbone
    base = load_pretrained(name, REVISION.value)
    adapters.write_adapter(
        adapters.BUNDLED_FOLDER, replace(model, spec=spec), base, name, REVISION.value
    )


if __name__ == "__main__":
    app.run(main)
