"""Sentences, words and matching in plain text. Nothing here needs a model."""
