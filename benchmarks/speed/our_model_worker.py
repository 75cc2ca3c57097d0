"""Our throughput, for `compare.py`. Model Garden and the peak FLOP/s need TensorFlow too."""

import functools
import itertools
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from cat_bert.core import machine

machine.prepare_tensorflow()

import numpy as np
import tensorflow as tf

from benchmarks.speed.worker import BATCH_SIZE, DROPOUT, Window, Work, read_job, serve_rounds
from cat_bert.config import FeatureConfig, RunConfig, Stage
from cat_bert.core import files
from cat_bert.core.features.featurizer import Featurizer
from cat_bert.core.modeling.architectures import build_network
from cat_bert.core.modeling.cpu import fused
from cat_bert.core.modeling.network import WINDOW_INPUTS
from cat_bert.core.modeling.precision import resolve_precision
from cat_bert.core.runtimes.factory import runtime_for
from cat_bert.core.storage.bundle import Bundle, write_vocabulary
from cat_bert.core.tokenizers.factory import tokenizer_for
from cat_bert.research.recipes.best import best_cpu
from cat_bert.research.records.writing import ensure_records
from cat_bert.research.tasks import dataset_task
from cat_bert.research.training.initial_model import load_source, starting_spec, starting_weights
from cat_bert.research.training.options import Options
from cat_bert.research.training.stage_trainer import StageTrainer

_STAGE = Stage(1000, 3e-5, ("encoder", "output"))


def arrays(window: Window, names: Sequence[str]) -> dict[str, np.ndarray]:
    return {name: np.array(window[name], np.int32) for name in names}


def training(job: dict[str, Any], config: RunConfig, bundle: Bundle, precision: str) -> Work:
    config = replace(config, attention_dropout=DROPOUT if job["mode"] == "train" else 0.0)
    model = build_network(bundle.spec, bundle.weights, precision)
    trainer = StageTrainer(
        model, config, config.stages[0], 0, Options(), tf.distribute.get_strategy()
    )
    steps = itertools.count()

    def work(windows: Sequence[Window]) -> None:
        for first in range(0, len(windows), BATCH_SIZE):
            batch = [arrays(window, list(window)) for window in windows[first : first + BATCH_SIZE]]
            trainer.step(next(steps), "quac", batch)

    return work


def inference(job: dict[str, Any], config: RunConfig, bundle: Bundle, precision: str) -> Work:
    runtime = runtime_for(bundle, "quac", precision)
    return lambda windows: runtime.logits([arrays(window, WINDOW_INPUTS) for window in windows])


def preparation(job: dict[str, Any], config: RunConfig, bundle: Bundle, precision: str) -> Work:
    """From the JSON file and a vocabulary to TFRecords on disk."""
    task, source = dataset_task("squad2"), Path(job["squad"])
    folder = Path(job["scratch"], "records")

    def work(_: Sequence[Window]) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        tokenizer = tokenizer_for(bundle.spec, bundle.vocabulary, for_records=True)
        featurizer = Featurizer(tokenizer, FeatureConfig(), task, training=True)
        ensure_records(folder, task.name, source, files.sha256(source), task.read, featurizer)

    return work


def model_garden(job: dict[str, Any], config: RunConfig, bundle: Bundle, precision: str) -> Work:
    from official.nlp.data.squad_lib import generate_tf_record_from_json_file

    vocabulary, output = (Path(job["scratch"], name) for name in ("vocab.txt", "garden.tfrecord"))
    write_vocabulary(vocabulary, bundle.vocabulary)
    return lambda _: generate_tf_record_from_json_file(
        job["squad"], str(vocabulary), str(output), max_seq_length=512, version_2_with_negative=True
    )


def matmul(job: dict[str, Any], config: RunConfig, bundle: Bundle, precision: str) -> Work:
    """Nothing but large matrix products on every core, `job["matmul_count"]` of them."""
    square = tf.cast(tf.random.normal([job["matmul_size"]] * 2), fused.DTYPES[precision])
    product = tf.function(tf.matmul).get_concrete_function(square, square)

    def multiply(_: int) -> None:
        with fused.single_threaded():
            product(square, square)

    return lambda _: list(machine.core_pool().map(multiply, range(job["matmul_count"])))


def main() -> None:
    job = read_job()
    config = RunConfig(job["backbone"], ("quac",), (_STAGE,), attention_layers=0)
    if job["mode"] == "adapter":
        config = best_cpu(("quac",))
    builders = {
        "adapter": training,
        "train": training,
        "train_no_attention_dropout": training,
        "infer": inference,
        "int8": inference,
        "prepare": preparation,
        "garden": model_garden,
        "matmul": matmul,
    }
    source = load_source(config)
    spec = starting_spec(config, source, {})
    model = Bundle(spec, source.vocabulary, starting_weights(config, source, spec))
    build = functools.partial(builders[job["mode"]], job, config, model)
    precision = "int8" if job["mode"] == "int8" else resolve_precision("auto")
    packages = ["tensorflow", "tf-models-official", "ai-edge-litert"]
    serve_rounds(job, build, {"precision": [precision]}, packages)


if __name__ == "__main__":
    main()
