"""Builds each of the poster's systems by its name."""

from cat_bert.config import ModelSpec
from cat_bert.core.modeling.encoder import Dropout
from cat_bert.core.modeling.heads import Head, SpanHead
from cat_bert.core.modeling.layers import head_weights
from cat_bert.core.modeling.model import CatBert, heads_of_kind
from cat_bert.core.modeling.network import Network
from cat_bert.core.modeling.poster.bidaf import Bidaf, BidafHead, BidafLayers
from cat_bert.core.modeling.poster.extensions import (
    ClassifierHead,
    Ensemble,
    HighwayLstmHead,
    NoAnswerHead,
)
from cat_bert.core.modeling.weights import NamedWeights, with_prefix
from cat_bert.core.storage.bundle import CLASSIFIER

HEADS: dict[str, type[Head]] = {
    "highway_lstm": HighwayLstmHead,
    "classifier": ClassifierHead,
    "ensemble": SpanHead,
}


def build(spec: ModelSpec, precision: str, dropout: Dropout) -> Network:
    if spec.architecture == "bidaf":
        return Bidaf(spec, dropout.hidden)
    reader = CatBert(spec, heads_of_kind(spec, HEADS[spec.architecture]), precision, dropout)
    if spec.architecture == "ensemble":
        classifier = CatBert(spec, heads_of_kind(spec, NoAnswerHead), precision, dropout)
        return Ensemble(reader, classifier)
    return reader


def added_weights(spec: ModelSpec) -> NamedWeights:
    if spec.architecture == "bidaf":
        heads = {task: BidafHead(spec) for task in spec.heads}
        return BidafLayers(spec).named_weights() | head_weights(heads)
    weights = head_weights(heads_of_kind(spec, HEADS[spec.architecture]))
    if spec.architecture == "ensemble":
        weights |= with_prefix(CLASSIFIER, head_weights(heads_of_kind(spec, NoAnswerHead)))
    return weights
