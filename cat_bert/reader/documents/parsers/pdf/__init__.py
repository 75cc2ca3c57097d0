"""PDF: PDFium gives the glyphs and shapes, and the layout is worked out from their places."""
