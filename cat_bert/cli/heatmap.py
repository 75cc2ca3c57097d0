"""Draws the paper's Figure 3 for your own text: each task's layer attention, token by token."""

import logging
from types import SimpleNamespace

from cat_bert.cli import model_flags, outputs, report
from cat_bert.cli.parsing import Flags
from cat_bert.dialogue import Query
from cat_bert.errors import inside
from cat_bert.storage import writing
from cat_bert.validation import check_question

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

    from cat_bert.reporting.heat_map import HeatMapper
    from cat_bert.reporting.pages import render

    mapper = HeatMapper(args.model)
    *earlier, last = args.question
    conversation = mapper.reader.conversation(passage)
    for question in earlier:
        conversation.ask(question)
    heat_map = mapper.draw(Query(passage, last, conversation.history))
    writing.write_text(output, render("heatmap.html", heat_map=heat_map))
    logger.info("Wrote %s", args.output_file)
