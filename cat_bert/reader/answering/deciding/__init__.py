"""From logits and the search's scores to answers: spans, yes and no, and confidence."""
