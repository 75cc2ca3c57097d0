"""A conversation with documents: parse, index, search, read and decide."""
