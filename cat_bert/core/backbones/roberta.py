"""Hugging Face's RoBERTa: BERT's layers, with a byte-level BPE tokenizer."""

from dataclasses import replace

from cat_bert.core import files
from cat_bert.core.backbones import bert
from cat_bert.core.backbones.conversion import encoder_config, model_spec, read_weights
from cat_bert.core.backbones.pretrained_files import PretrainedFiles
from cat_bert.core.storage import formats
from cat_bert.core.storage.bundle import Bundle
from cat_bert.core.tokenizers.byte_pairs import ALPHABET
from cat_bert.errors import InputError


def load(checkpoint: PretrainedFiles) -> Bundle:
    config = encoder_config(checkpoint, bert.SIZES, "hidden_act")
    vocabulary = _read_byte_pairs(checkpoint, config.vocab_size)
    weights = read_weights(checkpoint, config, bert.TABLES, bert.SUBLAYERS)
    # RoBERTa counts positions from 2, and has one segment for both question and passage.
    weights["embeddings/position"] = weights["embeddings/position"][2:]
    weights["embeddings/type"] = weights["embeddings/type"][[0, 0]]
    config = replace(config, max_positions=config.max_positions - 2, type_vocab_size=2)
    spec = model_spec(config, weights, lower_case=False, tokenizer="byte_pairs")
    return Bundle(spec, vocabulary, weights)


def _read_byte_pairs(checkpoint: PretrainedFiles, size: int) -> list[str]:
    """The vocabulary's tokens in id order, followed by the BPE merges."""
    path = checkpoint.require("tokenizer.json", "vocab.json")
    stored = files.read_json_object(path)
    if path.name == "vocab.json":
        lines = files.read_text(checkpoint.require("merges.txt")).splitlines()
        merges = [line for line in lines if line and not line.startswith("#version")]
        stored = {"model": {"vocab": stored, "merges": merges}}
    with formats.parsing(path):
        ids, merges = stored["model"]["vocab"], stored["model"]["merges"]
        merges = [merge if isinstance(merge, str) else " ".join(merge) for merge in merges]
        needed = {"<s>", "</s>", *ALPHABET, *(merge.replace(" ", "") for merge in merges)}
        tokens = sorted(ids, key=ids.get)
        in_order = [ids[token] for token in tokens] == list(range(len(ids)))[:size]
    if needed - set(ids) or not in_order:
        raise InputError(f"{path}: not the byte-pair vocabulary of this model")
    return tokens + merges
