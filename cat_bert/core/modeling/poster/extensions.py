"""The three extensions of Li and Zhang's SQuAD 2.0 poster. No answer is a span on [CLS]."""

from collections.abc import Sequence

import tensorflow as tf

from cat_bert.core.modeling.heads import Head, SpanAndClassHead, SpanHead, span_loss
from cat_bert.core.modeling.layers import Linear, zeros
from cat_bert.core.modeling.model import CatBert
from cat_bert.core.modeling.network import LogitTensors, Network, Tensors
from cat_bert.core.modeling.poster.layers import BiLstm, Highway
from cat_bert.core.modeling.weights import NamedWeights, with_prefix
from cat_bert.core.storage.bundle import CLASSIFIER

# The poster does not give its loss weights.
_ALPHA = _BETA = 1.0


class HighwayLstmHead(SpanHead):
    """Extension 1: highway layers and a bi-LSTM between BERT and the span layer."""

    def __init__(self, attention_layers: int, hidden_size: int) -> None:
        super().__init__(attention_layers, hidden_size)
        self.highway = self.child("highway", Highway(hidden_size))
        self.lstm = self.child("lstm", BiLstm(hidden_size, hidden_size // 2))

    def logits(self, states: tf.Tensor, mask: tf.Tensor | None) -> LogitTensors:
        if mask is None:
            all_ones = tf.ones(tf.shape(states)[:1], tf.int32)
            return self.logits(states[None], all_ones[None]).of_first_window()
        return super().logits(self.lstm(self.highway(states), mask), mask)


class ClassifierHead(SpanAndClassHead):
    """Extension 2: one class logit, whose sigmoid is the probability of no answer."""

    class_count = 1

    def loss(self, logits: LogitTensors, labels: Tensors) -> tf.Tensor:
        start_and_end = 2 * span_loss(logits, labels["answer_positions"])
        return (_ALPHA * start_and_end + _BETA * _class_loss(logits, labels)) / (2 * _ALPHA + _BETA)


class NoAnswerHead(Head):
    """The no-answer classifier alone, for the ensemble's second member. Span logits are all 0."""

    def __init__(self, attention_layers: int, hidden_size: int) -> None:
        super().__init__(attention_layers, hidden_size)
        self.classes = self.child("classes", Linear(hidden_size, 1, zeros))

    def logits(self, states: tf.Tensor, mask: tf.Tensor | None) -> LogitTensors:
        zero_logits = tf.zeros_like(states[..., 0])
        return LogitTensors(zero_logits, zero_logits, self.classes(states)[..., 0, :])

    def loss(self, logits: LogitTensors, labels: Tensors) -> tf.Tensor:
        return _class_loss(logits, labels)


def _class_loss(logits: LogitTensors, labels: Tensors) -> tf.Tensor:
    unanswerable = tf.cast(labels["answer_positions"][..., 0] == 0, tf.float32)
    return tf.nn.sigmoid_cross_entropy_with_logits(unanswerable, logits.classes[..., 0])


class Ensemble(Network):
    """Extension 3: a reader and a classifier, each with an encoder and a stage of its own."""

    def __init__(self, reader: CatBert, classifier: CatBert) -> None:
        super().__init__(reader.spec, reader.precision)
        self.reader, self.classifier = reader, classifier

    def call(
        self, inputs: dict[str, tf.Tensor], task: str, attend: bool = True, training: bool = False
    ) -> LogitTensors:
        return self.join([each(inputs, task, attend, training=training) for each in self.members()])

    def members(self) -> Sequence[Network]:
        return self.reader, self.classifier

    def join(self, logits: Sequence[LogitTensors]) -> LogitTensors:
        span, classifier = logits
        return span._replace(classes=classifier.classes)

    def member(self, name: str) -> Network:
        return self.classifier if name == "classifier" else self.reader

    def named_weights(self) -> NamedWeights:
        classifier = with_prefix(CLASSIFIER, self.classifier.named_weights())
        return self.reader.named_weights() | classifier
