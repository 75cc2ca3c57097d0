"""The weights that training starts from."""

import numpy as np

from cat_bert.config import ModelSpec
from cat_bert.modeling.bundle import Bundle, Weights
from cat_bert.modeling.model import task_of

# Gives the last layer over 90% of the attention among six, so stage 2 starts near stage 1's end.
_LAST_LAYER_BIAS = 4.0


def initial_weights(source: Bundle, spec: ModelSpec, seed: int) -> Weights:
    """The source's encoder under a head for each task of `spec`.

    A head starts from the source's for the same task, else from its target's, else at random.
    """
    weights = {name: value for name, value in source.weights.items() if task_of(name) is None}
    hidden_size = spec.encoder.hidden_size
    random = np.random.default_rng(seed)
    for task in spec.tasks:
        head = {
            "output/kernel": random.normal(0, 0.02, (hidden_size, 2)),
            "output/bias": np.zeros(2),
        }
        if source.spec.tasks:
            donor = task if task in source.spec.tasks else source.spec.tasks[0]
            head = {name: source.weights[f"heads/{donor}/{name}"] for name in head}
        if spec.attention_layers:
            head["attention/kernel"] = np.zeros(hidden_size)
            head["attention/bias"] = _LAST_LAYER_BIAS * np.eye(spec.attention_layers)[-1]
        weights |= {
            f"heads/{task}/{name}": value.astype(np.float32) for name, value in head.items()
        }
    return weights
