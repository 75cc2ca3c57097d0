"""Answering on LiteRT, which needs no TensorFlow and starts in a fraction of its time."""
