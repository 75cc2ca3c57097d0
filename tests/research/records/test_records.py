import json
from pathlib import Path

import pytest
import tensorflow as tf

from cat_bert.core import files
from cat_bert.research.records import writing
from cat_bert.research.records.reading import RecordReader


@pytest.fixture
def prepare(cli, backbone, data_dir, tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "_WINDOWS_PER_SHARD", 10)
    return lambda *more: cli(
        "prepare",
        "--task=squad2",
        f"--input_file={data_dir / 'squad2/train.json'}",
        f"--records_dir={tmp_path / 'records'}",
        f"--backbone={backbone}",
        "--max_seq_length=128",
        *more,
    )


def test_shards_are_plain_tfrecords_that_the_manifest_describes(prepare, data_dir):
    folder = Path(prepare().json()["records"])
    manifest = writing.read_manifest(folder)
    assert manifest["source_sha256"] == files.sha256(data_dir / "squad2/train.json")
    assert [shard["windows"] for shard in manifest["shards"]] == [10, 10, 10]
    stream = list(tf.data.TFRecordDataset(sorted(map(str, folder.glob("*.tfrecord")))))
    reader = RecordReader(folder)
    assert len(reader) == len(stream) == manifest["counts"]["windows"]
    for index, data in enumerate(stream):
        features = tf.train.Example.FromString(data.numpy()).features.feature
        expected = {name: list(feature.int64_list.value) for name, feature in features.items()}
        assert {name: values.tolist() for name, values in reader[index].items()} == expected


def test_records_are_reused_only_for_the_same_data_and_settings(prepare, data_dir):
    first = prepare().json()["records"]
    assert "Reusing" in prepare().err
    other_settings = prepare("--doc_stride=9").json()["records"]
    source = data_dir / "squad2/train.json"
    source.write_bytes(source.read_bytes().replace(b"How long", b"How wide"))
    assert len({first, other_settings, prepare().json()["records"]}) == 3


@pytest.mark.parametrize("name", ["shard-00001.tfrecord", "manifest.json"])
@pytest.mark.parametrize(
    "damage", [Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:-9])]
)
def test_damaged_records_are_rebuilt(prepare, name, damage):
    path = Path(prepare().json()["records"], name)
    before = path.read_bytes()
    damage(path)
    assert f"{path} is damaged or missing; rebuilding" in prepare().err
    assert path.read_bytes() == before


def test_a_newer_format_is_refused_and_left_alone(prepare):
    path = Path(prepare().json()["records"], "manifest.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 2}))
    prepare().assert_refused(path, "version 2 is newer")
    assert json.loads(path.read_text())["format_version"] == 2


def test_a_misaligned_answer_is_reported_and_not_trained_on(prepare, data_dir):
    source = data_dir / "squad2/train.json"
    source.write_bytes(source.read_bytes().replace(b'"text": "Khartoum"', b'"text": "Cairo"'))
    outcome = prepare()
    assert "answer does not match the passage: 1" in outcome.err
    assert outcome.json()["counts"]["windows"] == 29
