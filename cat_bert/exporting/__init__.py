"""Writes a model as a SavedModel or in int8."""

from cat_bert import machine

machine.prepare_tensorflow()
