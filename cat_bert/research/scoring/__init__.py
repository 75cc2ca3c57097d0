"""The official metrics and prediction formats. Each module has `render`, `grade` and `score`."""
