"""Questions in, answers out. Nothing here needs TensorFlow."""

from cat_bert.core import machine

machine.prepare_tensorflow()
