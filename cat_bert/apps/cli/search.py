"""Prints the passages of your files that are likeliest to answer a question."""

import json
import sys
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
    flags.add("exact", bool, "Print every sentence in which the words stand, and a count.", False)
    flags.add("top_k", int, "How many passages to print. By default 5, or with --exact all.")
    flags.add("only", list, "Search just the document or the folder of this name. May be repeated.")
    flags.add("json", bool, "Print each passage as a line of JSON, with offsets and score.", False)


def run(args: SimpleNamespace) -> None:
    from cat_bert.reader.collection import MAX_PASSAGES

    question, *more = args.question
    if more:
        raise InputError("search takes one --question; ask takes several")
    with inside("--question"):
        check_question(question)
    if args.top_k is not None:
        check_range(args, "top_k", 1, MAX_PASSAGES)
    if args.exact:  # It needs no model.
        args.search, args.embedder = "keywords", None
    documents = model_flags.open_library(args).documents
    if args.only:
        with inside("--only"):
            documents = documents.only(args.only)
    documents.embedding.run()
    found = (
        documents.find(question)
        if args.exact
        else documents.passages(question, top_k=args.top_k or 5)
    )
    for rank, passage in enumerate(found[: args.top_k], 1):
        if args.json:
            print(json.dumps(asdict(passage)))
            continue
        print(
            f"{rank}. {place_of(passage.source)}"
            + ("" if args.exact else f"  ({passage.score:.0%})")
        )
        lines = (textwrap.fill(plain(line), 96) for line in passage.text.splitlines())
        print(textwrap.indent("\n".join(filter(str.strip, lines)), "    "), end="\n\n")
    if args.exact:
        count = f"Places: {len(found):,}. Documents searched: {len(documents.names):,}."
        print(count, file=sys.stderr if args.json else sys.stdout)
