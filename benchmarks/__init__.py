"""Measurements and long checks, run by hand from a checkout."""
