"""The official metrics and prediction formats. Each has `render`, `score_questions`, `score`."""
