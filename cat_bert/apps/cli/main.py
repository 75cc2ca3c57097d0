"""Finds the command, parses its flags, and turns what goes wrong into one line."""

import importlib
import io
import logging
import os
import signal
import sys
from collections.abc import Sequence
from types import FrameType, ModuleType
from typing import NoReturn

from tqdm import tqdm

from cat_bert import __version__
from cat_bert.apps.cli.parsing import Flags
from cat_bert.core import machine
from cat_bert.errors import InputError, RunError, Stopped

COMMANDS = (
    "ask",
    "chat",
    "search",
    "review",
    "serve",
    "mcp",
    "index",
    "train",
    "recipes",
    "table",
    "report",
    "heatmap",
    "evaluate",
    "predict",
    "score",
    "export",
    "download",
    "prepare",
    "quickstart",
)
_SIGPIPE = 13  # Windows has no such signal.


def main(argv: Sequence[str] | None = None) -> int:
    name, *arguments = (sys.argv[1:] if argv is None else argv) or ["--help"]
    if name in ("--help", "-h", "help"):
        # Printed at once, since `| head` may have gone by the time that the commands are loaded.
        listed = "\n".join(f"  {command:<12}{_load(command).__doc__}" for command in COMMANDS)
        usage = "usage: cat-bert COMMAND [--flag=value ...]\n       cat-bert --version"
        print(f"{usage}\n\nCommands, each with its own --help:\n{listed}\n", end="")
        return 0
    if name == "--version":
        print(f"cat-bert {__version__}")
        return 0
    if name not in COMMANDS:
        return _fail(f"unknown command {name!r}; choose from {', '.join(COMMANDS)}", 2)
    return run_command(name, arguments, f"cat-bert {name}")


def run_command(name: str, arguments: Sequence[str], program: str) -> int:
    """Returns the exit status: 2 for a user's mistake, 1 for a fault, 128 + N for signal N."""
    command, flags = _load(name), Flags()
    command.define(flags)
    if {"--help", "-h"} & set(arguments):
        print(f"usage: {program} [--flag=value ...]\n\n{command.__doc__}\n\n{flags.describe()}")
        return 0
    if isinstance(sys.stdout, io.TextIOWrapper):  # An ASCII terminal cannot show every answer.
        sys.stdout.reconfigure(errors="backslashreplace")
    _log_to_stderr()
    previous = signal.signal(signal.SIGTERM, _stop)
    try:
        with machine.needing_tensorflow():
            command.run(flags.parse(arguments))
        sys.stdout.flush()
    except InputError as error:
        return _fail(flags.spell(str(error)), 2)
    except RunError as error:
        return _fail(flags.spell(str(error)), 1)
    except BrokenPipeError:  # As after `| head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + _SIGPIPE
    except OSError as error:
        return _fail(str(error), 1)
    except KeyboardInterrupt as stop:
        print(str(stop) or "Stopped", file=sys.stderr)
        return 128 + getattr(stop, "signal_number", signal.SIGINT)
    finally:
        signal.signal(signal.SIGTERM, previous)
    return 0


def _load(name: str) -> ModuleType:
    return importlib.import_module(f"cat_bert.apps.cli.{name}")


def _fail(message: str, status: int) -> int:
    print("error:", " ".join(message.splitlines()), file=sys.stderr)
    return status


def _stop(number: int, frame: FrameType | None) -> NoReturn:
    raise Stopped(number)


class _AboveProgressBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        tqdm.write(prefix + record.getMessage(), sys.stderr)


def _log_to_stderr() -> None:
    logger = logging.getLogger("cat_bert")
    logger.handlers = [_AboveProgressBars()]
    logger.setLevel(logging.INFO)
    logger.propagate = False
    # These warn of their own internals, which a user can do nothing about.
    for library in ("absl", "tensorflow"):
        logging.getLogger(library).addFilter(_is_error)
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")


def _is_error(record: logging.LogRecord) -> bool:
    return record.levelno >= logging.ERROR
