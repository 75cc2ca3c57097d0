from types import SimpleNamespace

import pytest

from cat_bert.apps.cli.recipe_flags import config_from
from cat_bert.config import FeatureConfig
from cat_bert.research.recipes import RECIPES
from cat_bert.research.recipes.overrides import Overrides


@pytest.mark.parametrize(
    ("name", "backbone", "tasks", "steps", "rate", "layers"),
    [
        ("paper_base", "bert_en_uncased_L-12_H-768_A-12", 3, [96_000, 9600], 3e-5, 3),
        ("paper_large", "bert_en_uncased_L-24_H-1024_A-16", 3, [96_000, 9600], 3e-5, 6),
        ("paper_wwm", "bert_en_wwm_uncased_L-24_H-1024_A-16", 3, [48_000, 4800], 2e-5, 6),
        ("paper_quac_only", "bert_en_uncased_L-12_H-768_A-12", 1, [24_000], 3e-5, 0),
    ],
)
def test_the_paper_recipes_equal_the_paper(name, backbone, tasks, steps, rate, layers):
    config = RECIPES[name]()
    assert config.backbone == f"https://tfhub.dev/tensorflow/{backbone}/4"
    assert config.tasks == ("quac", "coqa", "squad2")[:tasks]
    assert [stage.num_train_steps for stage in config.stages] == steps
    assert (config.stages[0].learning_rate, config.attention_layers) == (rate, layers)
    assert config.features == FeatureConfig(512, 128, 64, 2, 11, "passage_end", False)
    assert (config.train_batch_size, config.hidden_dropout, config.attention_dropout) == (
        12,
        0.1,
        0.1,
    )
    assert (config.history_rate_multiplier, config.train_word_embeddings) == (1, True)
    assert (config.calibration_share, config.expected_f1) == (0, False)


def steps(tasks=None, **flags):
    return [stage.num_train_steps for stage in config_from(SimpleNamespace(**flags), tasks).stages]


def test_fewer_tasks_take_the_papers_steps_for_that_many():
    assert steps(("quac",), recipe="paper_wwm") == [24_000, 2400]
    assert steps(("quac", "coqa"), recipe="paper_base") == [48_000, 4800]


def test_later_stages_keep_their_proportion_to_the_first():
    assert steps(recipe="paper_base", num_train_steps=500) == [500, 50]
    assert steps(recipe="paper_base", num_train_steps=2) == [2, 1]
    assert steps(recipe="paper_base", attention_layers=0) == [96_000]


@pytest.mark.parametrize(
    "overrides",
    [
        Overrides(),
        Overrides(num_train_steps=7, dropout=0.2, max_seq_length=64, backbone="other"),
        Overrides(num_train_steps=0, init_from="run"),
        Overrides(attention_layers=0, freeze_output_layers=True, learning_rate=0.1),
        Overrides(adapter_rank=4),
        Overrides(adapter_rank=0),
    ],
)
def test_overrides_applied_twice_change_nothing(overrides):
    for name, recipe in RECIPES.items():
        if not (name == "bidaf" and overrides.adapter_rank):
            once = overrides.apply(recipe())
            assert overrides.apply(once) == once, name


def test_an_adapter_learns_faster_than_the_whole_encoder_unless_the_rate_is_given():
    def rate(recipe, **flags):
        return Overrides(**flags).apply(RECIPES[recipe]()).stages[0].learning_rate

    assert rate("small", adapter_rank=4) > rate("small")
    assert rate("best_cpu", adapter_rank=0) < rate("best_cpu") == rate("best_cpu", adapter_rank=4)
    assert rate("small", adapter_rank=4, learning_rate=0.1) == 0.1
