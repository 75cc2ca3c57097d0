"""What following a large folder costs: the share of a core while idle, and one edit.

    python -m benchmarks.speed.watching [--files=20000] [--search=keywords]

The files are made up, and the index is kept in a temporary folder.
"""

import argparse
import json
import os
import random
import tempfile
import time
from pathlib import Path

from cat_bert.reader.library import Library

_IDLE_SECONDS = 90


def write_files(folder: Path, count: int) -> None:
    draw = random.Random(0)
    for number in range(count):
        path = folder / str(number % 200) / f"{number}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(" ".join(f"the w{draw.randrange(30_000)}" for _ in range(75)))


def seconds_to_search(library: Library, question: str) -> float:
    began = time.perf_counter()
    library.from_current_files(lambda documents: (None, documents.passages(question)))
    return round(time.perf_counter() - began, 3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=20_000)
    parser.add_argument("--search", default="hybrid")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_CACHE_HOME"], folder = scratch, Path(scratch, "files")
        write_files(folder, args.files)
        (edited := folder / "rent.txt").write_text("The rent is 900 a month.")
        library = Library.open(folder, search=args.search)
        library.documents.embedding.run()
        with library.watching():
            began = time.process_time()
            time.sleep(_IDLE_SECONDS)
            figures = {"idle_share": round((time.process_time() - began) / _IDLE_SECONDS, 4)}
            figures["search_seconds"] = seconds_to_search(library, "What is the rent?")
            edited.write_text("The rent is 950 a month.")
            figures["after_an_edit"] = seconds_to_search(library, "What is the rent?")
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
