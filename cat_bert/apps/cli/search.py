"""Prints the passages of your files that are likeliest to answer a question."""

import json
import textwrap
from dataclasses import asdict
from types import SimpleNamespace

from cat_bert.apps.cli import model_flags
from cat_bert.apps.cli.parsing import Flags
from cat_bert.apps.cli.terminal import place_of, plain
from cat_bert.config import check_range
from cat_bert.core.validation import check_question
from cat_bert.errors import InputError, inside


def define(flags: Flags) -> None:
    model_flags.define_documents(flags)
    flags.add("question", list, "A question, or some words.", required=True)
    flags.add("top_k", int, "How many passages to print.", 5)
    flags.add("only", list, "Search just the document of this name. May be repeated.")
    flags.add("json", bool, "Print each passage as a line of JSON, with offsets and score.", False)


def run(args: SimpleNamespace) -> None:
    from cat_bert.reader.collection import MAX_PASSAGES

    question, *more = args.question
    if more:
        raise InputError("search takes one --question; ask takes several")
    with inside("--question"):
        check_question(question)
    check_range(args, "top_k", 1, MAX_PASSAGES)
    documents = model_flags.open_library(args).documents
    if args.only:
        with inside("--only"):
            documents = documents.only(args.only)
    documents.embedding.run()
    for rank, passage in enumerate(documents.passages(question, top_k=args.top_k), 1):
        if args.json:
            print(json.dumps(asdict(passage)))
            continue
        print(f"{rank}. {place_of(passage.source)}  ({passage.score:.0%})")
        lines = (textwrap.fill(plain(line), 96) for line in passage.text.splitlines())
        print(textwrap.indent("\n".join(filter(str.strip, lines)), "    "), end="\n\n")
