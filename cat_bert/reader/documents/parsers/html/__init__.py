"""HTML, which Markdown, DOCX, ODT, EPUB and email are read through as well."""
