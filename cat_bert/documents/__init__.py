"""Files as text with its pages and lines, and a search over it. Nothing here needs a model."""
