"""Keeps the scores behind the papers' tables, so that a later run can be paired with ours.

A run folder is too large to commit, and its predictions quote the datasets. An interval needs only
each question's score, and which questions share a passage.
"""

import itertools
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from absl import app, flags

from cat_bert.config import RunConfig
from cat_bert.core.dialogue import Dialogue
from cat_bert.core.output.tables import ResultTable, to_markdown
from cat_bert.research.experiments.claims import CLAIMS
from cat_bert.research.experiments.protocols import Protocol, identify
from cat_bert.research.experiments.tables import TABLES, Row, Table
from cat_bert.research.reporting.bootstrap import Estimate, Resampler, with_interval
from cat_bert.research.reporting.runs import Run, find_runs, read_runs
from cat_bert.research.scoring.predictions import QuestionScore

RUNS = flags.DEFINE_string("runs", None, "A folder of finished runs, whose scores are added first.")
DATA_DIR = flags.DEFINE_string("data_dir", "data", "Has the dev files that they were scored on.")
SCORES_DIR = flags.DEFINE_string(
    "scores_dir", str(Path(__file__).with_name("scores")), "Where they are kept."
)

_PROTOCOL = Protocol("small")
_CONTROLLED = {("poster_highway_lstm", "rate_control"), ("paper_co", "attention_control")}
_COLUMNS = {
    "quac": {"f1": "F1", "HEQ": "HEQ-Q", "DHEQ": "HEQ-D"},
    "squad2": {"f1": "F1", "HasAns_f1": "Answerable F1", "NoAns_f1": "Unanswerable"},
}


class RunScores(NamedTuple):
    recipe: str  # With a dynamic policy, RECIPE+POLICY.
    seed: int
    dev_sha256: str
    scores: dict[str, list[list[float]]]  # By the scorer's key: [passage, question].


def scores_of(run: Run) -> Iterator[RunScores]:
    """One for each table row that the run fills, at size `small` with default settings."""
    dev = run.dev[run.target]
    by_passage: dict[str, list[dict[str, float]]] = defaultdict(list)
    for dialogue, question_scores in zip(
        dev.dialogues, run.question_scores[run.target], strict=True
    ):
        by_passage[dialogue.passage] += [grade.scores for grade in question_scores]
    for recipe in _recipes(run.record.config):
        scores = {
            key: [[round(s[key], 5) for s in rows if key in s] for rows in by_passage.values()]
            for key in _COLUMNS[run.target]
        }
        yield RunScores(recipe, run.record.config.seed, dev.sha256, scores)


def _recipes(config: RunConfig) -> Iterator[str]:
    policy = config.stages[0].policy.task_policy
    stages = tuple(replace(s, policy=replace(s.policy, task_policy=None)) for s in config.stages)
    for recipe, protocol in identify(replace(config, stages=stages)).items():
        if protocol == _PROTOCOL:
            yield f"{recipe}+{policy.replace(':', '_')}" if policy else recipe


def estimate(seeds: Sequence[RunScores], key: str) -> Estimate:
    """On the resamples that `cat-bert report` draws."""
    passages = [Dialogue(str(n), str(n), ()) for n in range(len(seeds[0].scores[key]))]
    question_scores = [
        [
            [QuestionScore(None, {key: score}, False) for score in passage]
            for passage in kept.scores[key]
        ]
        for kept in seeds
    ]
    found = Resampler(passages).estimate(question_scores, key)
    assert found
    return found


def result_tables(table: Table, kept: Sequence[RunScores]) -> Iterator[ResultTable]:
    runs: dict[Row, list[RunScores]] = defaultdict(list)
    for row, each in itertools.product(table.rows, kept):
        recipe, plus, policy = each.recipe.partition("+")
        if recipe == row.recipe:
            runs[row._replace(recipe=each.recipe, label=row.label + plus + policy)].append(each)
    if len({k.dev_sha256 for seeds in runs.values() for k in seeds}) > 1:
        raise app.UsageError(f"{table.title}: the runs were scored on different dev files")
    if len(runs) < 2:
        return
    columns = _COLUMNS[table.task]
    scores = [
        [row.label, str(k.seed), *(with_interval(estimate([k], key)) for key in columns)]
        for row, seeds in runs.items()
        for k in seeds
    ]
    yield ResultTable(table.title, ["System", "Seed", *columns.values()], scores)
    header = ["System", "Minus", "Seeds", *columns.values()]
    yield ResultTable("Paired differences", header, list(_differences(table, runs)))


def _differences(table: Table, runs: dict[Row, list[RunScores]]) -> Iterator[list[str]]:
    """Each row against the baseline, its controls and its competitors, on their shared seeds."""
    compared = {pair for claim in CLAIMS for pair in claim.pairs} | _CONTROLLED
    compared |= {(row.recipe, row.recipe.partition("+")[0]) for row in runs}
    for one, other in itertools.permutations(runs, 2):
        shared = sorted({k.seed for k in runs[one]} & {k.seed for k in runs[other]})
        if shared and (other.recipe == table.baseline or (one.recipe, other.recipe) in compared):
            left, right = ([k for k in runs[row] if k.seed in shared] for row in (one, other))
            gains = [estimate(left, k).minus(estimate(right, k)) for k in _COLUMNS[table.task]]
            cells = [with_interval(gain, "+z.1f") for gain in gains]
            yield [one.label, other.label, ", ".join(map(str, shared)), *cells]


def main(_: list[str]) -> None:
    folder = Path(SCORES_DIR.value)
    runs = read_runs(find_runs([Path(RUNS.value)]), Path(DATA_DIR.value)) if RUNS.value else []
    for new in (kept for run in runs for kept in scores_of(run)):
        folder.mkdir(parents=True, exist_ok=True)
        text = json.dumps(new._asdict(), separators=(",", ":"))
        (folder / f"{new.recipe}-seed-{new.seed}.json").write_text(text + "\n")
    kept = [RunScores(**json.loads(path.read_text())) for path in sorted(folder.glob("*.json"))]
    print(to_markdown(each for table in TABLES.values() for each in result_tables(table, kept)))


if __name__ == "__main__":
    app.run(main)
