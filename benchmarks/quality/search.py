"""How often the search has a right part first, and among five.

The bundled model answers each earlier turn, so the histories are those of a real conversation.
"""

import json
from collections import defaultdict

from absl import app, flags

from cat_bert import Documents, Reader
from cat_bert.reader.index.chunks import Hit
from cat_bert.reader.search.ranking import Ranker
from data_prep.bundled.question_sets import Question, question_sets

FITTING = flags.DEFINE_bool("fitting", False, "Ask the half that the weights were fitted on.")
ONLY = flags.DEFINE_multi_string("only", [], "Groups to measure, such as manuals.")
EMBEDDER = flags.DEFINE_string("embedder", None, "In place of ours. It is not reranked.")
MISSES = flags.DEFINE_bool("misses", False, "Show the first parts where the first is not right.")


def rank_of(question: Question, hits: list[Hit]) -> int:
    right = (question.is_answered_by(hit.chunk.document.name, hit.chunk.text) for hit in hits)
    return next((rank for rank, is_right in enumerate(right, 1) if is_right), 99)


def main(_: list[str]) -> None:
    reader = Reader.load()
    ranks: dict[tuple[str, str], list[int]] = defaultdict(list)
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
                    hits = search.rank(question.text, chat.history)
                    ranks[question_set.group, name].append(rank := rank_of(question, hits))
                    if MISSES.value and name == "reranked" and rank > 1:
                        print(
                            f"{rank}: {question.text}",
                            *(repr(h.chunk.passage) for h in hits[:5]),
                            sep="\n  ",
                        )
                if question is not conversation[-1]:
                    chat.ask(question.text[:600])
    for (group, name), found in ranks.items():
        shares = {
            f"among_{k}": round(100 * sum(r <= k for r in found) / len(found)) for k in (1, 3, 5)
        }
        print(json.dumps({"set": group, "search": name, "questions": len(found), **shares}))


if __name__ == "__main__":
    app.run(main)
