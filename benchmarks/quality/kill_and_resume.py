"""Kills a three-task run at random moments, and compares it with an uninterrupted one.

    python -m benchmarks.quality.kill_and_resume --data_dir=D [--kills=20] [training flags ...]

Exits with 0 only if the weights, predictions and scores are the same, bit for bit.
"""

import argparse
import random
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RESULTS = ("export/1/variables/variables.data-*", "predictions/*", "metrics.json")
DEFAULT_FLAGS = (
    "--recipe=tiny",
    "--dropout=0.1",
    "--num_train_steps=60",
    "--save_checkpoints_steps=5",
)
# A kill point is a delay after a file appears, since a resumed run's timing is not the first's.
PHASES = ("config.json", "records", "checkpoints", "checkpoints", "predictions", "export")


class Run:
    def __init__(self, folder: Path, flags: list[str]) -> None:
        self.folder = folder
        self.log = folder.with_suffix(".log")
        self.seen: dict[str, float] = {}
        self._command = [sys.executable, "-m", "cat_bert", "train", f"--output_dir={folder}"]
        self._command += flags

    def train(self, trigger: str | None = None, delay: float = 0.0) -> bool:
        """Runs to the end, or until `delay` after `trigger` exists. True if it was killed."""
        with self.log.open("w") as log:
            process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL, stderr=log)
        resumed, deadline = bool(self.seen), None
        while process.poll() is None:
            self._note_new_files()
            working = not resumed or "Resuming from step" in self.log.read_text()
            if deadline is None and trigger in self.seen and working:
                deadline = time.monotonic() + delay
            if deadline is not None and time.monotonic() >= deadline:
                process.kill()
                process.wait()
                return True
            time.sleep(0.005)
        if process.returncode:
            sys.exit(f"The run failed:\n{self.log.read_text()}")
        return False

    def _note_new_files(self) -> None:
        for path in [*self.folder.glob("*"), *self.folder.glob("[cepr]*/*")]:
            name = re.sub(r"\.partial-\w+", ".partial", path.relative_to(self.folder).as_posix())
            if name.split("/")[0] in PHASES:
                self.seen.setdefault(name, time.monotonic())

    def results(self) -> dict[Path, bytes]:
        found = [path for pattern in RESULTS for path in self.folder.glob(pattern)]
        return {path.relative_to(self.folder): path.read_bytes() for path in found}


def choose_kill_points(seen: dict[str, float], count: int, seed: int) -> list[tuple[str, float]]:
    rng = random.Random(seed)
    # The finished export is too near the end to aim at, and a partial file may go unseen.
    triggers = [name for name in seen if name != "export/1" and ".partial" not in name]
    points = []
    for index in range(count):
        phase = PHASES[index * len(PHASES) // count] if count > 3 else rng.choice(PHASES[1:-1])
        trigger = rng.choice([name for name in triggers if name.split("/")[0] == phase])
        later = [seen[name] for name in (*triggers, "export/1") if seen[name] > seen[trigger]]
        points.append((trigger, rng.uniform(0, min(later) - seen[trigger])))
    return sorted(points, key=lambda point: seen[point[0]] + point[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--kill_seed", type=int, default=0)
    args, flags = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        flags = [*DEFAULT_FLAGS, *flags]
        uninterrupted, interrupted = (Run(Path(scratch, name), flags) for name in ("a", "b"))
        uninterrupted.train()
        kills = 0
        for trigger, delay in choose_kill_points(uninterrupted.seen, args.kills, args.kill_seed):
            if interrupted.train(trigger, delay):
                kills += 1
                last = [*filter(None, interrupted.log.read_text().splitlines())] or ["nothing"]
                print(f"Killed {delay:.2f} s after {trigger}, having logged: {last[-1][:60]}")
        interrupted.train()
        expected, found = uninterrupted.results(), interrupted.results()
        different = [
            str(name) for name in expected | found if expected.get(name) != found.get(name)
        ]
        different += [str(path) for path in interrupted.folder.rglob(".partial-*")]
        if different:
            sys.exit(f"After {kills} kills these differ: {', '.join(different)}")
        print(f"After {kills} kills, all {len(expected)} result files are bit-identical.")


if __name__ == "__main__":
    main()
