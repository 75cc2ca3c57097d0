"""Tells a reply from the messages that it quotes, and leaves out what it corrects in them.

Given both "it has moved to the Cedar Room" and the sentence that named the old room, a model
answers from the old sentence, whose words match the question. Labeling it as old does not help.
"""

import re
from collections.abc import Iterable, Sequence

from cat_bert.reader.documents.drafts import Draft, Text

# Outlook marks no quotation: all that follows the old message's headers is quoted.
_HEADERS = re.compile(
    r"(?m)^\*?(?:From|Von|De|Van) ?:.*\n\*?(?:Sent|Date|To|Subject|Gesendet|Envoyé) ?:"
)
_ATTRIBUTION = re.compile(r"(?s)(?=.*[\d@]).{0,300}\b(?:wrote|writes|a écrit|schrieb .{1,99}) ?:\Z")
_CORRECTION = re.compile(
    r"""(?i)\b(?:correction|corrected|mistake|typo|wrong|meant|actually|instead|no\ longer|update:
    |change\ of|changed|moved|postponed|rescheduled|extended|raised|lowered|increased|reduced
    |(?:is|are|will|we|it.s)\ now|should\ (?:be|read|have))(?!\w)|,\ not\ """,
    re.VERBOSE,
)
_DATE_WORD = r"""(?:(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day|January|February|March|April|May|June
    |July|August|(?:Septem|Octo|Novem|Decem)ber)\b"""
_VALUE = re.compile(
    rf"""(?P<time>\b\d\d?(?::\d\d|(?:\.\d\d)?\ ?[ap]m\b))
    | (?P<date>(?:\b\d\d?\w{{0,2}}\ )?{_DATE_WORD}(?:,?\ \d+\b(?!:))*) | (?P<number>\d+)
    | (?P<name>(?<=[a-z]\s)[A-Z][a-z]+)""",
    re.VERBOSE,
)
# Only clauses that stand alone: without its "if" or "unless", a sentence would say something else.
_CLAUSE = re.compile(r"(?s)\S.*?(?:(?<!\b[A-Z][a-z])[.!?](?=\s+[^\sa-z\d])|;|,(?=\sand\s)|\Z)")
_COMMON_STEMS = {"been", "from", "have", "pleas", "that", "there", "this", "will", "with", "your"}
_MAX_CORRECTIONS = 50  # Each is compared with every clause.


def message_ages(drafts: Sequence[Draft], unquoted: Iterable[Draft], is_reply: bool) -> list[int]:
    """For each draft: 0 for the sender's own text, and higher for each older quoted message."""
    own_texts = {draft.text for draft in unquoted if isinstance(draft, Text)}
    ages: list[int] = []
    age, has_headers = int(is_reply), False
    for text in (draft.text if isinstance(draft, Text) else None for draft in drafts):
        has_headers = has_headers or bool(_HEADERS.search(text or ""))
        age += (opens := _opens_a_message(text or ""))
        is_own = text in own_texts if text else not any(ages[-1:])
        ages.append(0 if is_own and not (opens or has_headers) else age)
    return ages


def remove_corrected(drafts: Sequence[Draft], ages: Sequence[int]) -> bool:
    """Cuts the quoted clauses that a later message corrects. Says whether there were any."""
    texts = [
        (age, draft)
        for age, draft in zip(ages, drafts, strict=True)
        if isinstance(draft, Text) and not _opens_a_message(draft.text)
    ]
    clauses = {
        clause: (age, _value_kinds(clause), _stems(clause))
        for age, draft in sorted(texts, key=lambda each: each[0])
        for clause in _CLAUSE.findall(draft.text)
    }
    corrections = [(age, draft.text) for age, draft in texts if _CORRECTION.search(draft.text)]
    corrected_at: dict[str, int] = {}
    for age, correction in sorted(corrections, reverse=True)[-_MAX_CORRECTIONS:]:
        stems = _stems(correction)
        for kind in _value_kinds(correction):
            shared = {
                clause: len(stems & its_stems)
                for clause, (its_age, kinds, its_stems) in clauses.items()
                if its_age > age and kind in kinds
            }
            # The closest in wording. "I meant Thursday" shares no word, but may have one target.
            most = max(shared.values(), default=0)
            if most or (len(shared) == 1 and kind != "name"):
                corrected_at |= {clause: age for clause, count in shared.items() if count == most}
    for age, draft in texts:

        def kept(clause: re.Match[str], age: int = age) -> str:
            return "[…]" if corrected_at.get(clause[0], age) < age else clause[0]

        draft.text = _CLAUSE.sub(kept, draft.text)
    return bool(corrected_at)


def _value_kinds(text: str) -> set[str | None]:
    return {value.lastgroup for value in _VALUE.finditer(text)}


def _stems(text: str) -> set[str]:
    return {word[:5] for word in re.findall(r"[a-z]{4,}", text.lower())} - _COMMON_STEMS


def _opens_a_message(text: str) -> bool:
    return bool(_HEADERS.search(text) or _ATTRIBUTION.match(text))
