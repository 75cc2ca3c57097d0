import json

import numpy as np
import pytest

from cat_bert.config import Calibration
from cat_bert.dialogue import Span, is_held_out
from cat_bert.inference.candidates import Candidates
from cat_bert.inference.loading import load_bundle
from cat_bert.tasks import get_task
from cat_bert.training.calibration import Case, calibration_error, fit
from tests.miniature import SAMPLE, train_flags


def test_a_known_overconfidence_and_bias_are_recovered():
    random, cases = np.random.default_rng(0), []
    for log_odds in random.normal(0, 1, 3000):
        answerable = random.random() < 1 / (1 + np.exp(-log_odds))
        candidates = Candidates("x", [(Span(0, 1), 3 * log_odds)], no_answer=4.0)
        cases.append(Case(candidates, float(answerable), float(not answerable)))
    fitted = fit(cases)
    assert (fitted.temperature, fitted.null_threshold) == pytest.approx((3, 4), abs=0.8)
    assert calibration_error(cases, fitted) < 0.05 < 0.2 < calibration_error(cases, Calibration())


def test_calibration_error_is_the_gap_between_confidence_and_accuracy():
    sure = Candidates("x", [(Span(0, 1), np.log(0.75))], no_answer=np.log(0.25))
    cases = [Case(sure, 1.0, 0.0), Case(sure, 0.0, 1.0)]
    assert calibration_error(cases, Calibration()) == pytest.approx(0.25)


def test_a_run_calibrates_on_dialogues_it_never_trained_on_and_stores_the_fit(
    cli, backbone, tmp_path
):
    assert cli(
        "train", *train_flags(backbone, tmp_path, "--tasks=quac", "--calibration_share=0.4")
    ).json()
    dialogues = get_task("quac").read(SAMPLE / "quac/train.json")
    held_out = sum(len(d.turns) for d in dialogues if is_held_out(d, 0.4))
    report = json.loads((tmp_path / "calibration.json").read_text())["quac"]
    [manifest] = tmp_path.glob("records/*/manifest.json")
    assert report["held_out"]["questions"] == held_out
    assert json.loads(manifest.read_text())["counts"]["questions"] == 36 - held_out
    assert report["held_out"]["error_after"] != report["held_out"]["error_before"]
    stored = load_bundle(tmp_path).spec.calibration["quac"]
    assert stored == Calibration(report["temperature"], report["null_threshold"])
