"""Ranks chunks for a question: BM25, dense vectors and a reranker."""
