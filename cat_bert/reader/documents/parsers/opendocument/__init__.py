"""ODT, which is converted to HTML."""
