"""Loads a stored model, and runs its heads over a question's windows."""

from cat_bert.core import machine

machine.prepare_tensorflow()
