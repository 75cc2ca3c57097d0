"""Public datasets as retrieval corpora, with conversations whose answers' offsets are known."""

import json
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from cat_bert.core.dialogue import Dialogue, Exchange, Span, Turn
from cat_bert.reader.documents.document import Document
from cat_bert.research.held_out import stable_hash
from cat_bert.research.tasks import dataset_task
from data_prep.bundled.public import doc2dial_span, rows_of


class Conversation(NamedTuple):
    """A dialogue whose passage starts at `offset` in the document named."""

    dialogue: Dialogue
    document: str
    offset: int = 0

    def exchange(self, turn: Turn) -> Exchange:
        if not isinstance(turn.label, Span):
            return Exchange(turn.question)
        start, end = (self.offset + edge for edge in turn.label)
        return Exchange(turn.question, start, end, document=self.document)


class DatasetCorpus(NamedTuple):
    documents: list[Document]
    conversations: list[Conversation]


def squad(path: Path) -> DatasetCorpus:
    """A document for each article, with its answerable questions."""
    documents, locations = [], {}
    for article in json.loads(path.read_text("utf-8"))["data"]:
        name, text = f"{article['title']}.txt", ""
        for paragraph in article["paragraphs"]:
            locations[paragraph["context"]] = name, len(text)
            text += paragraph["context"] + "\n\n"
        documents.append(Document(name, text))
    answerable = [
        d for d in dataset_task("squad2").read(path) if isinstance(d.turns[0].label, Span)
    ]
    return DatasetCorpus(documents, [Conversation(d, *locations[d.passage]) for d in answerable])


def stories(task: str, path: Path) -> DatasetCorpus:
    """A document for each passage, under a name that gives nothing away."""
    names: dict[str, str] = defaultdict(lambda: f"{len(names):04}.txt")
    conversations = [Conversation(d, names[d.passage]) for d in dataset_task(task).read(path)]
    documents = [Document(name, passage) for passage, name in names.items()]
    return DatasetCorpus(documents, conversations)


def doc2dial(folder: Path, for_fitting: bool) -> DatasetCorpus:
    """All the documents. The dialogues about a third of them are the split for fitting."""
    pages = rows_of(folder / "doc2dial_documents.jsonl")
    documents = {page["id"]: Document(page["id"], page["text"], page["title"]) for page in pages}
    conversations = []
    for row in rows_of(folder / "doc2dial_dialogues.jsonl"):
        if (stable_hash(row["document"]) % 3 == 0) == for_fitting:
            turns = tuple(Turn("", turn["question"], doc2dial_span(turn)) for turn in row["turns"])
            name = row["document"]
            dialogue = Dialogue(row["id"], documents[name].text, turns)
            conversations.append(Conversation(dialogue, name))
    return DatasetCorpus(list(documents.values()), conversations)
