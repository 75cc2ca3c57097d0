"""Files as text with its blocks, pages and lines, and a search over it. Nothing needs a model."""
