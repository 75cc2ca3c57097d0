"""Rows from CSV, TSV and XLSX files."""
