"""Shared by `research` and `reader`: dialogues, tokenizers, the model, runtimes and storage."""
