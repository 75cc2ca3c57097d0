"""The gradient of all the heads' losses together, on a CPU."""

from collections.abc import Sequence

import tensorflow as tf

from cat_bert.core.modeling.network import Tensors
from cat_bert.research.training.gradients.cpu import CpuGradients


class EveryHeadGradients(CpuGradients):
    """A window has a row of labels for each head, and one pass of the encoder serves them all."""

    def _loss(self, layers: Sequence[tf.Tensor], example: Tensors, task: str) -> tf.Tensor:
        losses = []
        for row, head in enumerate(self._model.spec.tasks):
            labels = {name: example[name][row] for name in self._label_signature()}
            losses.append(super()._loss(layers, labels, head))
        return tf.add_n(losses)

    def _label_signature(self) -> dict[str, tf.TensorSpec]:
        heads, one_row = len(self._model.spec.tasks), super()._label_signature()
        return {
            name: tf.TensorSpec([heads, *row.shape], row.dtype) for name, row in one_row.items()
        }
