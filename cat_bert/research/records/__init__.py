"""Training examples, and the TFRecords that hold them."""

from cat_bert.core import machine

machine.prepare_tensorflow()
