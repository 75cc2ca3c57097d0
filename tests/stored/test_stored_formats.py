"""What an earlier release wrote still opens, whole."""

import json
import tarfile
from pathlib import Path

import pytest

from cat_bert import Exchange, Query, Reader


@pytest.fixture
def stored(tmp_path):
    with tarfile.open(Path(__file__).with_name("version-1.tar.gz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def assert_answers(model, stored, name, tolerance):
    recorded = json.loads((stored / "answers.json").read_text())
    reader = Reader.load(model, precision="auto" if name == "int8" else "fp32")
    history = [Exchange(**turn) for turn in recorded["history"]]
    queries = [Query(recorded["passage"], q, history) for q in recorded["questions"]]
    for answers, expected in zip(reader.answer(queries, top_k=20), recorded[name], strict=True):
        # Not by rank: a random model's answers are close enough for another processor to swap.
        scores = {(answer.start, answer.end): answer.score for answer in answers}
        for start, end, score in expected:
            assert scores[start, end] == pytest.approx(score, abs=tolerance)


@pytest.mark.parametrize(("name", "tolerance"), [("run", 1e-4), ("export", 1e-4), ("int8", 0.005)])
def test_a_stored_model_gives_its_recorded_answers(stored, name, tolerance):
    assert_answers(stored / name, stored, name, tolerance)


def test_a_stored_run_resumes_from_its_records_to_the_stored_export(cli, stored):
    (stored / "data/quac/train.json").unlink()
    flags = json.loads((stored / "answers.json").read_text())["flags"]
    outcome = cli("train", *flags, f"--data_dir={stored}/data", f"--output_dir={stored}/run")
    assert outcome.status == 0
    assert "Resuming from step 30\n" in outcome.err and "Reusing the quac records" in outcome.err
    assert_answers(stored / "run", stored, "export", 2e-3)
