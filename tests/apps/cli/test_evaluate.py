import json

import pytest

from tests.miniature import SAMPLE, cells

QUAC = ["--task=quac", f"--input_file={SAMPLE / 'quac/dev.json'}"]


@pytest.mark.parametrize("history", ["gold", "predicted"])
def test_it_gives_what_predict_and_score_give(cli, export, tmp_path, history):
    flags, answers = [f"--model={export}", *QUAC, f"--history={history}"], tmp_path / "answers"
    assert cli("predict", *flags, f"--output_file={answers}").status == 0
    gold = f"--gold_file={SAMPLE / 'quac/dev.json'}"
    official = cli("score", "--task=quac", gold, f"--predictions_file={answers}").json()
    found = cli("evaluate", *flags, "--json").json()
    model, *rules = found["systems"]
    assert model["official"] == official
    assert model["scores"]["f1"] == {"value": pytest.approx(official["f1"]), "interval": None}
    for groups in (("answerable", "unanswerable"), ("turn_",)):
        counts = {key: n for key, n in found["counts"].items() if key.startswith(groups)}
        total = sum(model["scores"][key]["value"] * n for key, n in counts.items())
        assert total / found["counts"]["f1"] == pytest.approx(official["f1"])
    assert 0 <= model["calibration_error"] <= 1
    assert rules[-1]["scores"]["answerable"]["value"] == 0


def test_heads_are_compared_in_pairs(cli, export):
    heads = ["--head=quac", "--head=coqa", "--head=QuAC"]
    found = cli("evaluate", f"--model={export}", *QUAC, *heads, "--json").json()
    first, other, same = found["systems"][:3]
    assert other["name"].endswith("coqa head") and other["official"] != first["official"]
    assert same["minus_first"]["f1"] == {"value": 0, "interval": None}


def test_a_score_has_an_interval_only_from_ten_passages(cli, export, tmp_path):
    turns = [{"question": "Who?", "answer": "cat"}, {"question": "Why?", "answer": None}]
    lines = [
        {"passage": f"The cat sat on mat {n}.", "turns": turns[: 1 + (n > 0)]} for n in range(10)
    ]
    gold = tmp_path / "dev.jsonl"
    gold.write_text("\n".join(map(json.dumps, lines)))
    models = [f"--model={export}"] * 2
    found = cli("evaluate", *models, "--task=mine", f"--input_file={gold}", "--json")
    first, same, *_, abstaining = found.json()["systems"]
    f1 = first["scores"]["f1"]
    assert f1["interval"][0] <= f1["value"] <= f1["interval"][1]
    assert same["minus_first"]["f1"] == {"value": 0, "interval": [0, 0]}
    assert abstaining["scores"]["answerable"] == {"value": 0, "interval": [0, 0]}
    assert abstaining["scores"]["unanswerable"] == {"value": 100, "interval": None}
    assert abstaining["minus_first"]["unanswerable"]["interval"] is None


def test_the_page_shows_wrong_answers_as_text(cli, export, tmp_path):
    turns = [
        {"question": "<script>Who?", "answer": "Yes"},
        {"question": "Is it?", "answer": "No"},
        {"question": "Where?", "answer": None},
    ]
    gold, page = tmp_path / "dev.jsonl", tmp_path / "wrong.html"
    gold.write_text(json.dumps({"passage": "The cat sat on the mat.", "turns": turns}))
    flags = [f"--model={export}", "--task=mine", f"--input_file={gold}", "--shuffle_questions"]
    rows = cells(cli("evaluate", *flags, f"--output_file={page}").out)
    assert rows["Rule: always abstain"] == ["0.0", "0.0", "100.0"]  # By turn, which comes last.
    assert any(name.endswith("quac head, questions shuffled") for name in rows)
    html = page.read_text("utf-8")
    assert "&lt;script&gt;Who?" in html and "<script>" not in html
    assert "Yes (1)" in html and "No (1)" in html


def test_mistakes_are_refused_before_any_work(cli, export, tmp_path):
    model = f"--model={export}"
    cli("evaluate", model, *QUAC, "--head=mine").assert_refused("--head=mine", "quac, coqa")
    cli("evaluate", *[model] * 3, *QUAC, *["--head=quac"] * 2).assert_refused("--head", "3 models")
    gold = tmp_path / "dev.html"
    gold.write_bytes((SAMPLE / "quac/dev.json").read_bytes())
    flags = ["--task=quac", f"--input_file={gold}", f"--output_file={gold}"]
    cli("evaluate", model, *flags).assert_refused("would write over")
