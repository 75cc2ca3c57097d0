"""Files to a `Document` of text and blocks. Nothing here needs a model."""
