"""From a window's logits to spans, yes and no, and their calibrated probabilities."""
