"""Which dialogues are kept out of training: by a hash, so the same ones in every run."""

import hashlib

from cat_bert.core.dialogue import Dialogue


def is_held_out(dialogue: Dialogue, share: float, by_article: bool = False) -> bool:
    return share > 0 and holding_out_hash(dialogue, by_article) < share * 2**32


def holding_out_hash(dialogue: Dialogue, by_article: bool = False) -> int:
    """Of the passage, or of its article if it has one, so that neither is ever on both sides."""
    return stable_hash(dialogue.article if by_article and dialogue.article else dialogue.passage)


def stable_hash(text: str) -> int:
    """32 bits, the same in every process."""
    return int.from_bytes(hashlib.sha256(text.encode("utf-8", "replace")).digest()[:4])
