"""Packs the windows to train on, and for `train.py` the starting weights and the compiled step.

The step is the project's own Keras model, losses and optimiser. Every head learns from each batch.
"""

import json
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from random import Random

import numpy as np
import tensorflow as tf
from absl import app, flags

from cat_bert.features.featurizer import Featurizer
from cat_bert.modeling.architectures import build_network
from cat_bert.modeling.encoder import WORD_EMBEDDING, Dropout
from cat_bert.modeling.model import CatBert
from cat_bert.modeling.network import WINDOW_INPUTS
from cat_bert.storage.bundle import Bundle
from cat_bert.tasks import get_task
from cat_bert.tokenizers.choosing import tokenizer_for
from cat_bert.training.optimizer import AdamW
from data_prep.bundled import manuals, public, settings, templates, written
from data_prep.bundled.compiling import compiled
from data_prep.bundled.examples import HEADS, Example
from data_prep.bundled.packed import BATCH
from data_prep.bundled.windows import Labelled, windows_of, with_unrelated_passages

MANUALS_ROOT = flags.DEFINE_string("manuals_root", "/", "Where the manuals' packages are unpacked.")
QUESTIONS_DIR = flags.DEFINE_string("questions_dir", None, "CLAPnq and contracts.", required=True)

LENGTHS = (192, 320, 512)  # XLA compiles once for each shape.
_DROPOUT = Dropout(hidden=0.1)
_SHARDS = 6


def examples(random: np.random.Generator) -> Iterator[list[Example]]:
    data, more = Path(settings.DATA_DIR.value), Path(settings.MORE_DATA_DIR.value)
    yield list(public.coqa(public.coqa_stories(data, more), random))
    yield list(public.quac("quac", data / "quac/train.json"))
    yield list(public.quac("doqa", more / "doqa_cooking_train.json"))
    yield list(public.squad(data / "squad2/train.json", random))
    yield list(public.boolq(more / "boolq_train.jsonl", random))
    yield list(public.doc2dial(more, random))
    yield list(public.clapnq(Path(QUESTIONS_DIR.value), random))
    yield list(public.contracts(Path(QUESTIONS_DIR.value), random))
    for folder in ("conversations", "written"):
        yield list(written.of_dialogues(folder, written.dialogues_in(folder), random))
    yield list(written.among_others(written.dialogues_in("written")[::2], random))
    made_up = [*templates.tables(600, Random(0)), *templates.settings(250, Random(0))]
    yield list(written.of_dialogues("templates", made_up, random))
    with tempfile.TemporaryDirectory() as scratch:
        for manual in manuals.MANUALS:
            pages = manuals.gather(manual, Path(MANUALS_ROOT.value), Path(scratch))
            yield list(written.of_manual(manual, pages))


def write_windows(start: Bundle, folder: Path) -> np.ndarray:
    """Gives the pieces that occur."""
    tokenizer, random = tokenizer_for(start.spec, start.vocabulary), np.random.default_rng(0)
    featurizer = Featurizer(tokenizer, start.spec.features, get_task("coqa"))
    windows: list[Labelled] = []
    for some in examples(random):
        windows += windows_of(with_unrelated_passages(some, random), featurizer, random)
    print(Counter(window.source for window in windows))
    arrays = {
        name: np.concatenate([window.inputs[name] for window in windows]).astype(np.uint16)
        for name in WINDOW_INPUTS
    }
    arrays["lengths"] = np.array([len(window.inputs["input_word_ids"]) for window in windows])
    for field in ("source", "is_held_out", "labels"):
        arrays[field] = np.array([getattr(window, field) for window in windows])
    np.savez_compressed(folder / "windows.npz", allow_pickle=False, **arrays)
    return np.unique(arrays["input_word_ids"])


def write_frozen(weights: Mapping[str, np.ndarray], pieces: np.ndarray, folder: Path) -> None:
    """Kernels and word vectors go as int8, as users run them, which is a quarter to copy."""
    shards: list[dict[str, np.ndarray]] = [{} for _ in range(_SHARDS)]
    for name, value in sorted(weights.items(), key=lambda pair: -pair[1].size):
        shard = min(shards, key=lambda held: sum(array.nbytes for array in held.values()))
        if name == WORD_EMBEDDING:
            value = value * np.isin(np.arange(len(value)), pieces)[:, None]
        if name == WORD_EMBEDDING or name.endswith("kernel"):
            axis = 1 if name == WORD_EMBEDDING else 0
            scale = np.abs(value).max(axis, keepdims=True).clip(1e-12) / 127
            shard[f"{name}:scale"], value = scale, np.round(value / scale).astype(np.int8)
        shard[name] = value
    for number, shard in enumerate(shards):
        np.savez_compressed(folder / f"frozen_{number}.npz", allow_pickle=False, **shard)


def write_programs(start: Bundle, folder: Path) -> list[str]:
    """Gives the names of the weights that train."""
    model = build_network(start.spec, start.weights, "bf16", _DROPOUT)
    assert isinstance(model, CatBert)
    trained = {
        name: weight
        for name, weight in model.named_weights().items()
        if weight.part != "encoder" or weight.role in ("adapter", "history")
    }
    optimizer = AdamW(trained, history=2.0)
    variables = {name: weight.variable for name, weight in trained.items()}

    def read(ids: tf.Tensor, labels: tf.Tensor, training: bool) -> tuple[tf.Tensor, tf.Tensor]:
        """Each head's loss [batch, heads], and its start, end and kind [batch, heads, 3]."""
        inputs = dict(zip((*WINDOW_INPUTS, "input_mask"), tf.unstack(ids), strict=True))
        by_head, losses, choices = model.of_heads(inputs, HEADS, training=training), [], []
        for head, logits, own in zip(HEADS, by_head, tf.unstack(labels, axis=1), strict=True):
            wanted = {"answer_positions": own[:, :2], "class_labels": own[:, 2:]}
            losses.append(model.loss(logits, wanted, head))
            best = [tf.argmax(x, -1, tf.int32) for x in (*logits[:2], logits.classes[:, :4])]
            choices.append(tf.stack(best, axis=-1))
        return tf.stack(losses, axis=1), tf.stack(choices, axis=1)

    def step(ids: tf.Tensor, labels: tf.Tensor, rate: tf.Tensor, done: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(variables)
            loss = tf.reduce_sum(read(ids, labels, training=True)[0]) / BATCH
        gradients = tf.nest.map_structure(tf.convert_to_tensor, tape.gradient(loss, variables))
        optimizer.apply(gradients, tf.linalg.global_norm(list(gradients.values())), rate, done)
        return loss

    def batch(length: int) -> list[tf.Tensor]:
        return [tf.zeros(shape, tf.int32) for shape in ([4, BATCH, length], [BATCH, len(HEADS), 5])]

    state, numbers = model.named_variables() | optimizer.moments, [tf.zeros([])] * 2
    programs = {f"step_{n}": compiled(step, batch(n) + numbers, state) for n in LENGTHS}
    programs["read"] = compiled(
        lambda *both: read(both[0], both[1], False), batch(LENGTHS[-1]), state
    )
    np.savez_compressed(
        folder / "programs.npz",
        allow_pickle=False,
        **{name: np.array(json.dumps(program).encode()) for name, program in programs.items()},
    )
    return list(trained)


def main(_: list[str]) -> None:
    folder = Path(settings.PACK_DIR.value)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "states.npy").unlink(missing_ok=True)  # Those of an earlier pack's windows.
    start = settings.starting_model()
    pieces, trained = write_windows(start, folder), write_programs(start, folder)
    own = {name: start.weights[name] for name in trained}
    np.savez_compressed(folder / "start.npz", allow_pickle=False, **own)
    write_frozen({n: v for n, v in start.weights.items() if n not in own}, pieces, folder)


if __name__ == "__main__":
    app.run(main)
