"""Dialogues in, windows of ids out."""

from cat_bert import machine

machine.prepare_tensorflow()
