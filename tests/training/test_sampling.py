from collections import Counter

import pytest

from cat_bert.training.sampling import Sampler

SIZES = {"quac": 60, "coqa": 6000, "squad2": 600_000}


def test_tasks_get_equal_shares_whatever_their_size():
    sampler = Sampler(SIZES, 12, 30_000, seed=0)
    shares = Counter(map(sampler.task, range(30_000)))
    assert [shares[task] / 30_000 for task in SIZES] == pytest.approx([1 / 3] * 3, abs=0.01)


def test_each_pass_sees_every_window_once_in_a_new_order():
    sampler = Sampler(SIZES, 8, 200, seed=0)
    seen = [i for step in range(200) if sampler.task(step) == "quac" for i in sampler.indices(step)]
    assert sorted(seen[:60]) == sorted(seen[60:120]) == list(range(60))
    assert seen[:60] != seen[60:120]


def test_the_first_batch_already_draws_on_the_whole_set():
    batch = Sampler({"quac": 600_000}, 100, 1, seed=0).indices(0)
    assert {index // 60_000 for index in batch} == set(range(10))


def test_a_batch_depends_on_the_seed_and_step_but_not_on_the_steps_taken_before():
    stepped, fresh, other = (Sampler(SIZES, 12, 100, seed) for seed in (3, 3, 4))
    batches = [(stepped.task(step), stepped.indices(step)) for step in range(100)]
    assert (fresh.task(99), fresh.indices(99)) == batches[99]
    assert [other.task(step) for step in range(100)] != [task for task, _ in batches]
