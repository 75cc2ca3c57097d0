"""Holds a conversation about your files in the terminal."""

import contextlib
import sys
from types import SimpleNamespace
from typing import TYPE_CHECKING

from cat_bert.cli import model_flags
from cat_bert.cli.parsing import Flags
from cat_bert.cli.terminal import answer_line, plain, support_line
from cat_bert.errors import InputError

if TYPE_CHECKING:
    from cat_bert.answering.reader import Conversation

_HELP = "Type a question. /undo forgets the last turn, /reset starts over, /quit or Ctrl-D leaves."


def define(flags: Flags) -> None:
    model_flags.define_documents(flags)
    model_flags.define_reader(flags)


def run(args: SimpleNamespace) -> None:
    from cat_bert.answering.live import LiveConversation
    from cat_bert.retrieval.collection import SECONDS_WORTH_WAITING
    from cat_bert.retrieval.watching import Watcher, progress_line

    library = model_flags.open_library(args)
    reader = model_flags.load_reader(args)
    with contextlib.suppress(ImportError):
        import readline  # noqa: F401  Gives `input` line editing and history.
    library.documents.make_vectors(seconds=SECONDS_WORTH_WAITING)
    print(_HELP, file=sys.stderr)
    with Watcher(library) as watcher:
        conversation = LiveConversation(reader, watcher)
        while True:
            if progress := progress_line(library.documents):
                print(f"({progress})", file=sys.stderr)
            if (line := _next_line()) in ("/quit", "/exit"):
                return
            try:
                if line:
                    print(_reply(conversation, line), flush=True)
            except InputError as error:
                print(f"error: {error}", file=sys.stderr)


def _next_line() -> str:
    typing = sys.stdin.isatty()
    try:
        return input("> " if typing else "").strip()
    except EOFError:
        print(end="\n" * typing)
        return "/quit"


def _reply(conversation: "Conversation", line: str) -> str:
    if line == "/undo":
        history = conversation.history
        conversation.undo()
        return f"Forgot: {plain(history[-1].question)}" if history else "Nothing to undo."
    if line == "/reset":
        conversation.reset()
        return "Starting over."
    if line.startswith("/"):
        return _HELP
    answer = conversation.ask(line)
    return f"{answer_line(answer)}  ({answer.score:.0%})\n    {support_line(answer, sys.stdout)}"
