"""The parser's worker process. Requests come on stdin and replies go to stdout, as pickles."""

import faulthandler
import gc
import logging
import os
import pickle
import signal
import sys
from collections.abc import Callable

from cat_bert.errors import InputError, RunError
from cat_bert.reader.documents.drafts import Job

TIMED_OUT = 1  # The exit status of a process that faulthandler's watchdog ends.
_FAILED = 3
_MAX_CORES = 4


def main(max_bytes: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent handles Ctrl-C, and kills us.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # A library may print.
    logging.disable()
    gc.set_threshold(50_000)  # Parsers make small objects by the million, and few cycles.
    # Python frames do not use the C stack, and HTML may nest thousands of elements deep.
    sys.setrecursionlimit(30_000)
    if sys.platform == "linux":  # Other systems do not enforce it.
        import resource

        _, hard_limit = resource.getrlimit(resource.RLIMIT_DATA)
        soft_limit = (
            max_bytes if hard_limit == resource.RLIM_INFINITY else min(max_bytes, hard_limit)
        )
        resource.setrlimit(resource.RLIMIT_DATA, (soft_limit, soft_limit))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A dump would hold the user's document.
    while True:  # Until the parent kills us, or exits and so closes stdin.
        task, name, data, limit, seconds = pickle.load(sys.stdin.buffer)
        pickle.dump(_reply(task, name, data, limit, seconds, max_bytes), replies)
        replies.flush()


def _reply(
    task: Callable[[str, Job], object],
    name: str,
    data: bytes,
    limit: int,
    seconds: float,
    max_bytes: int,
) -> object:
    def restart_watchdog() -> None:
        # Its thread does not need the GIL, so it can end a library that is stuck in C.
        faulthandler.dump_traceback_later(seconds, exit=True)

    restart_watchdog()
    try:
        return task(name, Job(data, limit, restart_watchdog, _cores()))
    except InputError as error:
        return error
    except MemoryError:
        return InputError(f"takes more than the limit of {max_bytes / 1e9:g} GB of memory to read")
    except ImportError as error:
        return RunError(f"{name}: {error}; install cat-bert's requirements again")
    finally:
        faulthandler.cancel_dump_traceback_later()


def _cores() -> int:
    """How many processes a parser may fork. Forking is safe only on Linux."""
    return min(len(os.sched_getaffinity(0)), _MAX_CORES) if sys.platform == "linux" else 1


if __name__ == "__main__":
    try:
        main(int(sys.argv[1]))
    except Exception:  # An uncaught exception would exit with 1, which means a timeout.
        os._exit(_FAILED)
