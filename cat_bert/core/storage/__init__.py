"""Stored file formats, their versions, and atomic writes."""
