"""Beyond the paper: CoQA's yes, no and unknown, and QuAC's dialogue acts."""

import tensorflow as tf

from cat_bert.core.dialogue import CLASSES
from cat_bert.core.modeling.heads import SpanAndClassHead
from cat_bert.core.modeling.network import LogitTensors, Tensors

_SIZES = [len(classes) for classes in CLASSES]
# Each group's share of the loss. Whether an answer is a span, yes or no is part of the answer;
# QuAC's two dialogue acts are a side task, and should not crowd the span out.
_WEIGHTS = (1.0, 0.1, 0.1)


class FullLabelHead(SpanAndClassHead):
    """Its classes are the groups of `CLASSES` one after another, each with its own softmax."""

    class_count = sum(_SIZES)

    def loss(self, logits: LogitTensors, labels: Tensors) -> tf.Tensor:
        loss = super().loss(logits, labels)
        for index, group in enumerate(tf.split(logits.classes, _SIZES, axis=-1)):
            # A label of -1 gives all zeros, and so no loss.
            chosen = tf.one_hot(labels["class_labels"][..., index], _SIZES[index])
            loss -= _WEIGHTS[index] * tf.reduce_sum(chosen * tf.nn.log_softmax(group), axis=-1)
        return loss
