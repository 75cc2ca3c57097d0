"""The weights that training starts from."""

import numpy as np

from cat_bert.config import ModelSpec
from cat_bert.modeling.adapter import fresh_adapter, merged
from cat_bert.modeling.architectures import heads_for
from cat_bert.modeling.encoder import HISTORY_EMBEDDING
from cat_bert.modeling.network import CLASSIFIER, Variables, task_of, under
from cat_bert.modeling.poster.bidaf import BidafHead, BidafLayers
from cat_bert.modeling.poster.extensions import VoteHead
from cat_bert.storage.bundle import Bundle, Weights

# Gives the last layer over 90% of the attention among six, so stage 2 starts near stage 1's end.
_LAST_LAYER_BIAS = 4.0


def initial_weights(
    source: Bundle, spec: ModelSpec, seed: int, keep_attention: bool = False
) -> Weights:
    """The source's encoder under a head for each task of `spec`.

    A head starts from the source's for the same task, else from its target's, else afresh. Layer
    attention starts afresh, unless it is kept and covers as many layers as before. The source's
    adapter is continued if it has the rank that `spec` asks for, and is merged if not.
    """
    if source.spec.encoder.adapter_rank != spec.encoder.adapter_rank:
        source = merged(source)
    keep_attention &= source.spec.attention_layers == spec.attention_layers
    shared = {n: v for n, v in source.weights.items() if not task_of(n.removeprefix(CLASSIFIER))}
    for name in [name for name in shared if name.endswith(HISTORY_EMBEDDING)]:
        # A new id starts as "in no answer", which is what the source saw in its place.
        ids = np.arange(spec.features.history_id_count)
        shared[name] = shared[name][np.where(ids < len(shared[name]), ids, 0)]
    weights = {name: value for name, value in shared.items() if not name.startswith(CLASSIFIER)}
    if spec.architecture == "ensemble":
        weights = weights | {CLASSIFIER + name: value for name, value in weights.items()} | shared
    random = np.random.default_rng(seed)
    for name, variable in _new_variables(spec).items():
        shape = tuple(variable.shape)
        fresh = _fresh(name, shape, random).astype(np.float32)
        inherited = source.weights.get(_name_in(source.spec, name), fresh)
        is_attention = name.endswith(("attention/kernel", "attention/bias"))
        fits = inherited.shape == shape and (keep_attention or not is_attention)
        weights[name] = inherited if fits else fresh
    for member in ("", CLASSIFIER) if spec.architecture == "ensemble" else ("",):
        for name, value in fresh_adapter(spec.encoder, random).items():
            weights.setdefault(member + name, value)
    return weights


def _new_variables(spec: ModelSpec) -> Variables:
    """All that no pretrained encoder has."""
    if spec.architecture == "bidaf":
        blocks = {"bidaf": BidafLayers(spec)} | {f"heads/{t}": BidafHead(spec) for t in spec.heads}
    else:
        blocks = {f"heads/{task}": head for task, head in heads_for(spec).items()}
    if spec.architecture == "ensemble":
        blocks |= {f"{CLASSIFIER}heads/{t}": h for t, h in heads_for(spec, VoteHead).items()}
    return {
        n: v for p, block in blocks.items() for n, v in under(p, block.named_variables()).items()
    }


def _name_in(source: ModelSpec, name: str) -> str:
    task = task_of(name.removeprefix(CLASSIFIER))
    if task is None or not source.tasks:
        return name
    donor = source.head_of(source.donor_for(task))
    return name.replace(f"heads/{task}/", f"heads/{donor}/", 1)


def _fresh(name: str, shape: tuple[int, ...], random: np.random.Generator) -> np.ndarray:
    if name.endswith("attention/bias"):
        return _LAST_LAYER_BIAS * np.eye(shape[0])[-1]
    # With zeros, a class layer has no say until it has been trained.
    if name.endswith(("bias", "attention/kernel", "classes/kernel")):
        return np.zeros(shape)
    if name.endswith("output/kernel"):
        return random.normal(0, 0.02, shape)  # BERT's.
    if name.endswith("embedding"):
        return random.normal(0, 1, shape)
    return random.uniform(-1, 1, shape) * np.sqrt(6 / sum(shape[-2:]))  # Glorot's.
