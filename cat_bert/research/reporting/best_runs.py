"""The best run on each task, with its F1 on every task."""

from collections.abc import Sequence

from cat_bert.core.output.tables import ResultTable
from cat_bert.research.reporting.bootstrap import with_interval
from cat_bert.research.reporting.runs import DevSet, Run, f1_of
from cat_bert.research.scoring.predictions import QuestionScores


def best_runs(runs: Sequence[Run]) -> ResultTable:
    devs = {task: dev for run in runs for task, dev in run.dev.items()}
    best = {
        task: max(
            (run for run in runs if task in run.dev), key=lambda r: f1_of(r.question_scores[task])
        )
        for task in devs
    }
    rows = [
        [
            run.name,
            *(_f1(dev, run.question_scores.get(task)) for task, dev in devs.items()),
            ", ".join(task for task in devs if best[task] is run),
        ]
        for run in dict.fromkeys(best.values())
    ]
    baselines = [_f1(dev, dev.best_baseline) for dev in devs.values()]
    rows.append(["The best rule that never reads the question", *baselines, ""])
    note = (
        f"On {'; '.join(map(str, devs.values()))}. The best of several runs is chosen on those "
        "same files, which flatters it a little."
    )
    return ResultTable("The best runs", ["Run", *(f"{t} F1" for t in devs), "Best on"], rows, note)


def _f1(dev: DevSet, question_scores: QuestionScores | None) -> str:
    return with_interval(dev.resampler.estimate([question_scores], "f1")) if question_scores else ""
