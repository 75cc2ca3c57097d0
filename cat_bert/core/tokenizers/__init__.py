"""Text in, ids and offsets out."""

from cat_bert.core import machine

machine.prepare_tensorflow()
