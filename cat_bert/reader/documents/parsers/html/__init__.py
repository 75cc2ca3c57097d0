"""The HTML parser. Markdown, DOCX, email and others are converted to HTML and use it too."""
