"""BM25 over the stems of words."""

import logging
import re
import sys
import unicodedata
from collections.abc import Iterable

import bm25s
import numpy as np
import Stemmer

from cat_bert.progress import progress_bar

# Chinese and Japanese have no spaces, so each character counts as a word.
_WORD = re.compile(r"[^\W_\u3040-\u9fff]+|[\u3040-\u9fff]")
# Accents, soft hyphens and zero-width characters.
_IGNORED = re.compile("[\u0300-\u036f\xad\u200b-\u200f\u2060\ufeff]")
# A footnote's mark is no part of its word. One digit after a short unit is, as in m² and cm³.
_RAISED = re.compile(r"(?<=[^\W_¹²³⁰-⁹]{3})[¹²³⁰-⁹]|(?<=[0-9])[¹²³⁰-⁹]")
_STOP_WORDS = frozenset(bm25s.stopwords.STOPWORDS_EN_PLUS)
_SLOW_TO_INDEX = 10_000  # Texts.

logger = logging.getLogger(__name__)
logging.getLogger("bm25s").setLevel(logging.WARNING)  # It sets itself to DEBUG.


class Keywords:
    """May be shared between threads."""

    def __init__(self, texts: Iterable[str], count: int) -> None:
        stemmer, corpus = Stemmer.Stemmer("english"), []
        self._stems = {"": 0}  # The library needs a word even where no text has one.
        ids: dict[str, int] = {}
        with progress_bar(logger, "Indexing", count, "part", leave=False) as bar:
            for text in texts:
                words = _words(text)
                for word in words:
                    if word not in ids:
                        ids[word] = self._stems.setdefault(stemmer.stemWord(word), len(self._stems))
                corpus.append([ids[word] for word in words] or [0])
                bar.update()
        self._index = bm25s.BM25(k1=0.9, b=0.4)
        shown = count > _SLOW_TO_INDEX and logger.isEnabledFor(logging.INFO) and sys.stderr.isatty()
        self._index.index((corpus, self._stems), show_progress=shown)

    def scores(self, question: str) -> np.ndarray:
        """One for each text."""
        stems = set(Stemmer.Stemmer("english").stemWords(_words(question)))
        return self._index.get_scores_from_ids(
            sorted(self._stems[stem] for stem in stems if stem in self._stems)
        )


def _words(text: str) -> list[str]:
    plain = _IGNORED.sub("", unicodedata.normalize("NFKD", _RAISED.sub(r" \g<0>", text))).casefold()
    return [word for word in _WORD.findall(plain) if word not in _STOP_WORDS]
