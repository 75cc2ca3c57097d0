"""Pretrained encoders, each family read into a `Bundle`."""

from cat_bert import machine

machine.prepare_tensorflow()
