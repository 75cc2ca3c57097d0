"""What an earlier release wrote still opens, whole."""

import json
import tarfile
from pathlib import Path

import pytest

from cat_bert import Reader


@pytest.fixture
def stored(tmp_path):
    with tarfile.open(Path(__file__).with_name("version-1.tar.gz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def assert_answers(model, stored, name, tolerance):
    recorded = json.loads((stored / "answers.json").read_text())
    reader = Reader.load(model, precision="auto" if name == "int8" else "fp32")
    conversation = reader.conversation(recorded["passage"])
    for question, expected in zip(recorded["questions"], recorded[name], strict=True):
        answer = conversation.ask(question)
        assert answer.text == expected["text"]
        assert answer.score == pytest.approx(expected["score"], abs=tolerance)


@pytest.mark.parametrize(("name", "tolerance"), [("run", 1e-4), ("export", 1e-4), ("int8", 0.03)])
def test_a_stored_model_gives_its_recorded_answers(stored, name, tolerance):
    assert_answers(stored / name, stored, name, tolerance)


def test_a_stored_run_resumes_from_its_records_to_the_stored_export(cli, stored):
    (stored / "data/quac/train.json").unlink()
    flags = json.loads((stored / "answers.json").read_text())["flags"]
    outcome = cli("train", *flags, f"--data_dir={stored}/data", f"--output_dir={stored}/run")
    assert outcome.status == 0
    assert "Resuming from step 30\n" in outcome.err and "Reusing the quac records" in outcome.err
    assert_answers(stored / "run", stored, "export", 2e-3)
