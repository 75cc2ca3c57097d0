"""The paper's model. It knows no dataset."""

from cat_bert.core import machine

machine.prepare_tensorflow()
