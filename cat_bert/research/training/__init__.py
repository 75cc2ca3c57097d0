"""Algorithm 1, from a run's settings to its scores and export."""

from cat_bert.core import machine

machine.prepare_tensorflow()
