"""CAT-BERT: one shared encoder and a head for each task (Fig. 1)."""

from collections.abc import Sequence

import tensorflow as tf

from cat_bert.config import LONG_ANSWERS, ModelSpec
from cat_bert.core.modeling.encoder import NO_DROPOUT, ContextEncoder, Dropout
from cat_bert.core.modeling.heads import Head, relevance_loss
from cat_bert.core.modeling.layers import head_weights
from cat_bert.core.modeling.network import MASKED_LOGIT, LogitTensors, Network, Tensors
from cat_bert.core.modeling.precision import global_policy
from cat_bert.core.modeling.weights import NamedWeights

# Most of the span loss is about an answer's edges, but most wrong replies are from a wrong chunk.
_RELEVANCE_LOSS_WEIGHT = 4.0


class CatBert(Network):
    """`heads` has a head for each of `spec.heads`. The poster's systems pass other head classes."""

    def __init__(
        self,
        spec: ModelSpec,
        heads: dict[str, Head],
        precision: str = "fp32",
        dropout: Dropout = NO_DROPOUT,
    ) -> None:
        super().__init__(spec, precision)
        # Model Garden's layers take their precision from the global policy, some when built.
        with global_policy(precision):
            self.encoder = ContextEncoder(spec.encoder, spec.features.history_id_count, dropout)
            self.encoder({name: tf.ones((1, 1), tf.int32) for name in self.batch_signature()})
        if spec.encoder.adapter_rank:
            self.encoder.add_adapters()
        self.heads = heads

    def head(self, task: str) -> Head:
        return self.heads[self.spec.head_of(task)]

    def call(
        self, inputs: dict[str, tf.Tensor], task: str, attend: bool = True, training: bool = False
    ) -> LogitTensors:
        return self.call_heads(inputs, [task], attend, training)[0]

    def call_heads(
        self, inputs: Tensors, tasks: Sequence[str], attend: bool = True, training: bool = False
    ) -> list[LogitTensors]:
        layers, mask = self.encoder(inputs, training=training), inputs["input_mask"]

        def masked(logits: tf.Tensor) -> tf.Tensor:
            return tf.where(mask > 0, logits, MASKED_LOGIT)

        outputs = (self.head(task)(layers, attend, mask) for task in tasks)
        return [
            LogitTensors(masked(start), masked(end), classes) for start, end, classes in outputs
        ]

    def loss(self, logits: LogitTensors, labels: Tensors, task: str) -> tf.Tensor:
        return self.head(task).loss(logits, labels)

    def joint_loss(self, by_head: Sequence[LogitTensors], labels: Tensors, task: str) -> tf.Tensor:
        loss = super().joint_loss(by_head, labels, task)
        if task != LONG_ANSWERS:
            return loss
        relevance = relevance_loss(by_head[-1], labels["long_answer_positions"])
        return loss + _RELEVANCE_LOSS_WEIGHT * relevance

    def named_weights(self) -> NamedWeights:
        return self.encoder.named_weights() | head_weights(self.heads)


def heads_of_kind(spec: ModelSpec, kind: type[Head]) -> dict[str, Head]:
    return {task: kind(spec.attention_layers, spec.encoder.hidden_size) for task in spec.heads}
