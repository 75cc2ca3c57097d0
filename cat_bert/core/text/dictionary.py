"""The words of a language, to tell a real one from a typo or from half of a broken one."""

import functools
from collections.abc import Container


@functools.cache
def dictionary(language: str = "en") -> Container[str]:
    """In lower case. It is empty for a language that pyspellchecker lacks."""
    from spellchecker import SpellChecker

    if language not in SpellChecker.languages():
        return ()
    return SpellChecker(language).word_frequency.dictionary
