"""BERT's AdamW, for a model in which each step touches only some of the variables."""

from collections.abc import Mapping

import tensorflow as tf

from cat_bert.core.modeling.weights import NamedWeights

_BETA_1, _BETA_2, _EPSILON = 0.9, 0.999, 1e-6
_WEIGHT_DECAY = 0.01
_CLIP_NORM = 1.0
_WARMUP_SHARE = 0.1


def learning_rate(peak: float, step: int, steps: int) -> float:
    """BERT's schedule at `step`, counted from 0: a linear warm-up onto a linear decay."""
    warmup = int(_WARMUP_SHARE * steps)
    return peak * (step / warmup if step < warmup else 1 - step / steps)


class AdamW:
    """Matches Model Garden's AdamW, and keeps its moments by name so that they can be saved."""

    def __init__(self, weights: NamedWeights, history: float = 1.0, output: float = 1.0) -> None:
        """`history` and `output` scale the history embedding's and the output layers' rates."""
        self._weights = weights
        self._multipliers = {
            name: history if weight.role == "history" else output if weight.part == "output" else 1
            for name, weight in weights.items()
        }
        self.moments = {
            f"{moment}/{name}": tf.Variable(tf.zeros(weight.variable.shape), trainable=False)
            for moment in ("first", "second")
            for name, weight in weights.items()
        }

    def apply(
        self, gradients: Mapping[str, tf.Tensor], norm: tf.Tensor, rate: tf.Tensor, step: tf.Tensor
    ) -> None:
        """Updates only the variables named: a zero gradient would still decay and carry momentum.

        `gradients` are already summed over the whole batch, and `norm` is their global norm.
        Under a strategy, each replica makes this same update to its own copy.
        """
        clip = _CLIP_NORM / tf.maximum(norm, _CLIP_NORM)
        for name, gradient in gradients.items():
            handle, role = self._weights[name].variable.handle, self._weights[name].role
            scaled_rate = rate * self._multipliers[name]
            if role not in ("bias", "norm"):
                value = tf.raw_ops.ReadVariableOp(resource=handle, dtype=tf.float32)
                tf.raw_ops.AssignVariableOp(
                    resource=handle, value=value * (1 - scaled_rate * _WEIGHT_DECAY)
                )
            tf.raw_ops.ResourceApplyAdam(
                var=handle,
                m=self.moments[f"first/{name}"].handle,
                v=self.moments[f"second/{name}"].handle,
                beta1_power=_BETA_1 ** (step + 1),
                beta2_power=_BETA_2 ** (step + 1),
                lr=scaled_rate,
                beta1=_BETA_1,
                beta2=_BETA_2,
                epsilon=_EPSILON,
                grad=gradient * clip,
            )


class LossScale:
    """Dynamic loss scaling, which keeps small fp16 gradients from underflowing."""

    _GROWTH_STEPS = 2000

    def __init__(self) -> None:
        self._scale = tf.Variable(2.0**15, trainable=False)
        self._good_steps = tf.Variable(0.0, trainable=False)
        self.state = {"loss_scale/value": self._scale, "loss_scale/good_steps": self._good_steps}

    @property
    def value(self) -> float:
        return float(self._scale)

    def update(self, is_finite: bool) -> bool:
        """Returns False once the scale is below 1, when it can no longer explain an overflow."""
        self._good_steps.assign(self._good_steps + 1 if is_finite else 0)
        if not is_finite:
            self._scale.assign(self._scale / 2)
        elif self._good_steps >= self._GROWTH_STEPS:
            self._scale.assign(self._scale * 2)
            self._good_steps.assign(0)
        return self.value >= 1
