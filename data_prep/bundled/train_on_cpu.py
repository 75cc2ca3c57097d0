"""Trains the adapter and the heads on a sample of the pack. It writes trained.npz."""

import time
from pathlib import Path

import numpy as np
import tensorflow as tf
from absl import app, flags

from cat_bert.core.modeling.architectures import build_network
from cat_bert.core.modeling.encoder import NO_DROPOUT
from cat_bert.core.modeling.model import CatBert
from cat_bert.core.modeling.network import Tensors
from cat_bert.core.modeling.weights import NamedWeights
from cat_bert.research.records.examples import Example
from cat_bert.research.training.optimizer import AdamW, learning_rate
from data_prep.bundled import settings
from data_prep.bundled.every_head import EveryHeadGradients
from data_prep.bundled.examples import HEADS
from data_prep.bundled.mixture import MIXTURES, drawn
from data_prep.bundled.packed import Windows

STEPS = flags.DEFINE_integer("steps", 440, "Of 16 windows each.")
RATE = flags.DEFINE_float("learning_rate", 4e-4, "The adapter's, at its peak.")
SEED = flags.DEFINE_integer("seed", 0, "Chooses the windows and their order.")
MIXTURE = flags.DEFINE_enum("mixture", "balanced", MIXTURES, "Each source's share of the windows.")
TRAINED_HEADS = flags.DEFINE_list("heads", list(HEADS), "The others stay as they are.")

_BATCH = 16
_FROZEN_LAYERS = 5  # No gradient is taken through them, which saves a fifth of a step.
_OUTPUT_RATE_MULTIPLIER = 3.0
_STEPS_BETWEEN_REPORTS = 20
_EVERY_HEAD = "all"


def example_of(windows: Windows, at: int) -> Example:
    labels = windows.labels[at]
    return windows.inputs(at) | {"answer_positions": labels[:, :2], "class_labels": labels[:, 2:]}


def trained_weights(model: CatBert) -> NamedWeights:
    frozen = tuple(f"layer_{layer}/" for layer in range(_FROZEN_LAYERS))
    return {
        name: weight
        for name, weight in model.named_weights().items()
        if weight.task in TRAINED_HEADS.value
        or (weight.role == "adapter" and not name.startswith(frozen))
    }


def train(model: CatBert, windows: Windows, steps: int) -> dict[str, np.ndarray]:
    weights = trained_weights(model)
    optimizer = AdamW(weights, output=_OUTPUT_RATE_MULTIPLIER)
    gradients_of = EveryHeadGradients(model, {_EVERY_HEAD: [*weights]}, True, NO_DROPOUT, 0)

    @tf.function(autograph=False)
    def update(gradients: Tensors, rate: tf.Tensor, done: tf.Tensor) -> None:
        optimizer.apply(gradients, tf.linalg.global_norm([*gradients.values()]), rate, done)

    random = np.random.default_rng(SEED.value)
    batches = drawn(windows, MIXTURE.value, steps * _BATCH, random).reshape(steps, -1)
    losses, began = [], time.monotonic()
    for step, batch in enumerate(batches):
        loss, gradients = gradients_of(_EVERY_HEAD, [example_of(windows, at) for at in batch], step)
        update(gradients, *tf.constant([learning_rate(RATE.value, step, steps), step], tf.float32))
        losses.append(loss)
        if (step + 1) % _STEPS_BETWEEN_REPORTS == 0 or step + 1 == steps:
            mean, seconds = np.mean(losses[-_STEPS_BETWEEN_REPORTS:]), time.monotonic() - began
            print(f"step {step + 1} of {steps}: loss {mean:.3f}, {seconds:.0f} s", flush=True)
    return {name: weight.variable.numpy() for name, weight in weights.items()}


def main(_: list[str]) -> None:
    folder, start = Path(settings.PACK_DIR.value), settings.starting_model()
    model = build_network(start.spec, start.weights)
    assert isinstance(model, CatBert)
    weights = train(model, Windows(folder / "windows.npz"), STEPS.value)
    np.savez(folder / "trained.npz", allow_pickle=False, **weights)


if __name__ == "__main__":
    app.run(main)
