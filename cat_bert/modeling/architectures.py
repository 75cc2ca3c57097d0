"""Builds the network that a `ModelSpec` describes."""

from cat_bert.config import ModelSpec
from cat_bert.modeling.encoder import NO_DROPOUT, Dropout
from cat_bert.modeling.full_labels import FullLabelHead
from cat_bert.modeling.heads import Head, SpanHead
from cat_bert.modeling.layers import head_weights
from cat_bert.modeling.model import CatBert
from cat_bert.modeling.network import Network
from cat_bert.modeling.poster.bidaf import Bidaf, BidafHead, BidafLayers
from cat_bert.modeling.poster.extensions import ClassifierHead, Ensemble, HighwayLstmHead, VoteHead
from cat_bert.modeling.weights import NamedWeights, under
from cat_bert.storage.bundle import CLASSIFIER, Weights

_HEADS: dict[str, type[Head]] = {
    "cat_bert": SpanHead,
    "highway_lstm": HighwayLstmHead,
    "classifier": ClassifierHead,
    "ensemble": SpanHead,
}


def build_network(
    spec: ModelSpec, weights: Weights, precision: str = "fp32", dropout: Dropout = NO_DROPOUT
) -> Network:
    network: Network
    if spec.architecture == "bidaf":
        network = Bidaf(spec, dropout.hidden)
    else:
        network = reader = CatBert(spec, heads_for(spec), precision, dropout)
        if spec.architecture == "ensemble":
            network = Ensemble(reader, CatBert(spec, heads_for(spec, VoteHead), precision, dropout))
    network.load(weights)
    return network


def added_weights(spec: ModelSpec) -> NamedWeights:
    """The heads, and BiDAF's own layers: what a model adds to its pretrained encoder."""
    if spec.architecture == "bidaf":
        heads = {task: BidafHead(spec) for task in spec.heads}
        return BidafLayers(spec).named_weights() | head_weights(heads)
    weights = head_weights(heads_for(spec))
    if spec.architecture == "ensemble":
        weights |= under(CLASSIFIER, head_weights(heads_for(spec, VoteHead)))
    return weights


def heads_for(spec: ModelSpec, kind: type[Head] | None = None) -> dict[str, Head]:
    kind = kind or (FullLabelHead if spec.features.full_labels else _HEADS[spec.architecture])
    return {task: kind(spec.attention_layers, spec.encoder.hidden_size) for task in spec.heads}
