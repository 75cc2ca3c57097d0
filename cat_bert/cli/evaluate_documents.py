"""`evaluate --documents`: the replies that `chat` would give, against a user's marks."""

import json
from dataclasses import asdict
from types import SimpleNamespace

from cat_bert.cli import model_flags
from cat_bert.config import BUNDLED
from cat_bert.datasets.questions import read_conversations
from cat_bert.errors import InputError, inside


def run(args: SimpleNamespace) -> None:
    for name in ("head", "history", "shuffle_questions", "output_file"):
        if getattr(args, name):
            raise InputError(f"--{name} is for a task's file, and does not go with --documents")
    model, *more = args.model or [BUNDLED]
    if more:
        raise InputError("--documents takes one --model")
    conversations = read_conversations(args.input_file)

    from cat_bert.answering.trials import trial
    from cat_bert.reporting.replies import figures_of, misses_of, sheets_of
    from cat_bert.reporting.sheets import to_markdown

    documents = model_flags.open_folders(args).documents
    reader = model_flags.load_reader(SimpleNamespace(**vars(args) | {"model": model}))
    documents.make_vectors()
    with inside(str(args.input_file)):
        outcomes = list(trial(reader, documents, conversations))
    figures = figures_of(outcomes)
    if args.json:
        figures["replies"] = [
            {"question": question.text, "verdict": verdict, "missed_by": missed_by}
            | {"answer": asdict(answer)}
            for question, answer, verdict, missed_by in outcomes
        ]
        print(json.dumps(figures, indent=2))
    else:
        misses = misses_of(outcomes)
        print(to_markdown([*[misses] * bool(misses.rows), *sheets_of(figures)]))
