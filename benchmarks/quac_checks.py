"""Two checks that a QuAC score reflects reading the question.

    python benchmarks/quac_checks.py --dev_file=F [--model=M]

Prints the F1 of rules that never read the question and, given a model, its F1 with the questions
as they are and shuffled across the file.
"""

import argparse
import random
from dataclasses import replace
from pathlib import Path

from cat_bert.dialogue import Dialogue
from cat_bert.reporting.rules import grade_answers, graded_rules
from cat_bert.scoring.overlap import mean
from cat_bert.scoring.predictions import Grades, by_key
from cat_bert.tasks import get_task

QUAC = get_task("quac")


def f1(grades: Grades) -> str:
    return f"{100 * mean(by_key(grades)['f1']):.1f}"


def shuffled(dialogues: list[Dialogue]) -> list[Dialogue]:
    questions = [turn.question for dialogue in dialogues for turn in dialogue.turns]
    random.Random(0).shuffle(questions)
    return [
        replace(d, turns=tuple(replace(turn, question=questions.pop()) for turn in d.turns))
        for d in dialogues
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dev_file", type=Path, required=True)
    parser.add_argument("--model")
    args = parser.parse_args()
    gold = QUAC.read_gold(args.dev_file)
    for name, grades in graded_rules(QUAC, gold).items():
        print(f"{name}:", f1(grades))
    if args.model:
        from cat_bert.inference.evaluation import predict
        from cat_bert.inference.loading import load_model
        from cat_bert.inference.predictor import Predictor

        predictor = Predictor.create(load_model(args.model), "quac", "auto")
        for title, dialogues in (("The model", gold), ("Questions shuffled", shuffled(gold))):
            found = predict(predictor, dialogues)
            answers = [[c.prediction(predictor.calibration) for c in d] for d in found]
            print(f"{title}:", f1(grade_answers(QUAC, gold, answers)))


if __name__ == "__main__":
    main()
