"""Any network as a function of one unpadded window, over a fixed copy of its encoder's weights."""

from collections.abc import Callable, Sequence

import tensorflow as tf

from cat_bert.core.modeling.cpu import fused
from cat_bert.core.modeling.model import CatBert
from cat_bert.core.modeling.network import LogitTensors, Network, Tensors

Forward = Callable[[Tensors], dict[str, LogitTensors]]


def window_function(
    model: Network, tasks: Sequence[str], precision: str, aligned: bool = True
) -> Forward:
    """The function gives the window's logits for each of `tasks`."""
    if members := model.members():
        forwards = [window_function(member, tasks, precision, aligned) for member in members]

        def joined(window: Tensors) -> dict[str, LogitTensors]:
            outputs = [forward(window) for forward in forwards]
            return {task: model.join([logits[task] for logits in outputs]) for task in tasks}

        return joined
    if isinstance(model, CatBert):
        return _fused(model, tasks, precision, aligned)

    def as_a_batch(window: Tensors) -> dict[str, LogitTensors]:
        batch = {name: ids[None] for name, ids in window.items()}
        batch["input_mask"] = tf.ones_like(batch["input_word_ids"])
        return {task: model(batch, task).of_first_window() for task in tasks}

    return as_a_batch


def _fused(model: CatBert, tasks: Sequence[str], precision: str, aligned: bool) -> Forward:
    named = model.encoder.named_weights()
    dense = fused.packable(named)
    packed = fused.pack(dense, model.spec.encoder)
    weights = {name: tf.cast(value, fused.DTYPES[precision]) for name, value in packed.items()}
    weights |= {name: w.variable.value() for name, w in named.items() if name not in dense}
    encoder = fused.FusedEncoder(model.spec.encoder, weights, aligned)
    heads = {task: model.head(task) for task in tasks}

    def forward(window: Tensors) -> dict[str, LogitTensors]:
        layers = encoder(window)
        return {task: head(layers, attend=True) for task, head in heads.items()}

    return forward
