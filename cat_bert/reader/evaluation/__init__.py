"""Scores the replies to labelled questions about documents."""
