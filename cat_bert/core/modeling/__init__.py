"""The paper's model in Keras, independent of any dataset."""

from cat_bert.core import machine

machine.prepare_tensorflow()
