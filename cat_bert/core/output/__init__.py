"""Results as Markdown tables and HTML pages."""
