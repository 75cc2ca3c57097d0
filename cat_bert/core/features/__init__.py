"""Dialogues in, windows of ids out."""

from cat_bert.core import machine

machine.prepare_tensorflow()
