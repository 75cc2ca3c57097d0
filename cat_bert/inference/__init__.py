"""Windows in, answers out; and the stored models that do it."""

from cat_bert import machine

machine.prepare_tensorflow()
