"""Each document's chunks and terms, the saved index, and following changes to files."""
