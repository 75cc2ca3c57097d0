"""Conversational question answering over a passage, or over your own documents.

>>> chat = Reader.load(model).conversation(passage)
>>> chat.ask("Where was she born?")
"""

from typing import TYPE_CHECKING, Any

from cat_bert.answers import Answer
from cat_bert.core.dialogue import Exchange, Query
from cat_bert.errors import InputError

if TYPE_CHECKING:
    from cat_bert.reader.answering.reader import Conversation, Reader
    from cat_bert.reader.collection import Documents

__version__ = "0.4.0.dev0"
__all__ = ["Answer", "Conversation", "Documents", "Exchange", "InputError", "Query", "Reader"]


def __getattr__(name: str) -> Any:
    # Imported late, so that commands which load no model start at once.
    if name in ("Conversation", "Reader"):
        from cat_bert.reader.answering import reader

        return getattr(reader, name)
    if name == "Documents":
        from cat_bert.reader.collection import Documents

        return Documents
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
