"""Tells a file that is a store of passwords or keys from a document that mentions some.

Scanners for code flag every example key, and so would drop manuals. What matters here is how much
of the file the credentials are, and whether its name says that it holds them.
"""

import re
import unicodedata
from pathlib import PurePath

from cat_bert.reader.documents.blocks import Block
from cat_bert.reader.documents.document import Document

_SAMPLE = 20_000  # Characters that are judged.
# A file is a store if it has at most this many words for each credential.
_MAX_WORDS_PER_CREDENTIAL, _MAX_WORDS_PER_CREDENTIAL_IF_NAMED, _MAX_WORDS_PER_KEY = 20, 80, 50
_MIN_WORDS_OF_PROSE = 60  # That clear a file with a telling name.

_PASSWORD = (
    r"pass ?(?:word|phrase|code)|passwd|pwd|passwort|kennwort|wachtwoord|mot de passe"
    r"|contrase[nñ]a|senha|пароль|密码|パスワード"
)
_FIELD = (
    rf"(?:{_PASSWORD}|pw|psk|totp|(?:api|access|auth|client)[ _-]?(?:token|secret)"
    r"|(?:api|access|secret|private|recovery|wpa2?|wi-?fi|network)[ _-]?key)"
)
_AMBIGUOUS_FIELD = "(?:pass|pin|secret|token)"  # Tickets, circuits and grammars have these too.
_STORE_NAME = re.compile(
    rf"\b(?:(?:{_PASSWORD})(?:s|en)?|passw(?:ö|oe)rter|mots de passe|pws?|credentials?|creds|logins"
    r"|(?:api|access|secret|private|ssh|root) ?keys?|(?:recovery|backup|2fa|mfa) (?:codes|keys?)"
    r"|(?:seed|recovery) phrase|id (?:rsa|ed25519|ecdsa)|emergency kit"
    r"|(?:bitwarden|lastpass|keepass\w*|dashlane|nordpass|proton ?pass)(?= export| backup|\W*$))\b"
    r"|(?<!trade )\b(?:secrets?|tokens?)(?: (?:copy|old|new|final|backup|export|list))*\W*$"
)
_BETWEEN_WORDS = re.compile(r"[\W_]+|\d+(?!fa)|(?<=[a-z])(?=[A-Z][a-z]{4}|Keys?\b)")
# Words of a name, and of a text, that show it to be about passwords.
_TOPIC_NAME = re.compile(
    r"\b(?:polic|guid|how|reset|chang|forgot|manag|faq|rule|requir|standard|procedur|help|tip"
    r"|about|using|creat|choos|rotat|secur|richtlinie|politi)"
)
_GUIDANCE = re.compile(r"\b(?:must|should|at least|may not|characters|click|choose|select)\b", re.I)
_PROSE = re.compile(r"(?<!\S)(?:[^\W\d_]+[,.;]?\s){6,}")

_PRIVATE_KEY = re.compile(  # Not one that a manual cuts short with an ellipsis.
    r"-{4,5} ?BEGIN [A-Z0-9 ]*PRIVATE KEY(?![^.…]{0,150}(?:\.\.\.|…)\s*-{4})"
    r"|PuTTY-User-Key-File-\d|AGE-SECRET-KEY-1"
)
_KEY_MATERIAL = re.compile(r"-{4,5} ?(?:BEGIN|END) [A-Z0-9 ]+-+|[\w+/=]{32,}")
# Each ends in the credential itself.
_CREDENTIAL = re.compile(
    rf"(?i:(?<![^\W_]){_FIELD}|(?:^|_|[/,|] ){_AMBIGUOUS_FIELD}(?= ?[:=])|\bpin(?=: \d{{4}}))"
    r"[\"']?(?: [^\s:=|]{1,20}){0,3}? ?(?:[:=]| [-–])\s*"
    r"(?P<assigned>\S{4,200})(?=[ \t]*(?:$|[|,;(/])| +\w+:)"
    rf"|(?i:\b{_FIELD})(?: \w+){{0,4}}? (?:is )?(?P<said>(?=\S*\d)(?=\S*[^\W\d])[^\s/]{{6,200}})"
    r"|(?:://[^\s:/@]{1,100}|@[\w.-]{1,100}\.[a-z]{2,6}):(?!\d+\b)(?P<in_address>[^\s@/]{4,200}+)(?!/)"
    r"|@[\w.-]{1,100}\.[a-z]{2,6}(?: ?[/|,;–-] ?|\s{1,3})"
    r"(?P<after_address>(?=\S*\d)(?=\S*[a-z])(?=\S*[A-Z])[^\s/@,;|]{8,40})(?!\S)"
    r"|(?i:(?:seed|recovery) phrase)\W{1,5}(?P<phrase>(?:[a-z]{3,8}\s){11}[a-z]{3,8})"
    r"|\b(?P<prefixed>(?:AKIA|AIza|gh[pousr]_|github_pat_|glpat-|xox[abp]-|sk[-_]|hf_)[\w-]{16,})",
    re.MULTILINE,
)
_PLACEHOLDER = re.compile(
    r"(?i)\W*(?:yes|no|none|n/a|true|false|null|required|optional|mandatory|enabled|disabled|never"
    rf"|always|string|text|\w+ly|x+|your\S*|{_FIELD}|token|secret|\d+[- ](?:digit|char|day).*)?\W*"
    r"|\S*example(?:key)?\W*|\W?[<{\[$%].*[>}\]%]\W?"
)
_RANDOM_WORD = re.compile(r"(?<!\S)(?=\S*\d)(?=\S*[a-zA-Z])(?!\d+-[a-z]+\b)\S{8,}")
_USER_COLUMN = re.compile(r"(?i)user|login|e-?mail|url|benutzer|usuario|identifiant")


def holds_secrets(document: Document, *other_names: str) -> bool:
    """`other_names` are those of the file behind a link."""
    is_named = any(map(_is_a_stores_name, (document.name, *other_names)))
    text = document.text[:_SAMPLE]
    words = sum(any(map(str.isalnum, word)) for word in _KEY_MATERIAL.sub("", text).split())
    if words <= _MAX_WORDS_PER_KEY * len(_PRIVATE_KEY.findall(text)):
        return bool(_PRIVATE_KEY.search(text)) or is_named
    tables = [block for block in document.blocks if block.rows]
    if any(_is_a_table_of_logins(table, document.text) for table in tables):
        return True
    credentials = sum(
        len(_passwords_in(table, document.text)) for table in tables if table.start < _SAMPLE
    )
    credentials += sum(
        _is_real(found[found.lastindex or 0]) for found in _CREDENTIAL.finditer(text)
    )
    if not is_named:
        return words <= _MAX_WORDS_PER_CREDENTIAL * credentials
    credentials += len(_RANDOM_WORD.findall(text)) * (words < _MAX_WORDS_PER_CREDENTIAL_IF_NAMED)
    prose = sum(len(run.split()) for run in _PROSE.findall(text))
    is_about_them = _GUIDANCE.search(text) or prose >= max(_MIN_WORDS_OF_PROSE, words / 3)
    return not is_about_them or words <= _MAX_WORDS_PER_CREDENTIAL_IF_NAMED * credentials


def _is_a_stores_name(path: str) -> bool:
    """As wifi-passwords.txt and MyPasswords (1).csv are, but not password-policy.md."""
    stem = PurePath(path.removesuffix(".gz")).stem
    words = _BETWEEN_WORDS.split(unicodedata.normalize("NFC", stem))
    name = " ".join(filter(None, words)).lower()
    return bool(_STORE_NAME.search(name)) and not _TOPIC_NAME.search(name)


def _is_a_table_of_logins(table: Block, text: str) -> bool:
    """One is enough, however much else the file holds: a workbook's last sheet, say."""
    if not any(_USER_COLUMN.search(text, *cell) for cell in table.rows[0]):
        return False
    passwords = _passwords_in(table, text)
    return 2 * sum(bool(_RANDOM_WORD.fullmatch(each)) for each in passwords) > len(passwords)


def _passwords_in(table: Block, text: str) -> list[str]:
    """The values under a heading such as Password. Beside user names, they may hold spaces."""
    rows = (row for row in table.rows if row[0].start < table.rows[0][0].start + _SAMPLE)
    header, *body = ([text[slice(*cell)] for cell in row] for row in rows)
    has_users = any(map(_USER_COLUMN.search, header))
    field = f"(?:{_FIELD}|{_AMBIGUOUS_FIELD})" if has_users else _FIELD
    heading = re.compile(rf"(?i)(?:\w+[ _]){{0,2}}{field}s?\W*")
    columns = [at for at, name in enumerate(header) if heading.fullmatch(name)]
    values = [row[at] for row in body for at in columns]
    values += [row[1] for row in (header, *body) if len(row) == 2 and heading.fullmatch(row[0])]
    return [
        value
        for value in filter(_is_real, values)
        if " " not in value or (has_users and not _GUIDANCE.search(value))
    ]


def _is_real(value: str) -> bool:
    return 4 <= len(value) <= 200 and not _PLACEHOLDER.fullmatch(value)
