"""Builds the network that a `ModelSpec` describes."""

from cat_bert.config import ModelSpec
from cat_bert.core.modeling.encoder import NO_DROPOUT, Dropout
from cat_bert.core.modeling.full_labels import FullLabelHead
from cat_bert.core.modeling.heads import Head, SpanHead
from cat_bert.core.modeling.layers import head_weights
from cat_bert.core.modeling.model import CatBert, heads_of_kind
from cat_bert.core.modeling.network import Network
from cat_bert.core.modeling.poster import systems
from cat_bert.core.modeling.weights import NamedWeights
from cat_bert.core.storage.bundle import Weights


def build_network(
    spec: ModelSpec, weights: Weights, precision: str = "fp32", dropout: Dropout = NO_DROPOUT
) -> Network:
    network = (
        CatBert(spec, heads_for(spec), precision, dropout)
        if spec.is_cat_bert
        else systems.build(spec, precision, dropout)
    )
    network.load(weights)
    return network


def added_weights(spec: ModelSpec) -> NamedWeights:
    """The weights that a model adds to its pretrained encoder."""
    return head_weights(heads_for(spec)) if spec.is_cat_bert else systems.added_weights(spec)


def heads_for(spec: ModelSpec) -> dict[str, Head]:
    default_head = SpanHead if spec.is_cat_bert else systems.HEADS[spec.architecture]
    return heads_of_kind(spec, FullLabelHead if spec.features.full_labels else default_head)
