"""The paper's model. It knows no dataset."""

from cat_bert import machine

machine.prepare_tensorflow()
