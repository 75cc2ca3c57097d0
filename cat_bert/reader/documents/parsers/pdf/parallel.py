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
# A running header is detected from neighbouring pages, so a range has to have several.
_MIN_PAGES_PER_RANGE, _MAX_PAGES_PER_RANGE = 12, 50

_job: Job  # In a forked process.


def map_page_ranges(
    work: Callable[[Job, range], _Result], job: Job, pages: int
) -> Generator[_Result, None, None]:
    """The result for each range of pages, in order. The ranges do not depend on the core count."""
    count = max(-(-pages // _MAX_PAGES_PER_RANGE), min(pages // _MIN_PAGES_PER_RANGE, 4), 1)
    edges = [pages * at // count for at in range(count + 1)]
    page_ranges = list(itertools.starmap(range, itertools.pairwise(edges)))
    if min(job.cores, count) == 1:
        yield from (work(job, page_range) for page_range in page_ranges)
        return
    context = multiprocessing.get_context("fork")
    progress = context.Event()
    pool = futures.ProcessPoolExecutor(min(job.cores, count), context, _set_up, (job, progress))
    try:
        for future in [pool.submit(_run, work, page_range) for page_range in page_ranges]:
            while not futures.wait([future], timeout=1).done:
                if progress.is_set():
                    progress.clear()
                    job.report_progress()
            job.report_progress()
            yield future.result()
    finally:
        pool.shutdown(cancel_futures=True)


def _set_up(job: Job, progress: Any) -> None:
    global _job
    _job = job._replace(report_progress=progress.set)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """The parent is killed when it times out or its caller has gone, and workers must follow."""
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)


def _run(work: Callable[[Job, range], _Result], page_range: range) -> _Result:
    return work(_job, page_range)
