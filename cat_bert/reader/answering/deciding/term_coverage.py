"""Which of the question's terms stand near a quotation. Readers often change the subject."""

import re

from cat_bert.core.dialogue import Span
from cat_bert.core.text.sentences import sentences_around
from cat_bert.reader.index.chunks import Chunk
from cat_bert.reader.index.terms import ENGLISH, terms_of, words_of

_CONTEXT_CHARACTERS = 300  # Characters before a quotation, where its subject may have been named.
# As shared_buffers, F07, 2019 and MinLength are, and any word with a capital inside a sentence.
_NAME = re.compile(r"\b\w*[\d_]\w*|(?<=[\w,] )[A-Z]\w+|\b[a-zA-Z][a-z]+[A-Z]\w*")
_HE, _SHE = ("he", "him", "his"), ("she", "her", "hers")


def content_terms(text: str) -> set[int]:
    return {term for word in words_of(text) for term in terms_of(word, ENGLISH)}


def missing_term_shares(question: str, chunk: Chunk, quoted: Span) -> dict[str, float]:
    """The shares of the question's words and names that are missing, nearby and in the chunk."""
    (start, end), text = quoted, chunk.document.text
    near = content_terms(chunk.label) | _terms_for(
        question, text[max(start - _CONTEXT_CHARACTERS, 0) : end]
    )
    around = text[
        max(chunk.start, start - 10 * _CONTEXT_CHARACTERS) : min(
            chunk.end, end + 10 * _CONTEXT_CHARACTERS
        )
    ]
    asked, names = content_terms(question), content_terms(" ".join(_NAME.findall(question)))
    return {
        "missing_terms_nearby": len(asked - near) / (len(asked) + 1),
        "missing_terms_in_chunk": len(asked - near - _terms_for(question, around))
        / (len(asked) + 1),
        "missing_names_nearby": len(names - near) / max(len(names), 1),
    }


def _terms_for(question: str, text: str) -> set[int]:
    """What is said of her is no sign that a question about him is answered."""
    sentences = re.split(r"(?<=[.!?])\s", text)
    kept = (s for s in sentences if not is_of_another_person(question, s, Span(0, len(s))))
    return content_terms(" ".join(kept))


def is_of_another_person(question: str, text: str, span: Span) -> bool:
    """As "She married Tom" is, for "Who did he marry?"."""
    words = set(re.findall(r"\w+", question.lower()))
    for asked, other in ((_HE, _SHE), (_SHE, _HE)):
        if asked[0] in words and words.isdisjoint(other):
            sentence = text[slice(*sentences_around(text, span))].lower()
            # The subject opens a sentence, or follows its first comma.
            is_the_subject = re.search(rf"(?:^|[.!?]\s)(?:[^,.]*,)?\W*{other[0]}\b", sentence)
            return bool(is_the_subject) and set(re.findall(r"\w+", sentence)).isdisjoint(asked)
    return False
