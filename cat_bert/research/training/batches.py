"""Reads the next step's windows while the device works on this one's."""

from collections.abc import Generator, Mapping
from concurrent.futures import ThreadPoolExecutor

from cat_bert.research.records.examples import Example
from cat_bert.research.records.reading import RecordReader
from cat_bert.research.training.sampling import Sampler

Batch = tuple[str, list[Example]]  # A task, and windows of it.


def read_ahead(
    sampler: Sampler, records: Mapping[str, RecordReader], steps: range
) -> Generator[Batch, None, None]:
    """A batch is a function of its step, so one that is read and never used changes nothing."""

    def read(step: int) -> Batch:
        task = sampler.task(step)
        return task, [records[task][index] for index in sampler.indices(step)]

    with ThreadPoolExecutor(1, thread_name_prefix="cat-bert-batches") as reader:
        coming = reader.submit(read, steps[0])
        for step in steps[1:]:
            current, coming = coming, reader.submit(read, step)
            yield current.result()
        yield coming.result()
