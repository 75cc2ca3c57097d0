"""Shares a long PDF's pages among forked processes, since PDFium cannot be shared among threads."""

import itertools
import multiprocessing
import os
import threading
from collections.abc import Callable, Generator
from concurrent import futures
from typing import Any, TypeVar

from cat_bert.reader.documents.drafts import Job

_Result = TypeVar("_Result")
# A running header is known by the pages around it, so a stretch has to have several.
_MIN_STRETCH_LENGTH, _MAX_STRETCH_LENGTH = 12, 50

_job: Job  # In a forked process.


def by_stretches(
    work: Callable[[Job, range], _Result], job: Job, pages: int
) -> Generator[_Result, None, None]:
    """The result for each stretch of pages, in order. The stretches do not hang on the cores."""
    count = max(-(-pages // _MAX_STRETCH_LENGTH), min(pages // _MIN_STRETCH_LENGTH, 4), 1)
    edges = [pages * at // count for at in range(count + 1)]
    stretches = list(itertools.starmap(range, itertools.pairwise(edges)))
    if min(job.cores, count) == 1:
        yield from (work(job, stretch) for stretch in stretches)
        return
    context = multiprocessing.get_context("fork")
    progress = context.Event()
    pool = futures.ProcessPoolExecutor(min(job.cores, count), context, _start, (job, progress))
    try:
        for future in [pool.submit(_run, work, stretch) for stretch in stretches]:
            while not futures.wait([future], timeout=1).done:
                if progress.is_set():
                    progress.clear()
                    job.report_progress()
            job.report_progress()
            yield future.result()
    finally:
        pool.shutdown(cancel_futures=True)


def _start(job: Job, progress: Any) -> None:
    global _job
    _job = job._replace(report_progress=progress.set)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """Which is killed when its time is up, or its reader has gone."""
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)


def _run(work: Callable[[Job, range], _Result], stretch: range) -> _Result:
    return work(_job, stretch)
