"""The published tables: their rows, their figures, their claims, and the runs that fill them."""
