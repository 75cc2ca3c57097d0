"""Trains only the head for long answers, on a CPU, from the pack. It writes trained.npz.

The encoder and the layer attention stay as they are, so each window is encoded once, in int8, and
the rest is a linear model.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from absl import app, flags
from tqdm import tqdm

from cat_bert.config import LONG_ANSWERS
from cat_bert.core.dialogue import CLASSES
from cat_bert.core.runtimes.litert.network import litert_file
from cat_bert.core.runtimes.litert.runtime import Interpreters
from cat_bert.core.storage.bundle import Bundle
from data_prep.bundled import settings
from data_prep.bundled.packed import Windows

EPOCHS = flags.DEFINE_integer("epochs", 8, "Passes over the encoded windows.")
RATE = flags.DEFINE_float("learning_rate", 4e-3, "Adam's, at the start.")

_HEAD = f"heads/{LONG_ANSWERS}"
_WINDOWS = {"manuals": 900, "written": 850, "manuals_in_view": 300, "conversations": 50}
_WINDOWS |= {"coqa": 120, "squad2": 220, "clapnq": 120, "contracts": 80, "templates": 80}
_WINDOWS |= {"boolq": 150, "unrelated": 50}
_BATCH, _KINDS = 16, len(CLASSES[0])


def encoded(model: Bundle, windows: Windows, chosen: np.ndarray) -> Iterator[np.ndarray]:
    """What the head's linear layers read, [length, hidden]: with an identity, they pass it on."""
    hidden = model.spec.encoder.hidden_size
    identity = {"kernel": np.eye(hidden, dtype=np.float32), "bias": np.zeros(hidden, np.float32)}
    weights = model.weights | {f"{_HEAD}/output/{name}": v for name, v in identity.items()}
    passing = Bundle(replace(model.spec, tasks=(LONG_ANSWERS,)), model.vocabulary, weights)
    interpreters = Interpreters(litert_file(passing, as_int8=True), max_cores_each=1)
    for some in tqdm(np.array_split(chosen, len(chosen) // _BATCH)):
        for outputs in interpreters.run([windows.inputs(at) for at in some]):
            yield outputs[LONG_ANSWERS][:, :hidden].astype(np.float16)


def loss_and_gradient(
    kernel: np.ndarray, states: np.ndarray, labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """`kernel` is [hidden + 1, start and end and kinds], and its last row is the bias."""
    states, losses, gradient = states.astype(np.float32), np.zeros(3), np.zeros_like(kernel)
    logits = states @ kernel[:-1] + kernel[-1]
    for at, scores in enumerate((logits[:, 0], logits[:, 1], logits[0, 2:])):
        if (label := labels[at]) >= 0:
            errors = np.exp(scores - np.logaddexp.reduce(scores))
            losses[at] = -np.log(errors[label] + 1e-30)
            errors[label] -= 1
            if at < 2:
                gradient[:-1, at] = errors @ states
            else:
                gradient[:, 2:] = np.outer([*states[0], 1], errors)
    return losses, gradient


def trained(
    kernel: np.ndarray, states: list[np.ndarray], labels: np.ndarray, is_held_out: np.ndarray
) -> np.ndarray:
    """Adam, at a rate that falls in a line to zero."""
    random, first, second = np.random.default_rng(0), 0 * kernel, 0 * kernel
    rows = np.flatnonzero(~is_held_out)
    batches, step = len(rows) // _BATCH, 0
    for _ in range(EPOCHS.value):
        for batch in np.array_split(random.permutation(rows), batches):
            gradient = sum(loss_and_gradient(kernel, states[at], labels[at])[1] for at in batch)
            first, second = 0.9 * first + 0.1 * gradient, 0.999 * second + 0.001 * gradient**2
            rate, step = RATE.value * (1 - step / batches / EPOCHS.value), step + 1
            kernel = kernel - rate * first / (np.sqrt(second / (1 - 0.999**step)) + 1e-8)
        held_out = np.flatnonzero(is_held_out)
        losses = [loss_and_gradient(kernel, states[at], labels[at])[0] for at in held_out]
        print("held-out loss of start, end and kind:", np.mean(losses, axis=0).round(3), flush=True)
    return kernel


def drawn(windows: Windows) -> np.ndarray:
    random, has_a_label = np.random.default_rng(0), windows.labels[:, -1, :3].max(axis=1) >= 0
    by_source = [
        random.permutation(np.flatnonzero((windows.sources == source) & has_a_label))[:count]
        for source, count in _WINDOWS.items()
    ]
    return random.permutation(np.concatenate(by_source))


def main(_: list[str]) -> None:
    folder, model = Path(settings.PACK_DIR.value), settings.starting_model()
    chosen = drawn(windows := Windows(folder / "windows.npz"))
    if not (saved := folder / "states.npy").exists():  # Kept, so that another rate takes a minute.
        np.save(saved, np.concatenate(list(encoded(model, windows, chosen))))
    states = np.split(np.load(saved), np.cumsum(windows.lengths[chosen])[:-1])
    span, classes = (
        np.vstack([model.weights[f"{_HEAD}/{layer}/{name}"] for name in ("kernel", "bias")])
        for layer in ("output", "classes")
    )
    start = np.hstack([span, classes[:, :_KINDS]])
    kernel = trained(start, states, windows.labels[chosen, -1], windows.is_held_out[chosen])
    span, classes[:, :_KINDS] = kernel[:, :2], kernel[:, 2:]
    weights: dict[str, Any] = {}
    for layer, values in (("output", span), ("classes", classes)):
        weights |= {f"{_HEAD}/{layer}/kernel": values[:-1], f"{_HEAD}/{layer}/bias": values[-1]}
    np.savez(folder / "trained.npz", allow_pickle=False, **weights)


if __name__ == "__main__":
    app.run(main)
