"""Collects inline text into blocks, as the tags around it open and close."""

import re

from cat_bert.reader.documents.drafts import Draft, Text


class Flow:
    """The blocks of a page, a cell or a note."""

    def __init__(self) -> None:
        self.drafts: list[Draft] = []
        self.fragments: list[str] = []  # The text of the current block so far.
        self.notes: list[Text] = []  # The current block's footnotes, which go after it.
        self.marker: str | None = None  # The number or bullet that the next block opens with.
        self.line: int | None = None
        self.heading_level = self.list_depth = self.term_depth = 0
        self.is_code = False

    def end_block(self) -> None:
        text, self.fragments = "".join(self.fragments), []
        if not self.is_code:
            text = re.sub(" ?\n ?", "\n", re.sub(" +", " ", text)).strip()
        if text.strip():
            opens_item = self.marker is not None
            draft = Text(text, "paragraph", self.heading_level, self.list_depth, opens_item)
            if self.marker:
                draft.text = f"{self.marker} {text}"
            if self.heading_level or self.is_code:
                draft.kind = "heading" if self.heading_level else "code"
            draft.line, self.marker = self.line, None
            self.drafts.append(draft)
        self.drafts += self.notes
        self.notes = []

    def take_notes(self) -> list[Text]:
        """Removes the footnotes from the blocks, and returns them."""
        notes = [d for d in self.drafts if isinstance(d, Text) and d.kind == "note"]
        self.drafts = [d for d in self.drafts if not (isinstance(d, Text) and d.kind == "note")]
        return notes
