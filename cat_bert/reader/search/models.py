"""The embedder and the reranker, in int8 on LiteRT."""

import functools
import threading
from collections.abc import Sequence

import numpy as np
import tokenizers

from cat_bert.core.runtimes.litert.runtime import Interpreters
from cat_bert.reader.search import model_files
from cat_bert.reader.search.model_files import ModelFiles

# Of a chunk with its label. The models were trained on passages no longer than these.
_MAX_EMBEDDED_TOKENS, _MAX_RERANKED_TOKENS = 256, 288
_QUESTION_CHARACTERS = 2_000

_LOADING = threading.Lock()


class _Encoder:
    """May be shared between threads."""

    def __init__(self, files: ModelFiles, max_tokens: int) -> None:
        self._tokenizer = tokenizers.Tokenizer.from_str(files.tokenizer)
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(min(max_tokens, files.settings.max_tokens))
        # There are always many texts, and they are short, so each core takes whole ones.
        self._interpreters = Interpreters(files.graph, max_cores_each=1)

    def _states(self, texts: Sequence[tuple[str, ...]]) -> list[np.ndarray]:
        """For each text or pair of texts: [tokens, hidden]."""
        windows = []
        for text in texts:
            # JSON allows a lone surrogate, which the tokenizer cannot take.
            first, *second = (each.encode(errors="replace").decode() for each in text)
            encoded = self._tokenizer.encode(first, second[0] if second else None)
            ids, types = np.array([encoded.ids, encoded.type_ids], np.int32)
            windows.append(
                {"input_word_ids": ids, "input_type_ids": types, "history_answer_ids": 0 * ids}
            )
        return [outputs["states"] for outputs in self._interpreters.run(windows)]


class Embedder(_Encoder):
    def __init__(self, files: ModelFiles) -> None:
        super().__init__(files, _MAX_EMBEDDED_TOKENS)
        self._settings, self.version = files.settings, files.settings.version

    def embed_questions(self, questions: Sequence[str]) -> np.ndarray:
        return self._vectors([self._settings.question_prefix + text for text in questions])

    def embed_passages(self, passages: Sequence[str]) -> np.ndarray:
        return self._vectors([self._settings.passage_prefix + text for text in passages])

    def _vectors(self, texts: Sequence[str]) -> np.ndarray:
        """Of length 1: [texts, hidden]."""
        states = self._states([(text,) for text in texts])
        is_mean = self._settings.pooling == "mean"
        vectors = np.stack([each.mean(axis=0) if is_mean else each[0] for each in states])
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)


class Reranker(_Encoder):
    def __init__(self, files: ModelFiles) -> None:
        super().__init__(files, _MAX_RERANKED_TOKENS)
        self._head = files.head

    def logits(self, question: str, passages: Sequence[str]) -> np.ndarray:
        """That each passage answers the question."""
        states = self._states([(question[:_QUESTION_CHARACTERS], text) for text in passages])
        first, head = np.stack([each[0] for each in states]), self._head
        # Not `@`, whose threads would go on spinning while the reader needs the cores.
        pooled = np.einsum("ph,oh->po", first, head["bert.pooler.dense.weight"])
        pooled = np.tanh(pooled + head["bert.pooler.dense.bias"])
        return (pooled * head["classifier.weight"]).sum(axis=1) + head["classifier.bias"]


def embedder(name: str | None = None) -> Embedder:
    """Ours, or a sentence-transformers BERT by its id or folder. Each is loaded once."""
    with _LOADING:
        return _embedder(name)


def reranker() -> Reranker:
    with _LOADING:
        return _reranker()


@functools.lru_cache(2)
def _embedder(name: str | None) -> Embedder:
    return Embedder(
        model_files.convert(name, "embedder") if name else model_files.bundled("embedder")
    )


@functools.cache
def _reranker() -> Reranker:
    return Reranker(model_files.bundled("reranker"))
