"""What `compare.py` gives both systems: real windows, real questions, and the same weights."""

import json
import random
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from cat_bert.config import BUNDLED, FeatureConfig
from cat_bert.core.backbones import bert
from cat_bert.core.backbones.pretrained_files import PretrainedFiles
from cat_bert.core.features.featurizer import Featurizer
from cat_bert.core.inference.loading import load_bundle
from cat_bert.core.storage import adapters, merging
from cat_bert.core.tokenizers.base import Tokenizer
from cat_bert.research.records.examples import ExampleBuilder
from cat_bert.research.tasks import PUBLIC_DATASETS

MINILM, BERT_BASE = "cross-encoder/ms-marco-MiniLM-L6-v2", "google-bert/bert-base-uncased"


def real_windows(data_dir: Path, tokenizer: Tokenizer, features: FeatureConfig) -> list[list[dict]]:
    """Each task's training windows, shuffled."""
    by_task = []
    for task in PUBLIC_DATASETS.values():
        dialogues = task.read(task.find_file(data_dir, "train"))
        random.Random(0).shuffle(dialogues)
        builder = ExampleBuilder(Featurizer(tokenizer, features, task, training=True))
        windows = [window for examples in builder.examples(dialogues[:1000]) for window in examples]
        chosen = random.Random(0).choices(windows, k=1000)
        by_task.append([{name: ids.tolist() for name, ids in w.items()} for w in chosen])
    return by_task


def real_questions(data_dir: Path, words: int) -> Iterator[dict[str, str]]:
    """SQuAD's questions, each on a new passage: its paragraph and the next, cut to `words`."""
    task = PUBLIC_DATASETS["squad2"]
    asked = {d.passage: d.turns[0].question for d in task.read(task.find_file(data_dir, "train"))}
    paragraphs = list(asked)
    for first in random.Random(words).choices(range(len(paragraphs)), k=1000):
        text = "\n\n".join(paragraphs[first:] + paragraphs[:first])
        yield {"passage": " ".join(text.split(" ")[:words]), "question": asked[paragraphs[first]]}


def bundled_for_transformers(folder: Path) -> Path:
    """Its encoder and default span head. The peer runs no history or layer attention."""
    manifest = adapters.read_manifest(adapters.BUNDLED_FOLDER)
    base = PretrainedFiles(manifest.base, manifest.base_revision)
    ours, tensors = merging.merged(load_bundle(BUNDLED)), base.tensors()
    head = f"heads/{ours.spec.tasks[0]}/output"
    changed = {"qa_outputs.weight": f"{head}/kernel", "qa_outputs.bias": f"{head}/bias"}
    for name in merging.dense_sizes(ours.spec.encoder):
        layer, _, sublayer = name.removeprefix("layer_").partition("/")
        module = f"roberta.encoder.layer.{layer}.{bert.SUBLAYERS[sublayer]}"
        changed[f"{module}.weight"] = f"{name}/kernel"
    for theirs, name in changed.items():
        tensors[theirs] = np.ascontiguousarray(
            ours.weights[name].reshape(tensors[theirs].T.shape).T
        )
    folder.mkdir()
    safetensors.numpy.save_file(tensors, folder / "model.safetensors", {"format": "pt"})
    for name in ("config.json", "vocab.json", "merges.txt"):
        shutil.copyfile(base.require(name), folder / name)
    return folder


def with_one_answer_each(source: Path, target: Path) -> Path:
    """Model Garden's converter refuses a training question that has several."""

    def trim(record: dict[str, Any]) -> dict[str, Any]:
        return record | {"answers": record["answers"][:1]} if "answers" in record else record

    target.write_text(json.dumps(json.loads(source.read_bytes(), object_hook=trim)))
    return target
