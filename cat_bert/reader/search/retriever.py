"""Puts a search together from the documents, the models and what has been saved."""

import logging
from collections.abc import Sequence

from cat_bert.errors import InputError
from cat_bert.reader.collection import Method
from cat_bert.reader.index.entries import Entry
from cat_bert.reader.index.store import Store
from cat_bert.reader.search import models
from cat_bert.reader.search.corpus import Index
from cat_bert.reader.search.ranking import Search
from cat_bert.reader.search.vectors import Vectors

logger = logging.getLogger(__name__)


def build_search(
    entries: Sequence[Entry], method: Method, store: Store | None, earlier: Search | None
) -> Search:
    index = Index(entries)
    if method.search == "keywords" or (earlier and not earlier.vectors):
        return Search(index, None, None)
    try:
        embedder = models.embedder(method.embedder)
        # Another embedder is mostly for questions in other languages, which ours cannot rerank.
        reranker = None if method.embedder else models.reranker()
    except InputError as error:
        if method.embedder:
            raise
        logger.warning("Searching by keywords alone, which finds less: %s", error)
        return Search(index, None, None)
    keys, kept = index.parts["passage_key"], earlier.vectors if earlier else None
    return Search(
        index, Vectors(embedder, keys, lambda at: index.part(at).passage, store, kept), reranker
    )
