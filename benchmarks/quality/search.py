"""The search's recall at 1, 3 and 5, by keywords, hybrid and reranked.

The bundled model answers each earlier turn, so the histories are those of a real conversation.
"""

import json
from collections import defaultdict

from absl import app, flags

from benchmarks.recall import first_relevant_rank, recall_at
from cat_bert import Documents, Reader
from cat_bert.reader.search.ranking import Ranker
from data_prep.bundled.question_sets import question_sets

FITTING = flags.DEFINE_bool("fitting", False, "Ask the half that the weights were fitted on.")
ONLY = flags.DEFINE_multi_string("only", [], "Groups to measure, such as manuals.")
EMBEDDER = flags.DEFINE_string("embedder", None, "In place of ours. It is not reranked.")
MISSES = flags.DEFINE_bool("misses", False, "Show the top chunks where the first is not relevant.")


def main(_: list[str]) -> None:
    reader = Reader.load()
    ranks: dict[tuple[str, str], list[float]] = defaultdict(list)
    for question_set in question_sets(FITTING.value):
        if ONLY.value and question_set.group not in ONLY.value:
            continue
        documents = Documents.load(question_set.folder, embedder=EMBEDDER.value)
        assert (full := documents.retriever.ranker)
        searches = {
            "keywords": Ranker(full.corpus, None, None),
            "hybrid": Ranker(full.corpus, full.vectors, None),
            "reranked": full,
        }
        for conversation in question_set.conversations:
            chat = reader.conversation(documents)
            for question in conversation:
                for name, search in searches.items() if question.is_answerable else ():
                    chunks = [hit.chunk for hit in search.rank(question.text, chat.history)]
                    rank = first_relevant_rank(question, chunks)
                    ranks[question_set.group, name].append(rank)
                    if MISSES.value and name == "reranked" and rank > 1:
                        passages = (repr(chunk.passage) for chunk in chunks[:5])
                        print(f"{rank}: {question.text}", *passages, sep="\n  ")
                if question is not conversation[-1]:
                    chat.ask(question.text[:600])
    for (group, name), found in ranks.items():
        recall = recall_at((1, 3, 5), found)
        print(json.dumps({"set": group, "search": name, "questions": len(found), **recall}))


if __name__ == "__main__":
    app.run(main)
