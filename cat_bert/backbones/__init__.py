"""Pretrained encoders, each family read into a `Bundle`."""
