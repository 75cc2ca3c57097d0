"""Accuracy measurements, and long end-to-end checks of training."""
