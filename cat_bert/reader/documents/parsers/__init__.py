"""A reader for each format: bytes in, drafts of blocks out. Each is imported when it is needed."""
