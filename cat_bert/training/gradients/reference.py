"""A batch's gradient through Model Garden's encoder: for GPUs, XLA and distribution strategies."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import tensorflow as tf

from cat_bert.features.examples import Example
from cat_bert.modeling.network import Network, pad_batch

# XLA compiles once for each shape, so lengths are rounded up to a few.
_XLA_LENGTH_STEP = 128


class ReferenceGradients:
    """Splits a batch among the replicas and accumulation steps, and sums over both."""

    def __init__(
        self,
        model: Network,
        trained: Mapping[str, Sequence[str]],
        attend: bool,
        strategy: tf.distribute.Strategy,
        accumulation_steps: int,
        xla: bool,
    ) -> None:
        self._model, self._trained, self._attend = model, trained, attend
        self._strategy, self._accumulation_steps, self._xla = strategy, accumulation_steps, xla
        self._functions = cache(self._trace)

    def __call__(
        self, task: str, examples: Sequence[Example], loss_scale: float
    ) -> tuple[float, Any]:
        """The mean loss, and on each replica the same mean gradient."""
        start, accumulate, finish = self._functions(task)
        replicas = self._strategy.num_replicas_in_sync
        shares = np.array_split(np.arange(len(examples)), self._accumulation_steps * replicas)
        totals = start()
        for first in range(0, len(shares), replicas):
            parts = [[examples[i] for i in share] for share in shares[first : first + replicas]]
            totals = accumulate(
                totals, self._distribute(parts), tf.constant(loss_scale / len(examples))
            )
        loss, gradients = finish(totals, tf.constant(1 / loss_scale))
        return float(self._strategy.experimental_local_results(loss)[0]) / len(examples), gradients

    def _distribute(self, parts: list[list[Example]]) -> Any:
        def batch_for(replica: tf.distribute.experimental.ValueContext) -> dict[str, tf.Tensor]:
            part = parts[replica.replica_id_in_sync_group]
            multiple = _XLA_LENGTH_STEP if self._xla else 1
            batch = pad_batch(part, multiple, self._model.spec.features.max_seq_length)
            return {name: tf.constant(value) for name, value in batch.items()}

        return self._strategy.experimental_distribute_values_from_function(batch_for)

    def _trace(self, task: str) -> list[Callable]:
        weights = self._model.named_weights()
        variables = {name: weights[name].variable for name in self._trained[task]}
        # A frozen encoder runs without dropout.
        training = any(weights[name].part == "encoder" for name in variables)
        features = self._model.batch_signature()
        signature = features | self._model.label_signature(None)

        @tf.function(input_signature=[signature, tf.TensorSpec([])], jit_compile=self._xla)
        def differentiate(batch: dict[str, tf.Tensor], weight: tf.Tensor) -> tuple[tf.Tensor, Any]:
            with tf.GradientTape(watch_accessed_variables=False) as tape:
                tape.watch(variables)
                inputs = {name: batch[name] for name in features}
                logits = self._model(inputs, task, self._attend, training=training)
                loss = tf.reduce_sum(self._model.loss(logits, batch, task))
                weighted = loss * weight
            return loss, tf.nest.map_structure(
                tf.convert_to_tensor, tape.gradient(weighted, variables)
            )

        def start() -> Any:
            return tf.zeros([]), {name: tf.zeros(v.shape) for name, v in variables.items()}

        def accumulate(totals: Any, batch: dict[str, tf.Tensor], weight: tf.Tensor) -> Any:
            return tf.nest.map_structure(tf.add, totals, differentiate(batch, weight))

        def finish(totals: Any, unscale: tf.Tensor) -> Any:
            # A reduction needs tensors with a device, which a function's arguments lack.
            totals = tf.nest.map_structure(tf.identity, totals)
            loss, gradients = tf.distribute.get_replica_context().all_reduce("SUM", totals)
            return loss, {name: gradient * unscale for name, gradient in gradients.items()}

        return [on_replicas(self._strategy, f) for f in (start, accumulate, finish)]


def on_replicas(strategy: tf.distribute.Strategy, function: Callable) -> Callable:
    return tf.function(
        lambda *args: strategy.run(function, args), autograph=False, reduce_retracing=True
    )
