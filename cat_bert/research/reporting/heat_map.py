"""Figure 3: the weight that each task's layer attention gives each layer, token by token."""

import os
from typing import NamedTuple

import numpy as np

from cat_bert.answers import Answer
from cat_bert.core.dialogue import Query, Span, label_of
from cat_bert.core.features.featurizer import Window, token_range_of
from cat_bert.core.inference.batching import read_all
from cat_bert.core.inference.loading import load_bundle
from cat_bert.core.inference.predictor import Predictor
from cat_bert.core.modeling.architectures import heads_for
from cat_bert.core.modeling.model import CatBert
from cat_bert.core.modeling.network import pad_batch
from cat_bert.core.tokenizers import byte_pairs
from cat_bert.errors import InputError


class HeatMap(NamedTuple):
    query: Query
    answer: Answer
    tokens: list[str]
    answer_tokens: range
    layers: range  # Counted from 1.
    weights: dict[str, np.ndarray]  # By task: [token, layer], which is Eq. 4's alpha.


class HeatMapper:
    def __init__(self, model: str | os.PathLike[str]) -> None:
        self._bundle = bundle = load_bundle(model)
        if not bundle.spec.attention_layers:
            raise InputError(f"{model}: has no trained layer attention to draw")
        self.predictor = Predictor.create(bundle, None, "auto")
        self._model = CatBert(bundle.spec, heads_for(bundle.spec))
        self._model.load(bundle.weights)

    def draw(self, query: Query, answer: Answer | None = None) -> HeatMap:
        """Every head reads the window that contains `answer`, by default the target head's best."""
        if answer is None:
            [found] = read_all(self.predictor, [self.predictor.featurizer.windows(query)])
            answer = found.for_conversation(self.predictor.calibration)[0]
        window, answer_tokens = self._window(query, answer)
        layers = self._model.encoder(pad_batch([window.inputs]))
        weights = {
            task: head.attention.attention_weights(layers)[0].numpy()
            for task, head in self._model.heads.items()
            if head.attention
        }
        tokens = [self._bundle.vocabulary[id] for id in window.inputs["input_word_ids"]]
        if self._bundle.spec.tokenizer == "byte_pairs":
            tokens = [byte_pairs.readable(token) for token in tokens]
        numbers = range(1, len(layers) + 1)[-self._bundle.spec.attention_layers :]
        return HeatMap(query, answer, tokens, answer_tokens, numbers, weights)

    def _window(self, query: Query, answer: Answer) -> tuple[Window, range]:
        windows = self.predictor.featurizer.windows(query)
        span = label_of(answer)
        token_range = token_range_of(windows.passage, span) if isinstance(span, Span) else None
        containing = windows.indices_containing(token_range)
        window = windows[containing[0] if containing else 0]
        if not (token_range and containing):
            return window, range(0)
        first, last = window.positions(token_range)
        return window, range(first, last + 1)
