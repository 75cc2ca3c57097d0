"""Asks each question of each document, and writes the answers as one table."""
