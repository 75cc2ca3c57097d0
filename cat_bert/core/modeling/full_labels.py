"""Beyond the paper: CoQA's yes, no and unknown, and QuAC's dialogue acts."""

import tensorflow as tf

from cat_bert.core.dialogue import CLASSES
from cat_bert.core.modeling.heads import SpanAndClassHead
from cat_bert.core.modeling.network import LogitTensors, Tensors

_SIZES = [len(classes) for classes in CLASSES]
# Each group's loss weight. The answer type (span, yes or no) is part of the answer; QuAC's two
# dialogue acts are an auxiliary task, and should not dominate the span loss.
_LOSS_WEIGHTS = (1.0, 0.1, 0.1)


class FullLabelHead(SpanAndClassHead):
    """A span head with a softmax for each group of `CLASSES`. Their logits are concatenated."""

    class_count = sum(_SIZES)

    def loss(self, logits: LogitTensors, labels: Tensors) -> tf.Tensor:
        loss = super().loss(logits, labels)
        for index, group in enumerate(tf.split(logits.classes, _SIZES, axis=-1)):
            # A label of -1 gives all zeros, and so no loss.
            target = tf.one_hot(labels["class_labels"][..., index], _SIZES[index])
            loss -= _LOSS_WEIGHTS[index] * tf.reduce_sum(target * tf.nn.log_softmax(group), axis=-1)
        return loss
