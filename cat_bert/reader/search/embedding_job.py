"""When the chunks' vectors are computed: all at once, for a moment, or a batch at a time."""

import logging
import math
import time

from cat_bert.core.progress import progress_bar
from cat_bert.reader.search.vectors import Vectors

# Enough for the vectors of a few files, so that their first answers are as good as the rest.
_BRIEF_SECONDS = 1.0

logger = logging.getLogger(__name__)


class EmbeddingJob:
    """A search by keywords has no vectors, and so nothing to do."""

    def __init__(self, vectors: Vectors | None) -> None:
        self._vectors = vectors

    @property
    def progress(self) -> tuple[int, int]:
        """How many chunks are embedded, and of how many."""
        return self._vectors.progress if self._vectors else (0, 0)

    @property
    def status(self) -> str:
        """For people. Empty once every chunk is embedded."""
        done, total = self.progress
        if done == total:
            return ""
        counts = f"{done:,} of {total:,} chunks"
        return f"Still indexing: {counts}. Until it ends, the search leans on keywords."

    def run_batch(self) -> int:
        """Gives how many chunks it embedded, which is 0 once all are."""
        return self._vectors.embed_batch() if self._vectors else 0

    def run(self, seconds: float = math.inf) -> None:
        (done, total), deadline = self.progress, time.monotonic() + seconds
        with progress_bar(logger, "Indexing", total, "chunk", initial=done, leave=False) as bar:
            while time.monotonic() < deadline and (count := self.run_batch()):
                bar.update(count)

    def run_briefly(self) -> None:
        self.run(_BRIEF_SECONDS)
