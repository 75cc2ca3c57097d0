"""The `answer` signature: text in and an answer out, for a server that has no `cat_bert`.

It reimplements `Featurizer`, `SpanCollector` and `NBest` in TensorFlow, for the paper's settings
only. A property-based test checks it against `Reader`.
"""

from typing import Any

import numpy as np
import tensorflow as tf

from cat_bert.config import MAX_HISTORY_TURNS, Calibration, ModelSpec
from cat_bert.core.features import unknown_tokens
from cat_bert.core.features.featurizer import Featurizer
from cat_bert.core.modeling.network import Network
from cat_bert.core.tasks import task_in
from cat_bert.core.tokenizers.tf_word_pieces import TfWordPieces
from cat_bert.core.validation import MAX_PASSAGE_CHARACTERS, MAX_QUESTION_CHARACTERS
from cat_bert.errors import InputError
from cat_bert.research.exporting.text_ops import Text, TextOps, indices_of, require

NAME = "answer"
_INPUTS = [
    tf.TensorSpec([None], tf.string, "passage"),
    tf.TensorSpec([None], tf.string, "question"),
    tf.TensorSpec([None, None], tf.string, "history_questions"),
    tf.TensorSpec([None, None], tf.int32, "history_starts"),
    tf.TensorSpec([None, None], tf.int32, "history_ends"),
]
_OUTPUTS = {
    "kind": tf.string,
    "text": tf.string,
    "start": tf.int32,
    "end": tf.int32,
    "score": tf.float32,
}
# An allowlist, so that a setting added later is refused until it is implemented here too.
_IMPLEMENTED = {
    *("max_seq_length", "doc_stride", "max_query_length", "history_questions", "history_turns"),
    *("no_answer", "one_window_per_question", "excerpts", "literal_labels"),
}


def check_supported(spec: ModelSpec) -> None:
    if spec.tokenizer == "byte_pairs":
        raise InputError(
            "`text_signature` needs a WordPiece model, such as a BERT or DistilBERT: "
            "tensorflow-text has no tokenizer for a RoBERTa's byte pairs"
        )
    missing = [name for name, on in vars(spec.features).items() if on and name not in _IMPLEMENTED]
    missing += [name for name in ("expected_f1", "margin_decoding") if getattr(spec, name)]
    missing += [f"the {spec.architecture} architecture"] * (not spec.is_cat_bert)
    if missing:
        raise InputError(f"`text_signature` does not implement this model's {', '.join(missing)}")
    if NAME in spec.tasks:
        raise InputError(f"`text_signature`: the task {NAME} already has a signature of that name")


def answer_signature(model: Network, vocabulary: list[str]) -> Any:
    """Traces the signature, for the target task's head."""
    spec, tokenizer = model.spec, TfWordPieces(vocabulary, model.spec.lower_case)
    featurizer = Featurizer(tokenizer, spec.features, task_in(spec, spec.tasks[0]))

    @tf.function(autograph=False)
    def answer(*inputs: tf.Tensor) -> dict[str, tf.Tensor]:
        shapes = [tf.shape(tensor) for tensor in inputs]
        require([shape[0] == shapes[0][0] for shape in shapes], "the inputs differ in batch size")
        require([shape == shapes[2] for shape in shapes[2:]], "the history inputs differ in shape")
        graph = _Graph(model, featurizer, TextOps(tokenizer))
        return tf.map_fn(
            lambda row: graph.answer(*row),
            inputs,
            parallel_iterations=1,
            fn_output_signature=_OUTPUTS,
        )

    return answer.get_concrete_function(*_INPUTS)


class _Graph:
    def __init__(self, model: Network, featurizer: Featurizer, text: TextOps) -> None:
        self._model, self._featurizer, self._text = model, featurizer, text
        self._spec, self._config, self._task = model.spec, model.spec.features, model.spec.tasks[0]
        tokenizer = featurizer.tokenizer
        self._cls, self._sep, self._no_answer_ids = (
            tf.constant(ids, tf.int32)
            for ids in (tokenizer.cls, tokenizer.sep, featurizer.no_answer_ids)
        )

    def answer(
        self, passage: tf.Tensor, question: tf.Tensor, *history: tf.Tensor
    ) -> dict[str, tf.Tensor]:
        text, asked = self._text.tokenize(passage), self._text.tokenize(question)
        self._text.check("passage", text, MAX_PASSAGE_CHARACTERS, unknown_tokens.MAX_PASSAGE_SHARE)
        self._text.check(
            "question", asked, MAX_QUESTION_CHARACTERS, unknown_tokens.MAX_QUESTION_SHARE
        )
        max_length = self._featurizer.max_question_length
        require(tf.size(asked.ids) <= max_length, f"the question is over {max_length} tokens long")
        newest_first = indices_of(history[0] != "")[::-1]
        earlier, starts, ends = (tf.gather(column, newest_first) for column in history)
        is_span = (starts >= 0) & (starts < ends) & (ends <= tf.size(text.characters))
        require(is_span | ((starts == -1) & (ends == -1)), "an earlier answer is no span, nor -1")
        prefix = self._prefix(asked.ids[:max_length], earlier[: self._config.history_questions])
        turns = self._config.history_turns
        return self._choose(text, *self._read(text, prefix, starts[:turns], ends[:turns]))

    def _prefix(self, question: tf.Tensor, earlier: tf.Tensor) -> tf.Tensor:
        def add(turn: tf.Tensor, budget: tf.Tensor, prefix: tf.Tensor) -> tuple[tf.Tensor, ...]:
            ids = self._text.tokenize(earlier[turn]).ids
            prefix = tf.concat([prefix, ids[:budget], self._sep], 0)
            return turn + 1, budget - tf.maximum(tf.size(ids), 1), prefix

        budget = self._featurizer.query_budget - tf.maximum(tf.size(question), 1)
        return tf.while_loop(
            lambda turn, budget, _: (turn < tf.size(earlier)) & (budget > 0),
            add,
            (tf.constant(0), budget, tf.concat([self._cls, question, self._sep], 0)),
            (tf.TensorShape([]), tf.TensorShape([]), tf.TensorShape([None])),
        )[2]

    def _read(
        self, text: Text, prefix: tf.Tensor, starts: tf.Tensor, ends: tf.Tensor
    ) -> tuple[tf.Tensor, ...]:
        """Every window's candidates and its no-answer logit, as in `TurnWindows`."""
        config, count, offset = self._config, tf.size(text.ids), tf.size(prefix)
        # Which earlier answers contain each token. The extra last row is for the no-answer word.
        contains = (text.ends[:, None] > starts) & (text.starts[:, None] < ends)  # [tokens, turns]
        contains = tf.concat([contains, [starts < 0]], 0)
        never = MAX_HISTORY_TURNS + 1
        latest = tf.reduce_min(tf.where(contains, tf.range(tf.size(starts)) + 1, never), 1)
        turn_ids = tf.where(latest < never, latest, 0)

        budget, after = config.max_seq_length - offset - 1, tf.size(self._no_answer_ids)
        if config.no_answer == "every_window":
            budget, after = budget - after, 0
        step = tf.where(config.doc_stride < budget, config.doc_stride, tf.maximum(budget // 2, 1))
        window_starts = tf.range(0, tf.maximum(count + after - budget, 0) + step, step)

        def window(first: tf.Tensor) -> tuple[tf.Tensor, ...]:
            can_abstain = (first == window_starts[-1]) | (config.no_answer != "passage_end")
            word = self._no_answer_ids[: tf.where(can_abstain, tf.size(self._no_answer_ids), 0)]
            first = tf.minimum(first, count)
            size = tf.minimum(count - first, config.max_seq_length - offset - tf.size(word) - 1)
            ids = tf.concat([prefix, text.ids[first : first + size], word, self._sep], 0)
            history = [prefix * 0, turn_ids[first : first + size], word * 0 + turn_ids[-1], [0]]
            inputs = {
                "input_word_ids": ids,
                "input_type_ids": tf.cast(tf.range(tf.size(ids)) >= offset, tf.int32),
                "history_answer_ids": tf.concat(history, 0),
                "input_mask": tf.ones_like(ids),
            }
            batch = {name: values[None] for name, values in inputs.items()}
            start, end, _ = self._model(batch, self._task).of_first_window()
            at = (0, 0) if config.no_answer == "cls" else (offset + size, -2)
            no_answer = tf.where(can_abstain, start[at[0]] + end[at[1]], np.inf)
            logits, spans = self._spans(start[offset : offset + size], end[offset : offset + size])
            return logits, spans + first, no_answer

        types = (tf.float32, tf.int32, tf.float32)
        logits, spans, no_answer = tf.map_fn(
            window, window_starts, parallel_iterations=1, fn_output_signature=types
        )
        return tf.reshape(logits, [-1]), tf.reshape(spans, [-1, 2]), tf.reduce_min(no_answer)

    def _spans(self, start: tf.Tensor, end: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """As `SpanCollector.add`, but with a fixed output size: invalid spans score -inf."""
        n = self._spec.n_best_size
        start, end = (tf.pad(x, [[0, n]], constant_values=-np.inf) for x in (start, end))
        best_starts, best_ends = (tf.math.top_k(x, n).indices for x in (start, end))
        first, last = tf.repeat(best_starts, n), tf.tile(best_ends, [n])
        allowed = (first <= last) & (last - first < self._spec.max_answer_tokens(self._task))
        logits = tf.where(allowed, tf.gather(start, first) + tf.gather(end, last), -np.inf)
        alone = best_starts[0]
        fallback = tf.where(tf.reduce_any(logits > -np.inf), -np.inf, start[alone] + end[alone])
        spans = tf.concat([tf.stack([first, last], 1), [[alone, alone]]], 0)
        return tf.concat([logits, [fallback]], 0), spans

    def _choose(
        self, text: Text, logits: tf.Tensor, spans: tf.Tensor, no_answer: tf.Tensor
    ) -> dict[str, tf.Tensor]:
        """As `SpanCollector.candidates`, then `NBest.rank`."""
        order = tf.math.top_k(logits, tf.math.count_nonzero(logits > -np.inf, dtype=tf.int32))
        spans = tf.gather(spans, order.indices)
        word_starts, word_ends = self._text.words(text)
        first = tf.searchsorted(word_ends, tf.gather(text.starts, spans[:, 0]), "right")
        last = tf.searchsorted(word_starts, tf.gather(text.ends, spans[:, 1]), "left") - 1
        kept = indices_of(first <= last)
        starts = tf.gather(word_starts, tf.gather(first, kept))
        ends = tf.gather(word_ends, tf.gather(last, kept))

        passage = tf.strings.unicode_encode(text.characters, "UTF-8")
        _, at = tf.strings.unicode_decode_with_offsets(passage, "UTF-8")
        at = tf.concat([tf.cast(at, tf.int32), [tf.strings.length(passage)]], 0)
        sizes = tf.gather(at, ends) - tf.gather(at, starts)
        texts, which = tf.unique(_substrings(passage, tf.gather(at, starts), sizes))
        best = tf.math.unsorted_segment_max(tf.gather(order.values, kept), which, tf.size(texts))

        calibration = self._spec.calibration.get(self._task, Calibration())
        threshold = calibration.null_threshold
        no_answer = -1e30 if threshold is None else no_answer - threshold
        scores = tf.concat([best[: self._spec.n_best_size], [no_answer]], 0)
        is_span = (tf.size(texts) > 0) & (scores[0] >= no_answer)
        null_temperature = calibration.null_temperature or calibration.temperature
        margins = scores - scores[0]
        scaled = [margins[:-1] / calibration.temperature, margins[-1:] / null_temperature]

        def of_best(values: tf.Tensor, otherwise: str | int) -> tf.Tensor:
            return tf.where(is_span, tf.concat([values, [otherwise]], 0)[0], otherwise)

        return {
            "kind": tf.where(is_span, "span", "none"),
            "text": of_best(texts, ""),
            "start": of_best(starts, -1),
            "end": of_best(ends, -1),
            "score": tf.reduce_max(tf.nn.softmax(tf.concat(scaled, 0))),
        }


def _substrings(text: tf.Tensor, starts: tf.Tensor, sizes: tf.Tensor) -> tf.Tensor:
    # Given one text and many places, `substr` first copies the text for each place.
    return tf.map_fn(
        lambda location: tf.strings.substr(text, *location),
        (starts, sizes),
        fn_output_signature=tf.string,
    )
