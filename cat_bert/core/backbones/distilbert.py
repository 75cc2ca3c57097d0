"""Hugging Face's DistilBERT: BERT under other names, with no segment embedding."""

from dataclasses import replace

import numpy as np

from cat_bert.core.backbones import bert
from cat_bert.core.backbones.conversion import encoder_config, model_spec, read_weights
from cat_bert.core.backbones.pretrained_files import PretrainedFiles
from cat_bert.core.storage.bundle import Bundle

_SIZES = bert.SIZES | {
    "hidden_size": "dim",
    "num_layers": "n_layers",
    "num_heads": "n_heads",
    "inner_size": "hidden_dim",
}
_TABLES = {"word": "word_embeddings", "position": "position_embeddings"}
_SUBLAYERS = {
    "query": "attention.q_lin",
    "key": "attention.k_lin",
    "value": "attention.v_lin",
    "attention_output": "attention.out_lin",
    "attention_norm": "sa_layer_norm",
    "intermediate": "ffn.lin1",
    "output": "ffn.lin2",
    "output_norm": "output_layer_norm",
}


def load(checkpoint: PretrainedFiles) -> Bundle:
    config = encoder_config(checkpoint, _SIZES, "activation")
    # transformers never reads a DistilBERT's epsilon, even where its teacher's config left one.
    config = replace(config, norm_epsilon=1e-12)
    vocabulary, lower_case = bert.read_wordpieces(checkpoint, config.vocab_size)
    weights = read_weights(checkpoint, config, _TABLES, _SUBLAYERS)
    weights["embeddings/type"] = np.zeros((config.type_vocab_size, config.hidden_size), np.float32)
    return Bundle(model_spec(config, weights, lower_case=lower_case), vocabulary, weights)
