"""Adds to the pack what `train_on_gpu.py` needs: the starting weights and the compiled step.

The step is the project's own Keras model, losses and optimiser. Every head learns from each batch.
"""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import tensorflow as tf
from absl import app

from cat_bert.core.modeling.architectures import build_network
from cat_bert.core.modeling.encoder import WORD_EMBEDDING, Dropout
from cat_bert.core.modeling.model import CatBert
from cat_bert.core.modeling.network import WINDOW_INPUTS
from cat_bert.core.storage.bundle import Bundle
from cat_bert.research.training.optimizer import AdamW
from data_prep.bundled import settings
from data_prep.bundled.compiling import compiled
from data_prep.bundled.examples import HEADS
from data_prep.bundled.packed import BATCH, Windows

LENGTHS = (192, 320, 512)  # XLA compiles once for each shape.
_DROPOUT = Dropout(hidden=0.1)
_SHARDS = 6


def write_frozen(weights: Mapping[str, np.ndarray], token_ids: np.ndarray, folder: Path) -> None:
    """Kernels and word vectors go as int8, as users run them, which is a quarter to copy."""
    shards: list[dict[str, np.ndarray]] = [{} for _ in range(_SHARDS)]
    for name, value in sorted(weights.items(), key=lambda pair: -pair[1].size):
        shard = min(shards, key=lambda held: sum(array.nbytes for array in held.values()))
        if name == WORD_EMBEDDING:
            value = value * np.isin(np.arange(len(value)), token_ids)[:, None]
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
        by_head, losses, choices = model.call_heads(inputs, HEADS, training=training), [], []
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
    folder, start = Path(settings.PACK_DIR.value), settings.starting_model()
    token_ids = np.unique(Windows(folder / "windows.npz").arrays["input_word_ids"])
    own = {name: start.weights[name] for name in write_programs(start, folder)}
    np.savez_compressed(folder / "start.npz", allow_pickle=False, **own)
    write_frozen({n: v for n, v in start.weights.items() if n not in own}, token_ids, folder)


if __name__ == "__main__":
    app.run(main)
