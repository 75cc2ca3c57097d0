"""Files in, `Dialogue`s out."""
