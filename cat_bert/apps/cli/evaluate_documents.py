"""`evaluate --documents`: the replies that `chat` would give, against a user's marks."""

import json
from dataclasses import asdict
from types import SimpleNamespace

from cat_bert.apps.cli import model_flags
from cat_bert.config import BUNDLED
from cat_bert.errors import InputError, inside
from cat_bert.reader.evaluation.questions import read_conversations


def run(args: SimpleNamespace) -> None:
    for name in ("head", "history", "shuffle_questions", "output_file"):
        if getattr(args, name):
            raise InputError(f"--{name} is for a task's file, and does not go with --documents")
    model, *more = args.model or [BUNDLED]
    if more:
        raise InputError("--documents takes one --model")
    conversations = read_conversations(args.input_file)

    from cat_bert.core.output.tables import to_markdown
    from cat_bert.reader.evaluation.document_evaluation import trial
    from cat_bert.reader.evaluation.metrics import figures_of, misses_of, sheets_of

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
