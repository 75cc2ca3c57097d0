"""The F1 of files of predictions, with 95% intervals and each one's difference from the first.

python benchmarks/intervals.py --task=quac --gold_file=F PREDICTIONS [PREDICTIONS ...]
"""

import argparse
from pathlib import Path

from cat_bert.reporting.bootstrap import Estimate, Resampler
from cat_bert.tasks import get_task


def shown(estimate: Estimate, sign: str = "") -> str:
    value, low, high = (f"{x:{sign}.1f}" for x in (estimate.value, *estimate.interval))
    return f"{value} ({low} to {high})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--task", required=True)
    parser.add_argument("--gold_file", type=Path, required=True)
    parser.add_argument("predictions", type=Path, nargs="+")
    args = parser.parse_args()
    task = get_task(args.task)
    gold = task.read_gold(args.gold_file)
    resampler, first = Resampler(gold), None
    for path in args.predictions:
        f1 = resampler.estimate([task.grade(gold, path)], "f1")
        if f1 is None:
            parser.error(f"no question in {args.gold_file} counts towards F1")
        against = f"; against the first, {shown(f1.minus(first), '+')}" if first else ""
        print(f"{path}: {shown(f1)}{against}")
        first = first or f1


if __name__ == "__main__":
    main()
