"""Two checks that a QuAC score reflects reading the question.

    python benchmarks/quac_checks.py --dev_file=F [--model=M]

Prints the F1 of rules that never read the question and, given a model, its F1 with the questions
as they are and shuffled across the file.
"""

import argparse
import random
import tempfile
from dataclasses import replace
from pathlib import Path

from cat_bert import Answer
from cat_bert.dialogue import Dialogue, Span
from cat_bert.scoring.predictions import Answers
from cat_bert.tasks import get_task

QUAC = get_task("quac")


def f1(gold: list[Dialogue], answers: Answers) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "predictions")
        path.write_text(QUAC.render(gold, answers))
        return f"{QUAC.score(gold, path)['f1']:.1f}"


def next_words(dialogue: Dialogue, count: int) -> list[Answer]:
    """The words after the last gold answer so far."""
    answers, start = [], 0
    for turn in dialogue.turns:
        text = " ".join(dialogue.passage[start:].split()[:count])
        answers.append(Answer("span" if text else "none", text, None, None, 1.0))
        start = turn.label.end if isinstance(turn.label, Span) else start
    return answers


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
    print("Always abstaining:", f1(gold, [next_words(d, 0) for d in gold]))
    print("The 25 words after the last answer:", f1(gold, [next_words(d, 25) for d in gold]))
    if args.model:
        from cat_bert.inference.answerer import Answerer
        from cat_bert.inference.evaluation import predict
        from cat_bert.inference.loading import load_model

        answerer = Answerer.create(load_model(args.model), "quac", "auto")
        for title, dialogues in (("The model", gold), ("Questions shuffled", shuffled(gold))):
            found = predict(answerer, dialogues)
            print(
                f"{title}:", f1(gold, [[c.rank(answerer.calibration)[0] for c in d] for d in found])
            )


if __name__ == "__main__":
    main()
