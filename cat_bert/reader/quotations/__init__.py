"""Checks words that someone means to cite against the documents."""
