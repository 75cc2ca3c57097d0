"""Finds the blocks at a place in a document."""

import bisect

from cat_bert.core.dialogue import Span
from cat_bert.reader.documents.blocks import Block
from cat_bert.reader.documents.document import Document

_MAX_BLOCKS_IN_A_LIST = 5_000  # How far back to look for the list that a place is in.


def blocks_in(document: Document, span: Span) -> list[Block]:
    """Those that `span` touches, a list before the blocks inside it."""
    blocks = document.blocks
    first, stop = (bisect.bisect_left(blocks, at, key=lambda block: block.start) for at in span)
    earliest = max(first - _MAX_BLOCKS_IN_A_LIST, 0)
    return [block for block in blocks[earliest:stop] if block.end > span.start]
