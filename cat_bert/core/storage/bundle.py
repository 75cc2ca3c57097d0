"""A model as plain data. Backbones, checkpoints and exports all load into this one form."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cat_bert.config import ModelSpec, TokenizerKind
from cat_bert.core import files
from cat_bert.core.storage import writing
from cat_bert.errors import InputError

Weights = dict[str, np.ndarray]
# An ensemble stores its second member's weights under this prefix.
CLASSIFIER = "classifier"
_SPECIAL_TOKENS = {
    "wordpieces": ("BERT", ("[CLS]", "[SEP]", "[UNK]")),
    "byte_pairs": ("RoBERTa", ("<s>", "</s>")),
}


@dataclass(frozen=True)
class Bundle:
    spec: ModelSpec
    vocabulary: list[str]
    weights: Weights  # Under the names that docs/research/formats.md lists.


def member_prefixes(spec: ModelSpec) -> tuple[str, ...]:
    """The prefix of the stored weight names, for each of the model's encoders."""
    return ("", f"{CLASSIFIER}/") if spec.has_two_encoders else ("",)


def read_vocabulary(path: Path, tokenizer: TokenizerKind = "wordpieces") -> list[str]:
    # Not `splitlines`: some tokens are characters that it takes for line ends.
    vocabulary = files.read_text(path, utf8_only=True).removesuffix("\n").split("\n")
    kind, special_tokens = _SPECIAL_TOKENS[tokenizer]
    for token in special_tokens:
        if token not in vocabulary:
            raise InputError(f"{path}: not a {kind} vocabulary; it has no {token}")
    return vocabulary


def vocabulary_hash(vocabulary: Sequence[str]) -> str:
    return hashlib.sha256("\n".join(vocabulary).encode()).hexdigest()


def write_vocabulary(path: Path, vocabulary: list[str]) -> None:
    writing.write_text(path, "\n".join(vocabulary) + "\n")
