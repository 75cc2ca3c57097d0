"""What an earlier release wrote still opens, whole."""

import json
import tarfile
from pathlib import Path

import pytest

from cat_bert import Exchange, Query, Reader
from cat_bert.core.inference.batching import read_all
from cat_bert.research.recipes.from_file import read_recipe


@pytest.fixture
def stored(tmp_path, version):
    with tarfile.open(Path(__file__).with_name(f"version-{version}.tar.gz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def assert_answers(model, stored, name, tolerance):
    recorded = json.loads((stored / "answers.json").read_text())
    task = "coqa" if "--full_labels" in recorded["flags"] and name in ("run", "export") else None
    reader = Reader.load(model, task, precision="auto" if name == "int8" else "fp32")
    history = [Exchange(**turn) for turn in recorded["history"]]
    queries = [Query(recorded["passage"], q, history) for q in recorded["questions"]]
    assert all(reader.answer(queries))
    # What was recorded is the head's own spans, before `Reader` widens any.
    predictor = reader._predictor
    read = read_all(predictor, [predictor.featurizer.windows(query) for query in queries])
    for candidates, expected in zip(read, recorded[name], strict=True):
        answers = candidates.rank(predictor.calibration)
        # Not by rank: a random model's answers are close enough for another processor to swap.
        for start, end, score, *kind in expected:
            [found] = [
                a for a in answers if (a.start, a.end) == (start, end) and kind in ([], [a.kind])
            ]
            assert found.score == pytest.approx(score, abs=tolerance)


@pytest.mark.parametrize(
    ("version", "name"),
    [(1, name) for name in ("run", "export", "int8")]
    + [(2, name) for name in ("run", "export", "highway_lstm", "classifier", "ensemble", "bidaf")]
    + [(version, name) for version in (3, 4, 5, 6) for name in ("run", "export")],
)
def test_a_stored_model_gives_its_recorded_answers(stored, name):
    assert_answers(stored / name, stored, name, 0.005 if name == "int8" else 1e-4)


@pytest.mark.parametrize(("version", "step"), [(1, 30), (2, 6), (3, 6), (4, 6), (5, 6), (6, 6)])
def test_a_stored_run_resumes_from_its_records_to_the_stored_export(cli, stored, step):
    (stored / "data/quac/train.json").unlink()
    flags = json.loads((stored / "answers.json").read_text())["flags"]
    outcome = cli("train", *flags, f"--data_dir={stored}/data", f"--output_dir={stored}/run")
    assert outcome.status == 0
    assert f"Resuming from step {step}\n" in outcome.err
    assert "Reusing the quac records" in outcome.err
    assert_answers(stored / "run", stored, "export", 2e-3)


@pytest.mark.parametrize("version", [1, 5])
def test_an_edited_vocabulary_is_refused(cli, stored, passage_file):
    path = stored / "run/vocab.txt"
    *rest, one, other = path.read_text("utf-8").removesuffix("\n").split("\n")
    path.write_text("\n".join([*rest, other, one, ""]), "utf-8")
    flags = json.loads((stored / "answers.json").read_text())["flags"]
    flags += [f"--data_dir={stored}/data", f"--output_dir={stored}/run"]
    cli("train", *flags).assert_refused(path, "not the one this run began with")
    asked = cli("ask", f"--model={stored}/run", f"--passage_file={passage_file}", "--question=Who?")
    asked.assert_refused(path, "not the one this run began with")


@pytest.mark.parametrize("version", [6])
def test_a_recipe_that_an_earlier_release_printed_keeps_its_meaning(stored):
    printed = json.loads((stored / "run/config.json").read_text())["config"]
    (stored / "recipe.json").write_text(json.dumps(printed))
    config = read_recipe(stored / "recipe.json", None)
    assert config.margin_decoding and config.features.literal_labels
    (stored / "recipe.json").write_text(json.dumps(printed | {"margin_decoding": False}))
    assert not read_recipe(stored / "recipe.json", None).margin_decoding
