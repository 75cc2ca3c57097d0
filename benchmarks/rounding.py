"""How far a last bit of difference, such as two processors' sums have, moves the README's scores.

Each trial moves the weights of the embeddings' LayerNorm, which int8 leaves in fp32, to the next
number up or down.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
from absl import app, flags

from cat_bert import Reader
from cat_bert.config import BUNDLED
from cat_bert.core.inference.loading import load_bundle
from cat_bert.core.inference.predictor import Predictor
from cat_bert.core.storage.bundle import Bundle
from cat_bert.core.storage.merging import merged

TRIALS = flags.DEFINE_integer("trials", 8, "For each precision.")

_ROOT = Path(__file__).parents[1]
_NUDGED = "embeddings/norm/gamma"


def nudged(bundle: Bundle, seed: int) -> Bundle:
    gamma = bundle.weights[_NUDGED]
    towards = np.random.default_rng(seed).choice(
        np.array([-np.inf, np.inf], gamma.dtype), len(gamma)
    )
    return replace(bundle, weights=bundle.weights | {_NUDGED: np.nextafter(gamma, towards)})


def main(_: list[str]) -> None:
    readme = (_ROOT / "README.md").read_text("utf-8").splitlines()
    questions = [line.removeprefix("> ") for line in readme if line.startswith("> ")]
    passage, bundle = (_ROOT / "docs/handbook.txt").read_text("utf-8"), merged(load_bundle(BUNDLED))
    for precision in ("fp32", "int8"):
        trials = []
        for seed in range(TRIALS.value):
            reader = Reader(Predictor.create(nudged(bundle, seed), None, precision))
            trials.append(list(map(reader.conversation(passage).ask, questions)))
        for question, answers in zip(questions, zip(*trials, strict=True), strict=True):
            scores, texts = [100 * a.score for a in answers], sorted({a.text for a in answers})
            print(f"{precision}: {min(scores):.4f} to {max(scores):.4f}  {question}  {texts}")


if __name__ == "__main__":
    app.run(main)
