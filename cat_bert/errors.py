"""The two failures that end in one line, with no traceback."""


class InputError(ValueError):
    """A file, model, flag or argument is wrong. The message names it and the cause."""


class RunError(RuntimeError):
    """The input was fine but the work cannot go on: a full disk, a loss that is not finite."""


def first_line(error: BaseException) -> str:
    """The gist of a library's error, to quote inside one of ours."""
    return str(error).strip().partition("\n")[0][:200] or type(error).__name__
