from collections import Counter

import pytest

from cat_bert import InputError
from cat_bert.config import LONG_ANSWERS, Stage, TaskPolicy
from cat_bert.research.training.sampling import Sampler

SIZES = {"quac": 60, "coqa": 6000, "squad2": 600_000}


def stages(steps, **policy):
    return [Stage(steps, 1e-3, ("encoder",), TaskPolicy(**policy))]


def shares(sampler, steps):
    counts = Counter(map(sampler.task, steps))
    return [counts[task] / len(steps) for task in SIZES]


@pytest.mark.parametrize(
    ("policy", "weights"),
    [
        ({}, [1, 1, 1]),
        ({"task_weights": {"squad2": 1, "quac": 3}}, [3, 0, 1]),
        ({"task_temperature": 1}, [1, 100, 10_000]),
        ({"task_temperature": 2}, [1, 10, 100]),
        (
            {"task_temperature": 2, "task_weights": {"quac": 100, "coqa": 10, "squad2": 2}},
            [1, 1, 2],
        ),
    ],
)
def test_tasks_get_the_shares_that_the_policy_gives_them(policy, weights):
    sampler = Sampler(SIZES, 12, stages(30_000, **policy), seed=0)
    expected = [weight / sum(weights) for weight in weights]
    assert shares(sampler, range(30_000)) == pytest.approx(expected, abs=0.01)


def test_annealing_moves_from_the_given_shares_to_the_target_alone():
    sampler = Sampler(SIZES, 12, stages(300_000, anneal_to_target=True), seed=0)
    for first, target in ((0, 1 / 3), (148_500, 2 / 3), (297_000, 1)):
        expected = [target, (1 - target) / 2, (1 - target) / 2]
        assert shares(sampler, range(first, first + 3000)) == pytest.approx(expected, abs=0.03)


def test_each_stage_follows_its_own_policy_and_later_stages_change_nothing_before_them():
    first, second = stages(50), stages(3, task_weights={"coqa": 1})
    alone, both = (Sampler(SIZES, 4, plan, seed=0) for plan in (first, first + second))
    assert [both.indices(step) for step in range(50)] == [alone.indices(step) for step in range(50)]
    assert [both.task(step) for step in range(50, 53)] == ["coqa"] * 3


def test_each_pass_sees_every_window_once_in_a_new_order():
    sampler = Sampler(SIZES, 8, stages(200), seed=0)
    seen = [i for step in range(200) if sampler.task(step) == "quac" for i in sampler.indices(step)]
    assert sorted(seen[:60]) == sorted(seen[60:120]) == list(range(60))
    assert seen[:60] != seen[60:120]


def test_a_batch_of_long_answers_is_of_neighbours_and_a_pass_has_them_all():
    sampler = Sampler({LONG_ANSWERS: 40}, 4, stages(10), seed=0)
    batches = [sampler.indices(step) for step in range(10)]
    assert batches != sorted(batches) == [list(range(at, at + 4)) for at in range(0, 40, 4)]
    uneven = Sampler({LONG_ANSWERS: 10}, 4, stages(3), seed=0)
    assert sorted([i for step in range(3) for i in uneven.indices(step)][:10]) == list(range(10))


def test_the_first_batch_already_draws_on_the_whole_set():
    batch = Sampler({"quac": 600_000}, 100, stages(1), seed=0).indices(0)
    assert {index // 60_000 for index in batch} == set(range(10))


def test_a_batch_depends_on_the_seed_and_step_but_not_on_the_steps_taken_before():
    stepped, fresh, other = (Sampler(SIZES, 12, stages(100), seed) for seed in (3, 3, 4))
    batches = [(stepped.task(step), stepped.indices(step)) for step in range(100)]
    assert (fresh.task(99), fresh.indices(99)) == batches[99]
    assert [other.task(step) for step in range(100)] != [task for task, _ in batches]


def drawn_while_training(sampler, steps):
    """As in the loop, which draws a step's task before it knows the loss of the one before."""
    for step in steps:
        loss = {"quac": 6.0, "coqa": 3.0, "squad2": 1.0}[sampler.task(step)]
        sampler.task(step + 1)
        sampler.record_loss(step, loss + step % 2 / 100)
    return [(sampler.task(step), sampler.indices(step)) for step in steps]


def test_the_shipped_policy_follows_the_losses_and_resumes_from_its_state():
    whole, stopped, resumed = (
        Sampler(SIZES, 2, stages(1501, task_policy="follow_losses"), seed=0) for _ in range(3)
    )
    expected = drawn_while_training(whole, range(1500))
    assert list(whole.shares(range(1500)).values()) == pytest.approx([0.6, 0.3, 0.1], abs=0.04)
    drawn_while_training(stopped, range(7))
    for name, array in resumed.state().items():
        array[:7] = stopped.state()[name][:7]
    assert drawn_while_training(resumed, range(7, 1500)) == expected[7:]


@pytest.mark.parametrize("given", [{}, {"quac": -1, "coqa": 2}, {"quac": float("nan")}, {"x": 1}])
def test_a_policy_that_gives_no_weights_is_named(given, monkeypatch):
    monkeypatch.setattr("cat_bert.policies.mine", lambda *_: given, raising=False)
    sampler = Sampler(SIZES, 2, stages(5, task_policy="cat_bert.policies:mine"), seed=0)
    with pytest.raises(InputError, match="policies:mine gave .* at step 0"):
        sampler.task(0)
