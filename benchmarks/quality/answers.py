"""What `evaluate --documents` reports, on the half of each set that nothing was fitted on."""

import json
from collections import defaultdict

from absl import app, flags

from cat_bert import Documents, Reader
from cat_bert.reader.evaluation.document_evaluation import Outcome, evaluate_conversations
from cat_bert.reader.evaluation.metrics import metrics_of
from data_prep.bundled.question_sets import question_sets, sets_of_one_document

MODEL = flags.DEFINE_string("model", "bundled", "The model to ask.")
EVERY = flags.DEFINE_integer("every", 1, "Ask every nth conversation of the slow sets.", 1)
_SLOW_SETS = ("mtrag", "techqa", "contracts")


def main(_: list[str]) -> None:
    reader = Reader.load(MODEL.value)
    outcomes: dict[str, list[Outcome]] = defaultdict(list)
    for each in (*question_sets(for_fitting=False), *sets_of_one_document(for_fitting=False)):
        conversations = each.conversations[:: EVERY.value if each.name in _SLOW_SETS else 1]
        documents = Documents.load(each.folder)
        outcomes[each.group] += evaluate_conversations(reader, documents, conversations)
    outcomes["all"] = [outcome for group in outcomes.values() for outcome in group]
    for name, group in outcomes.items():
        print(json.dumps({"set": name} | metrics_of(group)))


if __name__ == "__main__":
    app.run(main)
