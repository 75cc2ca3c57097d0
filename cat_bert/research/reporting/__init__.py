"""Run folders in; tables, charts and the HTML report out."""

from cat_bert.core import machine

machine.prepare_tensorflow()
