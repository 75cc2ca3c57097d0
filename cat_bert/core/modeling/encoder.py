"""Section 3.2: Model Garden's BERT with a history answer embedding."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import tensorflow as tf
import tf_keras
from official.nlp.modeling.networks import BertEncoderV2

from cat_bert.config import EncoderConfig
from cat_bert.core.modeling.adapter import AdaptedDense
from cat_bert.core.modeling.weights import NamedWeights, Role, Weight
from cat_bert.core.storage.merging import dense_sizes
from cat_bert.layers import HistoryAnswerEmbedding

HISTORY_EMBEDDING = "embeddings/history"
WORD_EMBEDDING = "embeddings/word"

_LAYER = r"transformer/(layer_\d+)"
_GARDEN_NAMES = {
    r"word_embeddings/embeddings": WORD_EMBEDDING,
    r"position_embedding/embeddings": "embeddings/position",
    r"type_embeddings/embeddings": "embeddings/type",
    r"embeddings/layer_norm/(\w+)": r"embeddings/norm/\1",
    rf"{_LAYER}/self_attention/(\w+/\w+)": r"\1/\2",
    rf"{_LAYER}/self_attention_layer_norm/(\w+)": r"\1/attention_norm/\2",
    rf"{_LAYER}/((?:intermediate|output)/\w+)": r"\1/\2",
    rf"{_LAYER}/output_layer_norm/(\w+)": r"\1/output_norm/\2",
}


class Dropout(NamedTuple):
    hidden: float = 0.0
    attention: float = 0.0


NO_DROPOUT = Dropout()


def encoder_roles(config: EncoderConfig) -> dict[str, Role]:
    """The role of each encoder weight, by its stored name."""
    roles: dict[str, Role] = {WORD_EMBEDDING: "words", HISTORY_EMBEDDING: "history"}
    roles |= {"embeddings/position": "embedding", "embeddings/type": "embedding"}
    norms = ["embeddings/norm"]
    for i in range(config.num_layers):
        norms += [f"layer_{i}/attention_norm", f"layer_{i}/output_norm"]
    for norm in norms:
        roles |= {f"{norm}/gamma": "norm", f"{norm}/beta": "norm"}
    for dense in dense_sizes(config):
        roles |= {f"{dense}/kernel": "kernel", f"{dense}/bias": "bias"}
        if config.adapter_rank:
            roles |= {f"{dense}/down": "adapter", f"{dense}/up": "adapter"}
    return roles


def by_stored_name(variables: Iterable[tf.Variable]) -> dict[str, tf.Variable]:
    """A Model Garden or TF Hub BERT's variables by stored name, without the unused pooler."""
    named = {}
    for variable in variables:
        for pattern, name in _GARDEN_NAMES.items():
            if found := re.search(rf"(?:^|/){pattern}:\d+$", variable.name):
                named[found.expand(name)] = variable
    return named


class ContextEncoder(tf_keras.layers.Layer):
    """Returns every layer's output. Its weights start at zero, and are always loaded."""

    def __init__(self, config: EncoderConfig, history_id_count: int, dropout: Dropout) -> None:
        super().__init__(name="encoder")
        self._config = config

        def gelu(x: tf.Tensor) -> tf.Tensor:
            return tf.nn.gelu(x, approximate=config.approximate_gelu)

        self.bert = BertEncoderV2(
            vocab_size=config.vocab_size,
            hidden_size=config.hidden_size,
            num_layers=config.num_layers,
            num_attention_heads=config.num_heads,
            max_sequence_length=config.max_positions,
            type_vocab_size=config.type_vocab_size,
            inner_dim=config.inner_size,
            inner_activation=gelu,
            output_dropout=dropout.hidden,
            attention_dropout=dropout.attention,
            initializer="zeros",
            name="bert",
        )
        # BertEncoderV2 takes no epsilon. Its blocks make their LayerNorms later, when built.
        self.bert._embedding_norm_layer.epsilon = config.norm_epsilon
        for block in self.bert.transformer_layers:
            block._norm_epsilon = config.norm_epsilon
        self.history = HistoryAnswerEmbedding(history_id_count)
        self.history.build([tf.TensorShape([config.hidden_size])])
        self.adapters: dict[str, AdaptedDense] = {}

    def add_adapters(self) -> None:
        """Model Garden makes its dense layers on the first call, so this must come after one."""
        sizes, rank = dense_sizes(self._config), self._config.adapter_rank
        for i, block in enumerate(self.bert.transformer_layers):
            for name, owner, attribute in (
                ("query", block._attention_layer, "_query_dense"),
                ("key", block._attention_layer, "_key_dense"),
                ("value", block._attention_layer, "_value_dense"),
                ("attention_output", block._attention_layer, "_output_dense"),
                ("intermediate", block, "_intermediate_dense"),
                ("output", block, "_output_dense"),
            ):
                layer, dense = f"layer_{i}/{name}", getattr(owner, attribute)
                self.adapters[layer] = AdaptedDense(dense, *sizes[layer], rank)
                setattr(owner, attribute, self.adapters[layer])

    def call(self, inputs: dict[str, tf.Tensor], training: bool = False) -> list[tf.Tensor]:
        words = self.bert.get_embedding_layer()(inputs["input_word_ids"])
        words = self.history([words, inputs["history_answer_ids"]])
        # Model Garden adds positions and segments to this sum, then applies its LayerNorm.
        summed: dict[str, Any] = {"input_word_embeddings": words}
        return self.bert(inputs | summed, training=training)["encoder_outputs"]

    def named_weights(self) -> NamedWeights:
        named = by_stored_name(self.bert.weights) | {HISTORY_EMBEDDING: self.history.embeddings}
        for layer, adapter in self.adapters.items():
            named |= {f"{layer}/down": adapter.down, f"{layer}/up": adapter.up}
        roles = encoder_roles(self._config)
        return {name: Weight(variable, roles[name]) for name, variable in named.items()}
