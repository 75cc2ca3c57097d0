"""What we store: its formats and their versions, and how it is written safely."""
