"""The weights that training starts from."""

from collections.abc import Mapping

import numpy as np

from cat_bert.config import ModelSpec, OwnTask
from cat_bert.core.modeling.adapter import init_adapter
from cat_bert.core.modeling.architectures import added_weights
from cat_bert.core.modeling.encoder import encoder_roles
from cat_bert.core.storage.bundle import Bundle, Weights, member_prefixes
from cat_bert.core.storage.merging import merged


def initial_weights(
    source: Bundle, spec: ModelSpec, seed: int, keep_attention: bool = False
) -> Weights:
    """The source's encoder under a head for each task of `spec`.

    A head is copied from the source's head for the same task, else from its `source_task`'s, else
    newly initialised. Layer attention is newly initialised, unless it is kept and covers as many
    layers as before. The source's adapter is continued if it has the rank that `spec` asks for, and
    is merged if not.
    """
    if source.spec.encoder.adapter_rank != spec.encoder.adapter_rank:
        source = merged(source)
    keep_attention &= source.spec.attention_layers == spec.attention_layers
    weights, random = _encoder_weights(source, spec), np.random.default_rng(seed)
    for name, weight in added_weights(spec).items():
        assert weight.initializer
        fresh = weight.initializer(tuple(weight.variable.shape), random).astype(np.float32)
        inherited = source.weights.get(_name_in(source.spec, spec, name, weight.task), fresh)
        fits = inherited.shape == fresh.shape and (keep_attention or weight.part != "attention")
        weights[name] = inherited if fits else fresh
    for member in member_prefixes(spec):
        for name, value in init_adapter(spec.encoder, random).items():
            weights.setdefault(member + name, value)
    return weights


def source_task(task: str, own_tasks: Mapping[str, OwnTask], source: ModelSpec) -> str:
    """The task in `source` whose head initialises `task`'s."""
    chosen = own_tasks[task].donor if task in own_tasks else None
    return source.source_task_for(chosen or task)


def _encoder_weights(source: Bundle, spec: ModelSpec) -> Weights:
    """Both members of an ensemble start from the source's encoder, unless it has one for each."""
    roles = {n: role for n, role in encoder_roles(spec.encoder).items() if n in source.weights}
    weights = {}
    for member in member_prefixes(spec):
        for name, role in roles.items():
            value = source.weights.get(member + name, source.weights[name])
            if role == "history":
                # A new id starts as "in no answer", which is what the source saw in its place.
                ids = np.arange(spec.features.history_id_count)
                value = value[np.where(ids < len(value), ids, 0)]
            weights[member + name] = value
    return weights


def _name_in(source: ModelSpec, spec: ModelSpec, name: str, task: str | None) -> str:
    if task is None or not source.tasks:
        return name
    source_head = source.head_of(source_task(task, spec.own_tasks, source))
    return name.replace(f"heads/{task}/", f"heads/{source_head}/", 1)
