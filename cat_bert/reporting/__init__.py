"""Run folders in; tables, charts and the HTML report out."""

from cat_bert import machine

machine.prepare_tensorflow()
