"""Random access to TFRecords, so that a shuffle mixes a whole task and a resume skips ahead."""

import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tensorflow as tf

from cat_bert.config import WORD_BYTES
from cat_bert.research.records.examples import Example
from cat_bert.research.records.writing import read_manifest

# A record is its length, a checksum of that, the data, and a checksum of the data.
_HEADER = struct.Struct("<QI")
_FOOTER_SIZE = 4


class RecordReader:
    """Reads records that `ensure_records` has checked, keeping only their offsets in memory."""

    def __init__(self, folder: Path) -> None:
        self._shards = [folder / shard["file"] for shard in read_manifest(folder)["shards"]]
        self._offsets = np.fromiter(self._scan(), dtype=(np.int64, 3))

    def _scan(self) -> Iterator[tuple[int, int, int]]:
        for shard, path in enumerate(self._shards):
            with path.open("rb") as file:
                while header := file.read(_HEADER.size):
                    length, _ = _HEADER.unpack(header)
                    yield shard, file.tell(), length
                    file.seek(length + _FOOTER_SIZE, 1)

    def __len__(self) -> int:
        return len(self._offsets)

    def __getitem__(self, index: int) -> Example:
        shard, offset, length = self._offsets[index]
        with self._shards[shard].open("rb") as file:
            file.seek(offset)
            features = tf.train.Example.FromString(file.read(length)).features.feature
        example = {name: np.array(f.int64_list.value, np.int32) for name, f in features.items()}
        if "input_character_ids" in example:
            example["input_character_ids"] = example["input_character_ids"].reshape(-1, WORD_BYTES)
        return example
