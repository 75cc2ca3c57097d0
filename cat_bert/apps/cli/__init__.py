"""Flags in, configuration out. Each command's module has `define(flags)` and `run(flags)`."""
