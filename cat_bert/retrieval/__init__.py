"""Finds the parts of documents that may answer a question, and keeps their index."""
