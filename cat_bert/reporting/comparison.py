"""Our scores beside the published ones, with intervals, paired differences and verdicts."""

import functools
import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from cat_bert.experiments.claims import CLAIMS
from cat_bert.experiments.protocols import Protocol
from cat_bert.experiments.tables import TABLES, Row, Table
from cat_bert.reporting.bootstrap import Estimate, with_interval
from cat_bert.reporting.runs import DevSet, Run
from cat_bert.reporting.sheets import Sheet
from cat_bert.scoring.predictions import Grades

_COLUMNS = {
    "quac": {"f1": "F1", "HEQ": "HEQ-Q", "DHEQ": "HEQ-D"},
    "coqa": {"f1": "F1", "em": "EM"},
    "squad2": {
        "f1": "F1",
        "exact": "EM",
        "HasAns_f1": "Answerable F1",
        "HasAns_exact": "Answerable EM",
        "NoAns_f1": "Unanswerable",
    },
}

logger = logging.getLogger(__name__)


@dataclass
class Section:
    sheets: list[Sheet]
    dev: DevSet | None = None
    systems: dict[str, list[Run]] = field(default_factory=dict)  # By label, a run for each seed.


def sections(name: str, runs: Sequence[Run]) -> list[Section]:
    """One table of `TABLES`, once for each protocol under which any of its rows was run."""
    table = TABLES[name]
    groups: dict[tuple[Protocol, str], dict[Row, dict[int, Run]]] = defaultdict(dict)
    for row in table.rows:
        for run in (run for run in runs if row.recipe in run.rows):
            key = run.rows[row.recipe], run.record.data[table.task].get("train", "")
            seeds = groups[key].setdefault(row, {})
            if (first := seeds.setdefault(run.record.config.seed, run)) is not run:
                logger.warning("%s repeats %s, and is left out", run.name, first.name)
    found = [
        _Comparison(name, protocol, {row: list(s.values()) for row, s in rows.items()}).section()
        for (protocol, _), rows in groups.items()
    ]
    rows = [[row.label, "not run", _published(row)] for row in table.rows]
    return found or [Section([Sheet(table.title, ["System", "Ours", _source(table)], rows)])]


def other_sections(runs: Sequence[Run]) -> Iterator[Section]:
    """Runs that are no published row, each set against the first of them."""
    others = [run for run in runs if not run.rows]
    for task, dev in {task: dev for run in others for task, dev in run.dev.items()}.items():
        on_task = [run for run in others if task in run.dev]
        grades = {run.name: run.grades[task] for run in on_task} | dev.rules
        rows = [[name, *_scores(dev, [graded])] for name, graded in grades.items()]
        header = ["Run", *_columns(task).values()]
        sheets = [Sheet(f"Other runs, on {task}", header, rows, f"On {dev}.")]
        if len(on_task) > 1:
            sheets.append(_against_first(dev, on_task))
        yield Section(sheets, dev, {run.name: [run] for run in on_task})


def _against_first(dev: DevSet, runs: Sequence[Run]) -> Sheet:
    first, task, rows = runs[0], dev.task.name, []
    base = dev.resampler.estimate([first.grades[task]], "f1")
    for run in runs[1:]:
        f1 = dev.resampler.estimate([run.grades[task]], "f1")
        differences = run.record.config.differences(first.record.config)
        changes = [f"{name} {ours}, not {theirs}" for name, ours, theirs in differences]
        if any(first.record.data.get(t, own) != own for t, own in run.record.data.items()):
            changes.append("other training data")
        gain = _signed(f1.minus(base) if f1 and base else None)
        rows.append([f"{run.name} minus {first.name}", gain, "; ".join(changes) or "none"])
    note = "Paired, with one run on each side, so the intervals leave out the luck of training."
    return Sheet(
        f"Their differences, on {task}", ["Runs", "F1", "Settings that differ"], rows, note
    )


class _Comparison:
    def __init__(self, name: str, protocol: Protocol, runs: dict[Row, list[Run]]) -> None:
        self._name, self._table, self._protocol, self._runs = name, TABLES[name], protocol, runs
        self._rows = {row.recipe: row for row in self._table.rows}
        self._dev = next(iter(runs.values()))[0].dev[self._table.task]

    def section(self) -> Section:
        sheets = [sheet for sheet in (self._results(), self._claims()) if sheet.rows]
        return Section(sheets, self._dev, {row.label: runs for row, runs in self._runs.items()})

    def _grades(self, row: Row) -> list[Grades]:
        return [run.grades[self._table.task] for run in self._runs[row]]

    def _difference(self, row: Row, other: Row, key: str) -> Estimate | None:
        """None unless both were run, from the same pretrained model and on the same data."""
        if row == other or row not in self._runs or other not in self._runs:
            return None
        one, two = self._runs[row][0].record, self._runs[other][0].record
        if one.model.encoder != two.model.encoder or one.config.backbone != two.config.backbone:
            return None
        if any(two.data.get(task, hashes) != hashes for task, hashes in one.data.items()):
            return None
        left, right = (self._dev.resampler.estimate(self._grades(r), key) for r in (row, other))
        return left.minus(right) if left and right else None

    def _results(self) -> Sheet:
        table, dev = self._table, self._dev
        baseline, names = self._rows[table.baseline], list(_columns(table.task).values())
        rows = []
        for row in table.rows:
            cells = ["not run", *[""] * (len(names) + 1)]
            if row in self._runs:
                gain = _signed(self._difference(row, baseline, "f1"))
                cells = [*_scores(dev, self._grades(row)), gain, str(len(self._runs[row]))]
            rows.append([row.label, *cells, _published(row)])
        rows += [[name, *_scores(dev, [grades]), "", "", ""] for name, grades in dev.rules.items()]
        header = ["System", *names, f"F1 gain over “{baseline.label}”", "Seeds", _source(table)]
        return Sheet(f"{table.title} ({self._protocol})", header, rows, self._note())

    def _note(self) -> str:
        records = [runs[0].record for runs in self._runs.values()]
        starts = {r.config.init_from or r.config.glove_file or r.config.backbone for r in records}
        note = f"Ours start from {' or '.join(sorted(starts))}, and are scored on {self._dev}."
        if deepest := max(record.model.attention_layers for record in records):
            note += f" No row attends over more than {deepest} layers."
        return f"{note} The last column is quoted from the {self._table.source}, at its own size."

    def _claims(self) -> Sheet:
        rows, claims = [], [claim for claim in CLAIMS if claim.table == self._name]
        for claim in claims:
            metric = _columns(self._table.task)[claim.key]
            for better, worse in ([self._rows[recipe] for recipe in pair] for pair in claim.pairs):
                if gain := self._difference(better, worse, claim.key):
                    cells = [claim.text, better.label, worse.label]
                    rows.append([*cells, f"{metric} {_signed(gain)}", verdict(gain)])
        header = ["Claim", "Should be higher", "Than", "Difference", "Verdict"]
        note = " ".join(claim.caveat for claim in claims if claim.caveat)
        return Sheet(f"Its claims ({self._protocol})", header, rows, note)


def verdict(gain: Estimate) -> str:
    low, high = gain.interval
    return "holds" if low > 0 else "fails" if high < 0 else "cannot be told from noise"


def _columns(task: str) -> dict[str, str]:
    return _COLUMNS.get(task, _COLUMNS["squad2"])


def _scores(dev: DevSet, seeds: list[Grades]) -> list[str]:
    return [with_interval(dev.resampler.estimate(seeds, key)) for key in _columns(dev.task.name)]


_signed = functools.partial(with_interval, form="+z.1f")


def _source(table: Table) -> str:
    return f"The {table.source}'s {' / '.join(_columns(table.task).values())}"


def _published(row: Row) -> str:
    return " / ".join(f"{value:.1f}" for value in row.published)
