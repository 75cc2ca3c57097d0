"""Deterministic held-out splits, by a hash of each dialogue's passage or article."""

import hashlib

from cat_bert.core.dialogue import Dialogue


def is_held_out(dialogue: Dialogue, share: float, by_article: bool = False) -> bool:
    return share > 0 and split_hash(dialogue, by_article) < share * 2**32


def split_hash(dialogue: Dialogue, by_article: bool = False) -> int:
    """Hashes the passage, or its article, so that neither can leak across the split."""
    return stable_hash(dialogue.article if by_article and dialogue.article else dialogue.passage)


def stable_hash(text: str) -> int:
    """A 32-bit hash that is the same in every process."""
    return int.from_bytes(hashlib.sha256(text.encode("utf-8", "replace")).digest()[:4])
