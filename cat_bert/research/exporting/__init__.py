"""Writes a model as a SavedModel or in int8."""

from cat_bert.core import machine

machine.prepare_tensorflow()
