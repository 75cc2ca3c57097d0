"""DOCX: Mammoth converts it to HTML, once what Word computes has been written out as text."""
