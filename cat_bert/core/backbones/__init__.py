"""Pretrained encoders, each family read into a `Bundle`."""

from cat_bert.core import machine

machine.prepare_tensorflow()
