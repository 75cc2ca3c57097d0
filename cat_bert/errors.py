"""Exceptions that the CLI reports in one line, with no traceback."""

import contextlib
from collections.abc import Iterator


class InputError(ValueError):
    """A file, model, flag or argument is wrong. The message names it and the cause."""


class TransientReadError(InputError):
    """A file could not be read this time, as when it is locked or memory is short."""


class RunError(RuntimeError):
    """The input was fine but the work cannot go on: a full disk, a loss that is not finite."""


class Stopped(KeyboardInterrupt):
    """Ctrl-C or SIGTERM."""

    def __init__(self, signal_number: int, message: str = "Stopped") -> None:
        super().__init__(message)
        self.signal_number = signal_number


@contextlib.contextmanager
def inside(place: str) -> Iterator[None]:
    """Prefixes an `InputError`'s message with `place`, such as a file and line."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{place}: {error}") from None


def first_line(error: BaseException) -> str:
    """The first line of a library's error, to quote in a CAT-BERT error message."""
    return str(error).strip().partition("\n")[0][:200] or type(error).__name__
