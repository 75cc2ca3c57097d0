"""The layout of a run folder, and its locking and consistency checks."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import filelock

from cat_bert.config import ModelSpec, RunConfig
from cat_bert.core import files
from cat_bert.core.storage import bundle, formats, writing
from cat_bert.errors import InputError

# The SHA-256 of each task's "train" and "dev" file.
DataHashes = dict[str, dict[str, str]]


@dataclass(frozen=True)
class RunRecord:
    """What config.json holds."""

    config: RunConfig
    data: DataHashes
    model: ModelSpec
    recipe: str | None = None  # The recipe's name and size, for display only.
    vocabulary_sha256: str | None = None
    records_revision: int = 1


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / "config.json"
        self.vocabulary = path / "vocab.txt"
        self.records = path / "records"
        self.checkpoints = path / "checkpoints"
        self.tensorboard = path / "tensorboard"
        self.predictions = path / "predictions"
        self.calibration = path / "calibration.json"
        self.export = path / "export" / "1"
        self.metrics = path / "metrics.json"

    def holds_a_run(self) -> bool:
        try:
            return files.read_json_object(self.config).get("format") == formats.RUN.name
        except InputError:
            return self.checkpoints.is_dir() and self.vocabulary.is_file()

    def read_record(self) -> RunRecord:
        return formats.RUN.read(self.config, RunRecord)

    def write_record(self, record: RunRecord) -> None:
        formats.RUN.write(self.config, record)

    def read_vocabulary(self) -> list[str]:
        record = self.read_record()
        vocabulary = bundle.read_vocabulary(self.vocabulary, record.model.tokenizer)
        known = [record.vocabulary_sha256] if record.vocabulary_sha256 else self._records_hashes()
        if known and bundle.vocabulary_hash(vocabulary) not in known:
            raise InputError(f"{self.vocabulary}: damaged; it is not the one this run began with")
        return vocabulary

    def _records_hashes(self) -> list[str]:
        """Before version 5, only a run's records say which vocabulary it had."""
        hashes = []
        for path in self.records.glob("*/manifest.json"):
            with contextlib.suppress(InputError, KeyError, TypeError):  # It will be rebuilt.
                hashes.append(files.read_json_object(path)["vocabulary"]["sha256"])
        return hashes

    def predictions_file(self, name: str) -> Path:
        return self.predictions / name

    def checkpoint(self, step: int) -> Path:
        return self.checkpoints / f"ckpt-{step}"

    def checkpoint_steps(self) -> list[int]:
        """The steps that have a checkpoint, newest first."""
        numbers = [
            path.stem.removeprefix("ckpt-") for path in self.checkpoints.glob("ckpt-*.index")
        ]
        return sorted((int(number) for number in numbers if number.isdecimal()), reverse=True)

    def check_usable(self) -> None:
        """Refuses a folder that holds anything but a run, logs and prepared records."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"`output_dir`={self.path}: a file, not a folder")
        if self.holds_a_run():
            return
        writing.check_writable(self.path, "`output_dir`")
        for path in sorted(self.path.glob("[!.]*")):
            is_log = path.suffix in (".log", ".out", ".err")
            if not is_log and path not in (self.records, self.path / "lost+found"):
                raise InputError(
                    f"`output_dir`={self.path}: holds {path.name} and is not a run; "
                    "choose a new or empty folder"
                )

    def check_same(self, config: RunConfig, data: DataHashes) -> None:
        """Refuses to go on with a run under other settings or on other data."""
        record = self.read_record()
        differences = [
            f"{n} was {was}, now {now}" for n, was, now in record.config.differences(config)
        ]
        differences += [
            f"the {task} {split} file has changed"
            for task, hashes in data.items()
            for split, sha256 in hashes.items()
            if record.data.get(task, hashes).get(split) != sha256
        ]
        if differences:
            raise InputError(
                f"`output_dir`={self.path} holds another run: {'; '.join(differences)}. "
                "Repeat its command, or choose a new folder"
            )

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Locks the folder. The OS releases the lock, so a killed run leaves no stale one."""
        is_new = not self.path.exists()
        lock_file = self.path / ".lock"
        lock = filelock.FileLock(lock_file, timeout=0)
        with writing.reporting_write_errors(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire()
            except filelock.Timeout:
                raise InputError(
                    f"`output_dir`={self.path}: another process is running in it"
                ) from None
        try:
            for folder in (self.path, self.checkpoints, self.predictions, self.export.parent):
                writing.remove_partials(folder)
            yield
        finally:
            lock.release()
            if not self.config.exists():  # The run never started, so leave nothing behind.
                lock_file.unlink(missing_ok=True)
                if is_new and not any(self.path.iterdir()):
                    self.path.rmdir()
