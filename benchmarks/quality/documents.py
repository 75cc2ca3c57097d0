"""Measures answering from folders: accuracy, abstention, and how it scales.

Each measurement prints a line of JSON. The search was fitted on none of these questions.
"""

import itertools
import json
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from absl import app, flags

from cat_bert import Answer, Documents, Reader
from cat_bert.config import SEARCHES
from cat_bert.core.dialogue import Turn
from cat_bert.core.text import overlap
from cat_bert.reader.documents.document import Document
from cat_bert.reader.search.settings import HYBRID, KEYWORDS
from data_prep.bundled import dataset_corpora
from data_prep.bundled.dataset_corpora import Conversation

Figures = dict[str, float]

_NAMES = ["scale", "squad2", "doc2dial", "coqa"]
MODEL = flags.DEFINE_string("model", "bundled", "The model to ask.")
DATA = flags.DEFINE_string("data_dir", None, "Holds coqa/ and squad2/.", required=True)
DOC2DIAL = flags.DEFINE_string("doc2dial_dir", None, "Holds doc2dial_*.jsonl.")
LIMIT = flags.DEFINE_integer("limit", 100, "Questions for each figure, drawn at random.", 1)
SEED = flags.DEFINE_integer("seed", 0, "Decides which questions are drawn.")
WORDS = flags.DEFINE_integer("words", 10_000_000, "The size of the large folder.", 10_000)
SEARCH = flags.DEFINE_enum("search", "hybrid", SEARCHES, "For all but `scale`.")
ONLY = flags.DEFINE_multi_enum("only", _NAMES, _NAMES, "The measurements to make.")


def indexed(documents: list[Document], previous: Documents | None = None) -> Documents:
    method = HYBRID if SEARCH.value == "hybrid" else KEYWORDS
    collection = Documents(documents, method, previous=previous)
    collection.embedding.run()
    return collection


def shuffled(conversations: list[Conversation]) -> list[Conversation]:
    return random.Random(SEED.value).sample(conversations, len(conversations))


def percentages(rows: Iterable[Figures]) -> Figures:
    """The mean of each figure over the first `--limit` questions."""
    sample = list(itertools.islice(rows, LIMIT.value))
    means = {key: round(100 * statistics.mean(row[key] for row in sample), 1) for key in sample[0]}
    return {"questions": len(sample), **means}


def squad_dev() -> dataset_corpora.DatasetCorpus:
    return dataset_corpora.squad(Path(DATA.value, "squad2/dev.json"))


def squad(reader: Reader) -> Iterator[Figures]:
    documents, conversations = squad_dev()
    folder = indexed(documents)
    without = {
        left_out.name: indexed([each for each in documents if each is not left_out], folder)
        for left_out in documents
    }
    for conversation in shuffled(conversations):
        [turn] = conversation.dialogue.turns
        given, searched, removed = (
            reader.conversation(subject).ask(turn.question)
            for subject in (conversation.dialogue.passage, folder, without[conversation.document])
        )
        yield {
            "f1_on_the_paragraph": max(overlap.f1(given.text, gold) for gold in turn.references),
            "f1_on_the_folder": max(overlap.f1(searched.text, gold) for gold in turn.references),
            "abstains_on_the_folder": searched.kind == "none",
            "abstains_with_the_document_removed": removed.kind == "none",
        }


def doc2dial(reader: Reader, later: bool) -> Iterator[Figures]:
    documents, conversations = dataset_corpora.doc2dial(Path(DOC2DIAL.value), for_fitting=False)
    folder = indexed(documents)

    def is_in_top_3(name: str, answers: list[Answer]) -> bool:
        """One of the four may be "no answer", which has no document."""
        return name in [answer.source.document for answer in answers if answer.source][:3]

    for conversation in shuffled(conversations):
        chat, (first, *rest) = reader.conversation(folder), conversation.dialogue.turns
        answers = chat.ask_top(first.question, 4)
        if not later:
            yield {"right_document_in_top_3": is_in_top_3(conversation.document, answers)}
            continue
        for turn in rest:
            alone = reader.conversation(folder).ask_top(turn.question, 4)
            with_history = chat.ask_top(turn.question, 4)
            yield {
                "with_history": is_in_top_3(conversation.document, with_history),
                "by_the_question_alone": is_in_top_3(conversation.document, alone),
            }


def coqa(reader: Reader) -> Iterator[Figures]:
    documents, conversations = dataset_corpora.stories("coqa", Path(DATA.value, "coqa/dev.json"))
    folder, featurizer = indexed(documents), reader._predictor.featurizer

    def f1(answer: Answer, turn: Turn) -> float:
        return overlap.leave_one_out(overlap.f1, answer.text or "unknown", turn.references)

    for conversation in shuffled(conversations):
        story, (first, *rest) = conversation.dialogue.passage, conversation.dialogue.turns
        given = featurizer.target(story, first).exchange
        on_the_story = reader.conversation(story, [given])
        history = [replace(given, document=conversation.document)]
        on_the_folder = reader.conversation(folder, history)
        for turn in rest:
            yield {
                "f1_on_the_story": f1(on_the_story.ask(turn.question), turn),
                "f1_on_the_folder": f1(on_the_folder.ask(turn.question), turn),
            }


def write_synthetic_files(folder: Path, words: int) -> None:
    """Files of real paragraphs, each with synthetic words so that the vocabulary grows too."""
    articles = squad_dev().documents
    paragraphs = [text for article in articles for text in article.text.strip().split("\n\n")]
    rng = random.Random(SEED.value)
    folder.mkdir()
    for number in range(words // 10_000):
        text = ""
        while text.count(" ") < 10_000:
            rare = " ".join(f"{rng.getrandbits(20):x}" for _ in range(4))
            text += f"{rng.choice(paragraphs)} See {rare}.\n\n"
        (folder / f"{number}.txt").write_text(text, encoding="utf-8")


def scale(reader: Reader) -> Figures:
    """Another process indexes, so the memory is that of answering from the saved index."""
    conversations, figures = shuffled(squad_dev().conversations), {}
    with tempfile.TemporaryDirectory() as scratch:
        chats = {}
        for name, words in ("small", 10_000), ("large", WORDS.value):
            write_synthetic_files(folder := Path(scratch, name), words)
            start = time.perf_counter()
            command = [sys.executable, "-m", "cat_bert", "index", f"--documents={folder}"]
            subprocess.run(command, check=True, capture_output=True)
            figures["indexing_seconds"], start = time.perf_counter() - start, time.perf_counter()
            chats[name] = reader.conversation(Documents.load(folder))
            figures["loading_seconds"] = time.perf_counter() - start
    seconds: dict[str, list[float]] = {name: [] for name in chats}
    for conversation, name in itertools.product(conversations[: min(LIMIT.value, 25)], chats):
        start = time.perf_counter()
        chats[name].ask(conversation.dialogue.turns[0].question)
        seconds[name].append(time.perf_counter() - start)
    figures |= {f"{name}_question_seconds": statistics.median(s) for name, s in seconds.items()}
    figures["MB"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1000
    return {name: round(value, 3) for name, value in figures.items()}


def report(name: str, figures: Figures) -> None:
    print(json.dumps({"measurement": name, **figures}), flush=True)


def main(_: list[str]) -> None:
    if "doc2dial" in ONLY.value and not DOC2DIAL.value:
        raise app.UsageError("give --doc2dial_dir, or choose other measurements with --only")
    reader = Reader.load(MODEL.value)
    measurements: dict[str, Callable[[], Figures]] = {
        "scale": lambda: scale(reader),
        "squad2: answerable questions": lambda: percentages(squad(reader)),
        "doc2dial: first questions": lambda: percentages(doc2dial(reader, later=False)),
        "doc2dial: later turns": lambda: percentages(doc2dial(reader, later=True)),
        "coqa: after the first turn": lambda: percentages(coqa(reader)),
    }
    for name, measure in measurements.items():
        if name.partition(":")[0] in ONLY.value:
            report(name, measure())


if __name__ == "__main__":
    app.run(main)
