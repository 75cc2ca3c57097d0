"""How large a file may be. Each limit is checked before the work that it bounds."""

from cat_bert.errors import InputError

MAX_BYTES = 200_000_000  # Of one file, both as it is stored and unpacked.
MAX_CHARACTERS = 100_000_000  # Of all the documents together: about 16 million words.
# Of one file's HTML or XML. Parsed, it takes some twenty times the memory.
MAX_MARKUP_BYTES = 50_000_000
MAX_TAGS = 4_000_000
MAX_CELLS = 2_000_000  # Of one table, with each merged cell counted in full.
MAX_PAGES = 10_000


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"larger than the limit of {MAX_BYTES // 10**6} MB, unzipped")


def check_markup(size: int, tags: int = 0) -> None:
    if size > MAX_MARKUP_BYTES:
        raise InputError(f"its markup passes the limit of {MAX_MARKUP_BYTES // 10**6} MB, unzipped")
    if tags > MAX_TAGS:
        raise InputError(f"its markup passes the limit of {MAX_TAGS:,} tags")


def check_characters(count: int, limit: int) -> None:
    if count > limit:
        raise InputError(f"longer than the limit of {limit:,} characters")


def check_cells(count: int) -> None:
    if count > MAX_CELLS:
        raise InputError(f"a table passes the limit of {MAX_CELLS:,} cells")
