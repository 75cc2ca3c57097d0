"""Text in, ids and offsets out."""

from cat_bert import machine

machine.prepare_tensorflow()
