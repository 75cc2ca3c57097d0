"""Compares a run's dev score before and after training."""

from cat_bert.core.storage.run_folder import RunFolder
from cat_bert.research.reporting.bootstrap import Estimate, Resampler, with_interval
from cat_bert.research.reporting.scorecard import split_by_kind
from cat_bert.research.training.data_files import DataFiles


def before_and_after(folder: RunFolder, target: DataFiles) -> list[str]:
    """A summary to print. Empty if the run did not score the model that it started from."""
    task = target.task
    paths = [folder.predictions_file(n) for n in (task.predictions_before, task.predictions_name)]
    if not all(path.is_file() for path in (*paths, target.dev)):
        return []
    dev = target.read_dev()
    resampler = Resampler(dev)
    question_scores = [split_by_kind(dev, task.score_questions(dev, p)) for p in paths]
    questions, passages = sum(len(d.turns) for d in dev), len({d.passage for d in dev})
    lines = [f"{task.name}, on {questions:,} dev questions about {passages:,} passages:"]
    for key, name in (("f1", "F1"), ("answerable", "F1 on answerable questions")):
        before, after = (resampler.estimate([scored], key) for scored in question_scores)
        if before and after:
            gain = after.minus(before)
            lines.append(
                f"  {name}: {before.value:.1f} before training, {after.value:.1f} after, a "
                f"difference of {with_interval(gain, '+z.1f')}"
            )
            if key == "f1":
                conclusion = _conclusion(gain)
    return [*lines, conclusion] if len(lines) > 1 else []


def _conclusion(gain: Estimate) -> str:
    if (interval := gain.interval) is None:
        return "That is too few passages to tell whether training helped."
    low, high = interval
    if low > 0:
        return "Training helped: the 95% interval of the gain in F1 is above 0."
    if high < 0:
        return "Training did not help: it made the model worse. Keep the one that it started from."
    if gain.value <= 0:
        return "Training did not help: F1 is no higher than before."
    return "Training may not have helped: the gain cannot be told from noise on so few questions."
