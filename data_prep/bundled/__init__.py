"""Makes the bundled model. Its card, `cat_bert/bundled/MODEL_CARD.md`, has the commands."""

from cat_bert.core import machine

machine.prepare_tensorflow()
