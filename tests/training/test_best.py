"""What `best_cpu` and `best_gpu` add stays with the model: exported, in int8 and trained on."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from cat_bert.recipes.superseded import SUPERSEDED

from cat_bert import Exchange, Query, Reader
from cat_bert.cli.main import main
from cat_bert.cli.recipe_flags import config_from
from cat_bert.inference.loading import load_bundle
from cat_bert.recipes import RECIPES
from cat_bert.reporting.heat_map import HeatMapper
from cat_bert.storage.run_folder import RunFolder
from cat_bert.storage.tensors import read_tensors
from cat_bert.training.initial_weights import initial_weights
from cat_bert.training.start import starting_model
from tests.miniature import PASSAGE, train_flags, write_roberta


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("best") / "run"
    flags = train_flags(write_roberta(folder.with_name("roberta")), folder, "--recipe=best_cpu")
    assert main(["train", *flags, "--tasks=quac", "--precision=fp32", "--max_seq_length=126"]) == 0
    return folder


def test_the_distances_are_trained_and_exported(run):
    model = load_bundle(run)
    assert model.spec.expected_f1 and model.spec.features.history_distances
    table = model.weights["embeddings/history"]
    assert len(table) == 48
    assert table[[12, 24, 36]].any(axis=1).all()


def test_the_last_stage_sharpens_coqas_classes_and_leaves_the_rest_alone(cli, run, tmp_path):
    flags = train_flags(run.with_name("roberta"), tmp_path, "--recipe=best_cpu")
    flags += ["--tasks=quac,coqa", "--precision=fp32", "--max_seq_length=126"]
    assert cli("train", *flags).status == 0
    folder = RunFolder(tmp_path)
    _, first, last = folder.read_record().config.stage_bounds()[-1]
    before, after = (read_tensors(folder.checkpoint(step), "model") for step in (first, last))
    changed = [name for name in after if not np.array_equal(before[name], after[name])]
    assert all(name.startswith("heads/coqa/") for name in changed)
    kernel = "heads/coqa/classes/kernel"
    assert np.linalg.norm(after[kernel]) > 5 * np.linalg.norm(before[kernel])


def test_without_coqa_there_are_two_cycles_on_the_encoder_and_one_stage_on_the_heads():
    first, second, heads = RECIPES["best_cpu"](("quac", "squad2", "mine")).stages
    assert first.policy.task_weights == {"quac": 9, "squad2": 1, "mine": 5}
    assert second == replace(first, num_train_steps=360)
    assert heads.attends and heads.policy.task_weights is None


def test_int8_gives_the_same_answer(cli, run, tmp_path):
    assert cli("export", f"--model={run}", f"--output_dir={tmp_path}/int8", "--int8").status == 0
    query = Query(PASSAGE[:150], "When?", [Exchange("Who?", 0, 11)])
    [[wide]] = Reader.load(run, precision="fp32").answer([query])
    [narrow] = Reader.load(tmp_path / "int8").answer([query], top_k=3)
    [same] = [a for a in narrow if (a.start, a.end) == (wide.start, wide.end)]
    assert same.score == pytest.approx(wide.score, abs=0.05)


def test_the_heat_map_shows_byte_pairs_as_text(run):
    tokens = HeatMapper(run).draw(Query("In the café.", "Where?")).tokens
    assert "".join(tokens).startswith("<s>Where?</s></s>In the café.")


def test_bidaf_refuses_byte_pairs(cli, run, tmp_path):
    flags = train_flags(run.with_name("roberta"), tmp_path / "run", "--recipe=bidaf")
    cli("train", *flags).assert_refused("--backbone", "RoBERTa")


@pytest.mark.parametrize("recipe", SUPERSEDED)
def test_only_a_run_begun_under_a_recipes_earlier_meaning_keeps_it(run, recipe, tmp_path):
    flags, folder = SimpleNamespace(recipe=recipe, output_dir=tmp_path), RunFolder(tmp_path)
    assert config_from(flags, None) == RECIPES[recipe]() != SUPERSEDED[recipe]()
    for begun in (SUPERSEDED[recipe](), RECIPES[recipe]()):
        folder.write_record(replace(RunFolder(run).read_record(), config=begun))
        assert config_from(flags, None) == begun


@pytest.mark.parametrize("recipe", ["few_shot", "poster_ensemble"])
def test_another_recipe_that_starts_from_it_keeps_both(run, recipe):
    config = RECIPES[recipe](("mine",))
    features = replace(config.features, max_seq_length=126)
    start = starting_model(replace(config, init_from=str(run), features=features))
    assert start.spec.expected_f1 and start.spec.features.history_distances
    np.testing.assert_array_equal(
        start.weights["embeddings/history"], load_bundle(run).weights["embeddings/history"]
    )


def test_a_model_trained_without_distances_starts_out_unchanged_by_them(bundle):
    spec = replace(bundle.spec, features=replace(bundle.spec.features, history_distances=True))
    before = bundle.weights["embeddings/history"]
    after = initial_weights(bundle, spec, seed=0)["embeddings/history"]
    np.testing.assert_array_equal(after, before[[*range(12), *[0] * 36]])


def test_best_gpu_has_the_ideas_of_best_cpu_at_the_papers_size():
    gpu, cpu, paper = (RECIPES[name]() for name in ("best_gpu", "best_cpu", "paper_wwm"))
    assert (gpu.features, gpu.expected_f1) == (cpu.features, True)
    assert gpu.stages[0].policy.task_weights == {"quac": 9, "coqa": 5, "squad2": 1}
    assert (gpu.hidden_dropout, gpu.total_steps) == (paper.hidden_dropout, paper.total_steps)
