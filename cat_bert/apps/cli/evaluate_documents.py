"""`evaluate --documents`: the replies that `chat` would give, against a user's labels."""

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
    from cat_bert.reader.evaluation.document_evaluation import evaluate_conversations
    from cat_bert.reader.evaluation.metrics import metric_tables, metrics_of, table_of_misses

    documents = model_flags.open_folders(args).documents
    reader = model_flags.load_reader(SimpleNamespace(**vars(args) | {"model": model}))
    documents.embedding.run()
    with inside(str(args.input_file)):
        outcomes = list(evaluate_conversations(reader, documents, conversations))
    metrics = metrics_of(outcomes)
    if args.json:
        metrics["replies"] = [
            {"question": question.text, "verdict": verdict, "missed_by": missed_by}
            | {"answer": asdict(answer)}
            for question, answer, verdict, missed_by in outcomes
        ]
        print(json.dumps(metrics, indent=2))
    else:
        misses = table_of_misses(outcomes)
        print(to_markdown([*[misses] * bool(misses.rows), *metric_tables(metrics)]))
