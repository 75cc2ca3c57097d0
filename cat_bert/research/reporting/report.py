"""Builds the HTML report from finished runs."""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path

from cat_bert.core.dialogue import Exchange, Query, Span
from cat_bert.core.output.pages import render
from cat_bert.core.output.tables import ResultTable
from cat_bert.errors import InputError
from cat_bert.research.experiments.tables import TABLES
from cat_bert.research.reporting import comparison, statistics, wrong_answers
from cat_bert.research.reporting.best_runs import best_runs
from cat_bert.research.reporting.bootstrap import RESAMPLES
from cat_bert.research.reporting.charts import charts
from cat_bert.research.reporting.heat_map import HeatMapper
from cat_bert.research.reporting.runs import DevSet, Run


def build_report(
    runs: Sequence[Run], data_dir: Path, example: str | None, seed: int
) -> tuple[str, list[ResultTable]]:
    """The page, and the tables in it."""
    best_first = sorted(runs, key=lambda run: -run.f1)
    with_attention = [run for run in best_first if run.record.model.attention_layers]
    if example is not None and not with_attention:
        raise InputError("`example`: none of the runs has layer attention to draw")
    plotted_run = max(with_attention, key=lambda run: len(run.record.model.heads), default=None)
    heat_map = None
    if plotted_run:
        query = _example(plotted_run.dev[plotted_run.target], example, seed)
        heat_map = HeatMapper(plotted_run.folder.path).draw(query)

    quoted = [statistics.table_1(data_dir), statistics.table_2()]
    sections = [section for name in TABLES for section in comparison.comparisons(name, runs)]
    found = [best_runs(runs), comparison.verdicts_on(TABLES, sections)]
    not_run = list(comparison.not_run(TABLES, runs))
    sections += comparison.other_sections(runs)
    errors = list(_errors(best_first, seed))
    page = render(
        "cat_bert.research.reporting",
        "report.html",
        run_count=len(runs),
        resamples=RESAMPLES,
        sections=[(section.result_tables, list(charts(section))) for section in sections],
        found=found,
        quoted=quoted,
        not_run=not_run,
        heat_map=heat_map,
        heat_map_run=plotted_run and plotted_run.name,
        errors=errors,
    )
    results = [table for section in sections for table in section.result_tables]
    return page, [*found, *results, *(table for table, _ in errors), *quoted, *not_run]


def _example(dev: DevSet, id: str | None, seed: int) -> Query:
    """The turn or dialogue with this id, or any turn, after its gold history."""
    turns = [(d, index) for d in dev.dialogues for index in range(len(d.turns))]
    if id is None:
        dialogue, index = random.Random(seed).choice(turns)
    elif found := [(d, i) for d, i in turns if id.strip() in (d.id, d.turns[i].id)]:
        dialogue, index = found[-1]
    else:
        raise InputError(f"`example`={id}: no question or dialogue of {dev.path} has that id")
    history = [
        Exchange(turn.question, *(turn.label if isinstance(turn.label, Span) else ()))
        for turn in dialogue.turns[:index]
    ]
    return Query(dialogue.passage, dialogue.turns[index].question, history)


def _errors(
    best_first: Sequence[Run], seed: int
) -> Iterator[tuple[ResultTable, list[wrong_answers.WrongAnswer]]]:
    """The error analysis of the best run for each target task."""
    for task in dict.fromkeys(sorted(run.target for run in best_first)):
        run = next(run for run in best_first if run.target == task)
        dialogues, name = run.dev[task].dialogues, f"{run.name} on {task}"
        yield wrong_answers.section(name, dialogues, run.question_scores[task], seed)
