import csv
import json
import shutil
from dataclasses import asdict, replace
from types import SimpleNamespace

import numpy as np
import pytest

from cat_bert import InputError
from cat_bert.apps.cli.recipe_flags import config_from
from cat_bert.config import Calibration
from cat_bert.core.dialogue import Prediction
from cat_bert.core.storage import writing
from cat_bert.core.storage.run_folder import RunFolder
from cat_bert.research.held_out import is_held_out
from cat_bert.research.recipes import RECIPES
from cat_bert.research.reporting.training_gain import before_and_after
from cat_bert.research.tasks import dataset_task
from cat_bert.research.training.data_files import DataFiles
from cat_bert.research.training.initial_model import starting_spec, starting_weights
from tests.miniature import cells

MINE = dataset_task("mine")
LONG = "she went to the city to study and work there"


def write_sheet(data_dir, passages, answer=LONG):
    (data_dir / "mine").mkdir(parents=True)
    with (data_dir / "mine/Train.CSV").open("w", newline="") as file:
        sheet = csv.writer(file, delimiter=";")
        sheet.writerow(["Passage", "Question", "Answer"])
        for number in range(passages):
            sheet.writerow([f"In {1900 + number} {LONG}.", "What did she do?", answer])
            sheet.writerow(["", "Why?", ""])
    return DataFiles.in_folder(MINE, data_dir)


@pytest.mark.parametrize("passages", [2, 7, 50])
def test_dev_calibration_and_training_share_no_passage(tmp_path, passages):
    source = write_sheet(tmp_path, passages)
    dev, calibration = source.read_dev(), source.read_held_out(0.2)
    share = source.held_out_share(0.2)
    trained = [d for d in MINE.read(source.train) if not is_held_out(d, share)]
    assert len(dev) == max(round(passages / 5), 1)
    assert len(calibration) == round((passages - len(dev)) / 5)
    assert sorted(int(d.id) for d in dev + calibration + trained) == [*range(1, passages + 1)]


def test_one_passage_cannot_be_split(tmp_path):
    with pytest.raises(InputError, match="has one passage"):
        write_sheet(tmp_path, 1).read_dev()


@pytest.mark.parametrize(
    ("answer", "steps", "source_task"),
    [(LONG, 5, "quac"), ("the city", 5, "coqa"), (LONG, 0, "coqa")],
)
def test_long_answers_start_from_the_quac_head_if_the_run_trains(
    bundle, tmp_path, answer, steps, source_task
):
    fitted = dict.fromkeys(("coqa", "quac"), Calibration(2.0, benchmark_threshold=9.0))
    source = replace(bundle, spec=replace(bundle.spec, tasks=("coqa", "quac"), calibration=fitted))
    config = RECIPES["few_shot"](("mine",)).with_steps(steps)
    config = replace(config, features=bundle.spec.features, attention_layers=2)
    data = {"mine": write_sheet(tmp_path, 5, answer).read_train(0)}
    spec = starting_spec(config, source, data)
    assert spec.calibration == {"mine": Calibration(2.0)}
    weights = starting_weights(config, source, spec)
    for name in ("output/kernel", "attention/kernel"):
        expected = bundle.weights[f"heads/{source_task}/{name}"]
        np.testing.assert_array_equal(weights[f"heads/mine/{name}"], expected)


@pytest.mark.parametrize(
    ("passages", "right", "phrase"),
    [
        (50, (False, True), "Training helped"),
        (50, (True, False), "did not help: it made the model worse"),
        (50, (True, True), "did not help"),
        (45, (False, True), "too few passages"),
    ],
)
def test_the_verdict_follows_the_scores(tmp_path, passages, right, phrase):
    source, folder = write_sheet(tmp_path, passages), RunFolder(tmp_path / "run")
    dev = source.read_dev()
    for name, is_right in zip((MINE.predictions_before, MINE.predictions_name), right, strict=True):
        answers = [[Prediction(LONG * is_right), Prediction("")]] * len(dev)
        writing.write_text(folder.predictions_file(name), MINE.render(dev, answers))
    _, f1, _, verdict = before_and_after(folder, source)
    assert f"{50 + 50 * right[0]}.0 before training, {50 + 50 * right[1]}.0 after" in f1
    assert phrase in verdict


@pytest.mark.slow
def test_few_shot_from_a_spreadsheet_to_a_report(cli, export, tmp_path):
    source, run = write_sheet(tmp_path / "data", 60), tmp_path / "runs/first"
    with source.train.open("a") as file:
        file.write(";Who?;nobody\n")
    data = f"--data_dir={tmp_path / 'data'}"
    flags = ["--recipe=few_shot", f"--init_from={export}", "--tasks=mine", "--num_train_steps=2"]
    done = cli("train", *flags, data, f"--output_dir={run}")
    assert done.json()["mine"]["total"] in (24, 25)
    for phrase in ("60 dialogues, 121 questions, 50% without", "in row 122", "a fifth of its"):
        assert phrase in done.err
    assert "before training" in done.err.splitlines()[-3]
    [manifest] = run.glob("records/*/manifest.json")
    assert json.loads(manifest.read_text())["counts"]["dialogues"] == 60 - 12 - 10
    assert json.loads((run / "calibration.json").read_text())["mine"]["held_out"]

    # The run's own settings are a recipe: the same run as they are, and another once changed.
    again = cli("train", f"--recipe={run / 'config.json'}", data, f"--output_dir={run}")
    assert (again.out, again.err.splitlines()[-4:]) == (done.out, done.err.splitlines()[-4:])
    record = RunFolder(run).read_record()
    changed, idea = replace(record.config, history_rate_multiplier=3.0), tmp_path / "idea.json"
    idea.write_text(json.dumps(asdict(changed)))
    refused = cli("train", f"--recipe={idea}", data, f"--output_dir={run}")
    refused.assert_refused("history_rate_multiplier was 2.0, now 3.0")

    second = RunFolder(shutil.copytree(run, run.with_name("second")))
    second.write_record(replace(record, config=changed))
    report = cli("report", f"--runs={run.parent}", data, f"--output_file={tmp_path / 'r.html'}")
    expected = ["+0.0 (+0.0 to +0.0)", "history_rate_multiplier 3.0, not 2.0"]
    assert cells(report.out)["second minus first"] == expected


@pytest.mark.slow
def test_few_shot_as_a_file_takes_a_backbone_and_too_little_data_to_calibrate_on(
    cli, backbone, tmp_path
):
    write_sheet(tmp_path / "data", 3)
    (recipe := tmp_path / "mine.json").write_text(json.dumps(asdict(RECIPES["few_shot"]())))
    flags = [f"--recipe={recipe}", f"--backbone={backbone}", "--tasks=mine", "--num_train_steps=1"]
    flags += ["--max_seq_length=128", f"--data_dir={tmp_path / 'data'}"]
    done = cli("train", *flags, f"--output_dir={tmp_path / 'run'}")
    assert done.json()["mine"]["total"] == 2 and "too few questions" in done.err
    assert "before training" in done.err
    assert cli("train", *flags, f"--output_dir={tmp_path / 'run'}").out == done.out


@pytest.mark.parametrize("name", RECIPES)
def test_a_printed_recipe_is_that_recipe(cli, tmp_path, name):
    path = tmp_path / "recipe.json"
    path.write_text(cli("recipes", f"--recipe={name}").out)
    from_file, by_name = (config_from(SimpleNamespace(recipe=r), None) for r in (str(path), name))
    assert from_file == by_name


def test_a_file_changes_the_input_of_the_model_that_it_starts_from(cli, tmp_path):
    recipe, path = cli("recipes", "--recipe=few_shot").json(), tmp_path / "recipe.json"
    assert recipe["features"]["answers_as_text"]
    recipe["features"]["max_query_length"] = 32
    path.write_text(json.dumps(recipe), "utf-16")
    config = config_from(SimpleNamespace(recipe=str(path), seed=4), ("mine",))
    assert (config.features.max_query_length, config.seed, config.tasks) == (32, 4, ("mine",))


@pytest.mark.parametrize(
    ("change", "phrase"),
    [
        ({"sead": 1}, "sead: no such setting"),
        ({"seed": "one"}, "seed: Input should be a valid integer"),
        ({"features": {"doc_stride": 0}}, "doc_stride must be at least 1"),
        ({"stages": []}, "stages: there must be"),
        ({"tasks": ["quac", "QuAC"]}, "tasks: name each task once"),
        ({"precision": "fp8"}, "precision: must be one of"),
        ({"attention_layers": 0}, "stages.1.trains: has attention"),
    ],
)
def test_a_wrong_field_is_named(cli, tmp_path, change, phrase):
    path = tmp_path / "recipe.json"
    path.write_text(json.dumps(asdict(RECIPES["tiny"]()) | change))
    cli("recipes", f"--recipe={path}").assert_refused(path, phrase)
