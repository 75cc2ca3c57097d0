"""Entry points that fetch and prepare data."""
