"""Public datasets as folders of documents, with conversations whose answers' places are known."""

import json
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from cat_bert.core.dialogue import Dialogue, Exchange, Span, Turn
from cat_bert.reader.documents.document import Document
from cat_bert.research.held_out import stable_hash
from cat_bert.research.tasks import dataset_task


class Talk(NamedTuple):
    """A dialogue whose passage stands at `offset` in the document named."""

    dialogue: Dialogue
    document: str
    offset: int = 0

    def exchange(self, turn: Turn) -> Exchange:
        if not isinstance(turn.label, Span):
            return Exchange(turn.question)
        start, end = (self.offset + edge for edge in turn.label)
        return Exchange(turn.question, start, end, document=self.document)


class Folder(NamedTuple):
    documents: list[Document]
    talks: list[Talk]


def squad(path: Path) -> Folder:
    """A document for each article, with its answerable questions."""
    documents, places = [], {}
    for article in json.loads(path.read_text("utf-8"))["data"]:
        name, text = f"{article['title']}.txt", ""
        for paragraph in article["paragraphs"]:
            places[paragraph["context"]] = name, len(text)
            text += paragraph["context"] + "\n\n"
        documents.append(Document(name, text))
    answerable = [
        d for d in dataset_task("squad2").read(path) if isinstance(d.turns[0].label, Span)
    ]
    return Folder(documents, [Talk(d, *places[d.passage]) for d in answerable])


def stories(task: str, path: Path) -> Folder:
    """A document for each passage, under a name that gives nothing away."""
    names: dict[str, str] = defaultdict(lambda: f"{len(names):04}.txt")
    talks = [Talk(dialogue, names[dialogue.passage]) for dialogue in dataset_task(task).read(path)]
    return Folder([Document(name, passage) for passage, name in names.items()], talks)


def doc2dial(folder: Path, for_tuning: bool) -> Folder:
    """All the documents. The dialogues about a third of them are for tuning, and the rest not."""
    pages, dialogues = (
        list(map(json.loads, (folder / f"doc2dial_{kind}.jsonl").read_bytes().splitlines()))
        for kind in ("documents", "dialogues")
    )
    documents = {page["id"]: Document(page["id"], page["text"], page["title"]) for page in pages}
    talks = []
    for row in dialogues:
        if (stable_hash(row["document"]) % 3 == 0) == for_tuning:
            turns = tuple(
                Turn(
                    "", t["question"], Span(t["answer_start"], t["answer_start"] + len(t["answer"]))
                )
                for t in row["turns"]
            )
            name = row["document"]
            talks.append(Talk(Dialogue(row["id"], documents[name].text, turns), name))
    return Folder(list(documents.values()), talks)
