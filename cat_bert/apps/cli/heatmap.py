"""Draws the paper's Figure 3 for your own text: each task's layer attention, token by token."""

import logging
from types import SimpleNamespace

from cat_bert.apps.cli import model_flags, outputs, report
from cat_bert.apps.cli.parsing import Flags
from cat_bert.core.dialogue import Query
from cat_bert.core.storage import writing
from cat_bert.core.validation import check_question
from cat_bert.errors import inside

logger = logging.getLogger(__name__)


def define(flags: Flags) -> None:
    flags.add("model", str, "A run folder or an export, with layer attention.", required=True)
    model_flags.define_passage(flags)
    flags.add("question", list, "Repeat it for each turn. The last is drawn.", required=True)
    report.define_page(flags, "heatmap.html")


def run(args: SimpleNamespace) -> None:
    inputs = [model_flags.passage_path(args), *outputs.model_files(args.model)]
    output = report.check_page(args.output_file, inputs)
    passage = model_flags.read_passage(args).text
    with inside("--question"):
        for question in args.question:
            check_question(question)

    from cat_bert.core.output.pages import render
    from cat_bert.reader.answering.reader import Reader
    from cat_bert.research.reporting.heat_map import HeatMapper

    mapper = HeatMapper(args.model)
    *earlier, last = args.question
    reader = Reader(mapper.predictor)
    conversation = reader.conversation(passage)
    for question in earlier:
        conversation.ask(question)
    query = Query(passage, last, conversation.history)
    [[answer]] = reader.answer([query])
    heat_map = mapper.draw(query, answer)
    writing.write_text(
        output, render("cat_bert.research.reporting", "heatmap.html", heat_map=heat_map)
    )
    logger.info("Wrote %s", args.output_file)
