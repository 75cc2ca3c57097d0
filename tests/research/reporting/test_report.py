import re
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

from cat_bert.core import files
from cat_bert.core.dialogue import Prediction
from cat_bert.core.output.tables import to_markdown
from cat_bert.core.storage import writing
from cat_bert.core.storage.run_folder import RunFolder, RunRecord
from cat_bert.research.recipes import RECIPES
from cat_bert.research.recipes.overrides import Overrides
from cat_bert.research.recipes.sizes import at_size
from cat_bert.research.reporting.baselines import (
    ABSTAIN,
    NEXT_WORDS,
)
from cat_bert.research.reporting.comparison import sections
from cat_bert.research.reporting.runs import read_runs
from cat_bert.research.tasks import dataset_task
from tests.miniature import ROOT, SAMPLE, cells

QUAC = dataset_task("quac")
MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"


@pytest.fixture
def quac_dir(tmp_path):
    """Sixty dialogues of one turn, each with markup in its passage and question."""
    answer = {"text": "red", "answer_start": 0}
    paragraphs = [
        {"id": f"d{n}", "context": f"red {MARKUP} {n} CANNOTANSWER"}
        | {"qas": [{"id": f"q{n}", "question": MARKUP, "orig_answer": answer}]}
        for n in range(60)
    ]
    writing.write_json(tmp_path / "data/quac/dev.json", {"data": [{"paragraphs": paragraphs}]})
    return tmp_path / "data"


@pytest.fixture
def fake_run(tmp_path, quac_dir, pretrained):
    """Writes a finished run that gets the first `right` questions right."""
    dev = quac_dir / "quac/dev.json"

    def write(name, recipe, right, **changes):
        folder = RunFolder(tmp_path / "runs" / name)
        config = replace(at_size(RECIPES[recipe](), "small"), **changes)
        hashes = {"quac": {"train": "0", "dev": files.sha256(dev)}}
        folder.write_record(RunRecord(config, hashes, pretrained.spec))
        answers = [[Prediction("red" if n < right else MARKUP)] for n in range(60)]
        writing.write_text(
            folder.predictions_file(QUAC.predictions_name), QUAC.render(QUAC.read(dev), answers)
        )
        writing.write_json(folder.metrics, {})
        return folder

    return write


def gold(turn):
    return turn.references[0] if turn.references else ""


def add_squad(folder, data_dir, answering):
    """Gives a fake run SQuAD predictions: by file name, a function from a turn to its answer."""
    dev, record = data_dir / "squad2/dev.json", folder.read_record()
    hashes = record.data | {"squad2": {"train": "0", "dev": files.sha256(dev)}}
    folder.write_record(replace(record, data=hashes))
    turns = [dialogue.turns[0] for dialogue in dataset_task("squad2").read(dev)]
    for name, answer in answering.items():
        writing.write_json(folder.predictions_file(name), {turn.id: answer(turn) for turn in turns})


@pytest.fixture
def report(cli, tmp_path, quac_dir):
    flags = [f"--runs={tmp_path}/runs", f"--data_dir={quac_dir}"]
    return lambda *more: cli("report", *flags, f"--output_file={tmp_path}/r.html", *more)


def verdicts(outcome):
    return cells(outcome.out.split("### The claims\n")[1].split("###")[0])


def test_scores_stand_beside_the_published_ones_with_differences_and_verdicts(fake_run, report):
    fake_run("a", "no_history", 30)
    fake_run("b", "earlier_questions", 15)
    fake_run("c", "bert_hae", 31)
    for seed, right in enumerate((42, 48)):
        fake_run(f"d{seed}", "paper_quac_only", right, seed=seed)
    fake_run("e", "paper_mix", 60).metrics.unlink()
    outcome = report()
    history, claims = outcome.out.split("### History baselines")[1].split("###")[:2]
    f1, *_, gain, seeds, published = cells(history)["Both (Table 3's None)"]
    assert (f1[:4], gain[:5], seeds, published) == ("75.0", "+25.0", "2", "65.8 / 61.8 / 7.2")
    assert {NEXT_WORDS, ABSTAIN} <= set(cells(history))
    assert re.findall(r"F1 ([-+][\d.]+) ", claims) == ["-25.0", "+1.7", "+25.0"]
    assert (
        verdicts(outcome)["History helps"][0] == "holds in part"
    )  # The first is below a baseline.
    assert cells(outcome.out)["Mix: all three"][0] == "not run"
    assert "runs/e has not finished" in outcome.err
    assert cells(outcome.out)["CAT-BERT"] == ["71.4", "68.1", "10.0", "149.5"]


def test_kept_scores_give_the_reports_intervals_once_the_runs_are_gone(
    fake_run, report, quac_dir, tmp_path
):
    def kept(*flags):
        command = [sys.executable, "-m", "benchmarks.quality.kept_scores"]
        command.append(f"--scores_dir={tmp_path}/kept")
        return subprocess.check_output([*command, *flags], cwd=ROOT, text=True)

    fake_run("a", "paper_quac_only", 30)
    fake_run("b", "paper_co_coqa", 41)
    table = report().out.split("### Table 3")[1].split("###")[0]
    f1, *_, gain, _, _ = cells(table)["Co: CoQA, QuAC"]
    fake_run("c", "paper_co_coqa", 60, train_batch_size=3, seed=1)
    shutil.copytree(SAMPLE / "squad2", quac_dir / "squad2")
    equal = fake_run("d", "paper_mix_squad2", 41)
    stages = Overrides(task_policy="follow_losses").apply(equal.read_record().config).stages
    for run in equal, fake_run("e", "paper_mix_squad2", 47, stages=stages):
        add_squad(run, quac_dir, {"squad2.json": gold})
    kept(f"--runs={tmp_path}/runs", f"--data_dir={quac_dir}")
    shutil.rmtree(tmp_path / "runs")
    shutil.rmtree(quac_dir)

    scores, differences = kept().split("###")[1:]
    assert cells(scores)["Co: CoQA, QuAC"][:2] == ["0", f1]
    assert cells(differences)["Co: CoQA, QuAC"][:3] == ["None: QuAC", "0", gain]
    assert gain.startswith("+18.3")
    assert "| Mix: SQuAD, QuAC+follow_losses | Mix: SQuAD, QuAC | 0 | +10.0 " in differences
    assert not any("red" in path.read_text() for path in (tmp_path / "kept").iterdir())


@pytest.mark.parametrize(
    ("rights", "verdict", "counted"),
    [
        ((30, 50, 55), "holds", "2 of 3"),
        ((30, 31, 55), "holds in part", "2 of 3"),
        ((30, 31, 29), "cannot be told from noise", "2 of 3"),
        ((40, 25, 55), "fails", "2 of 3"),
        ((30, 10, 55), "holds", "1 of 3"),
        ((10, 50, 55), "no verdict", "no pair"),
    ],
)
def test_a_claim_gets_one_verdict_from_rows_that_beat_the_baselines(
    fake_run, quac_dir, rights, verdict, counted
):
    recipes = ("no_history", "earlier_questions", "bert_hae")
    folders = [fake_run(r, r, right) for r, right in zip(recipes, rights, strict=True)]
    # A baseline scores 28.6. These two are of a protocol further from the paper's, and lose.
    folders += [
        fake_run(f"other {recipe}", recipe, right, train_batch_size=24)
        for recipe, right in (("no_history", 55 if rights[0] > 10 else 5), ("bert_hae", 30))
    ]
    runs = read_runs([folder.path for folder in folders], quac_dir)
    found = cells(to_markdown(sections("history", runs)[-1].result_tables))["History helps"]
    assert (found[0], found[1][: len(counted)]) == (verdict, counted)


def test_the_report_opens_with_the_best_runs_on_every_task_and_ends_with_what_was_not_run(
    fake_run, report, quac_dir, tmp_path
):
    shutil.copytree(SAMPLE / "squad2", quac_dir / "squad2")
    fake_run("alone", "paper_quac_only", 54)
    fake_run("worst", "no_history", 6)
    add_squad(fake_run("co", "paper_co", 45), quac_dir, {"squad2.json": gold})
    outcome = report()
    best = cells(outcome.out.split("###")[1])
    assert best.pop("Run") == ["quac F1", "squad2 F1", "Best on"]
    assert [[cell.split(" ")[0] for cell in row] for row in best.values()][:2] == [
        ["90.0", "", "quac"],
        ["75.0", "100.0", "squad2"],
    ]
    assert "worst" not in best and "leaving out the coqa scores of co" in outcome.err
    assert outcome.out.split("###")[2].startswith(" The claims")
    page, folded = (tmp_path / "r.html").read_text().split('<details id="not-run">')
    assert page.index("The best runs") < page.index("The claims") < page.index('id="scores"')
    assert "Mix: all three" in folded and "Mix: all three" not in page
    assert "Co: all three" not in folded


def test_the_posters_table_shows_how_a_system_that_always_abstains_reads(fake_run, quac_dir):
    shutil.copytree(SAMPLE / "squad2", quac_dir / "squad2")
    silent, older = fake_run("a", "bidaf", 0), fake_run("b", "poster_bert", 0)
    add_squad(silent, quac_dir, {"squad2.json": lambda _: "", "squad2.never_abstaining.json": gold})
    add_squad(older, quac_dir, {"squad2.json": gold})
    runs = read_runs([silent.path, older.path], quac_dir)
    table = cells(to_markdown(sections("poster", runs)[0].result_tables))
    bidaf, bert = (
        dict(zip(table["System"], table[name], strict=True))
        for name in ("BiDAF", "Fine-tuned BERT")
    )
    assert bidaf["Answerable F1"] == "0.0"
    assert bidaf["Answerable F1, abstention off"] == "100.0"
    assert bert["Answerable F1, abstention off"] == "not kept"


def test_the_verdict_on_layer_attention_says_what_else_its_rows_differ_in(fake_run, report):
    fake_run("a", "paper_base_no_attention", 10)
    fake_run("b", "paper_base", 50)
    claims = report().out.split("### Table 4")[1].split("###")[1]
    assert "Layer attention helps" in claims and "with the control" in claims


def test_rows_under_different_protocols_are_not_compared(fake_run, report):
    fake_run("a", "no_history", 10)
    fake_run("b", "bert_hae", 50, train_batch_size=24)
    outcome = report()
    text = outcome.out
    assert text.count("### History baselines") == 2
    assert "size small, train_batch_size 24" in text
    assert verdicts(outcome)["History helps"][0] == "not run"


def test_the_page_stands_alone_and_its_text_stays_text(fake_run, report, tmp_path, browser):
    fake_run("<i>a|b$x$", "paper_quac_only", 5, history_rate_multiplier=3)
    outcome = report()
    assert cells(outcome.out)[r"\<i\>a\|b\$x\$"][0].startswith("8.3 (")
    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "r.html").as_uri())
    assert page.locator("details:not(#not-run)").count() == 50
    assert page.locator("summary").first.text_content() == f"Wrong place. {MARKUP}"
    assert page.locator(".passage .given").first.text_content() == MARKUP
    assert page.locator("details img, th i, script").count() == 0
    assert not page.locator("#not-run table").first.is_visible()
    assert requests == [page.url]


def test_wrong_inputs_are_refused_and_lose_nothing(fake_run, report, quac_dir):
    report().assert_refused("--runs", "no such folder")
    fake_run("a", "no_history", 30)
    dev = quac_dir / "quac/dev.json"
    report(f"--output_file={dev}").assert_refused("--output_file", ".html")
    report("--example=q1").assert_refused("--example", "layer attention")
    dev.write_text(dev.read_text().replace("q1", "q-1"))
    report().assert_refused(dev, "not the dev file")


def test_a_real_run_gets_curves_and_figure_3(cli, finished_run, tmp_path):
    page = tmp_path / "r.html"
    flags = ["report", f"--runs={finished_run}", f"--data_dir={SAMPLE}", f"--output_file={page}"]
    turn = QUAC.read(SAMPLE / "quac/dev.json")[1].turns[2]
    assert cli(*flags, f"--example={turn.id}").status == 0
    html = page.read_text()
    assert f"<dt>Question</dt><dd>{turn.question}</dd>" in html.split('id="errors"')[0]
    assert all(f'alt="{title}' in html for title in ("Training loss", "Dev F1", "F1 by turn"))
    assert str(finished_run.parent) not in html
    cli(*flags, "--example=nobody").assert_refused("--example=nobody")
