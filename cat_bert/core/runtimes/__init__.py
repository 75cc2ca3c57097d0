"""Windows in, logits out. Each runtime is imported only when it is chosen."""

from cat_bert.core import machine

machine.prepare_tensorflow()
