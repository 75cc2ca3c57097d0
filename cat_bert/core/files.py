"""Reads users' files with errors that name them."""

import contextlib
import gzip
import hashlib
import io
import json
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cat_bert.core import limits
from cat_bert.errors import InputError, TransientReadError, inside

# After unzipping. The largest official file, QuAC's training set, is under 100 MB.
MAX_FILE_BYTES = 500_000_000
MAX_LINE_CHARACTERS = 100_000

_NON_LATIN_ENCODINGS = ["cp1251", "cp1253", "cp1255", "cp1256"]
_NON_LATIN_ENCODINGS += ["cp932", "euc_jis_2004", "cp949", "gb18030", "big5hkscs"]
# Each with the margin by which its confidence must beat that of Windows-1252, the commonest.
_ENCODINGS = dict.fromkeys(["cp1252", "utf-16", "utf-16-le"], 0.0)
_ENCODINGS |= dict.fromkeys(_NON_LATIN_ENCODINGS, 0.1)
_SPREADSHEET_ENCODINGS = {"mac-roman": 0.01}  # Excel for Mac's plain CSV.
_SHIFT_JIS_KANA = re.compile(rb"(?:\x82[\x9f-\xf1]|\x83[\x40-\x96]){3}")
_NOT_SPACE = re.compile(r"\S")
# Binary formats that are often passed as text, by their magic bytes.
_BINARY_SIGNATURES = {
    rb"%PDF-": "a PDF, not text; extract its text first, as pdftotext does",
    # Text can begin with PAR1 too, which is the name of a protein.
    rb"PAR1[\0-\x08\x0e-\x1f]": (
        "a Parquet file; convert it to JSON Lines first, with "
        'pandas.read_parquet(path).to_json("file.jsonl", orient="records", lines=True)'
    ),
    rb"\x1f\x8b": "zipped with gzip; unzip it, or end its name in .gz",
    rb"PK\x03\x04": "a zip archive or an Office document, not text",
}


def read_text(
    path: Path, limit: int | None = None, *, utf8_only: bool = False, is_csv: bool = False
) -> str:
    """The text of a file of at most `limit` characters, with every line ending in a line feed.

    `utf8_only` is for files that we wrote, where any other encoding means damage.
    """
    with _open(path) as file, inside(str(path)):
        return decode(file.read(_max_bytes(limit) + 1), limit, utf8_only=utf8_only, is_csv=is_csv)


def read_bytes(path: Path, name: str) -> bytes:
    """A document or a workbook, as it is stored. An error calls it `name`."""
    try:
        with inside(name), path.open("rb") as file:
            limits.check_bytes(path.stat().st_size)
            return file.read(limits.MAX_BYTES + 1)  # A pipe has no size to check beforehand.
    except OSError as error:
        raise TransientReadError(f"{name}: {error.strerror}") from None


def _max_bytes(limit: int | None) -> int:
    # No character takes over four bytes, and neither does a CRLF or a byte order mark.
    return MAX_FILE_BYTES if limit is None else 4 * (limit + 1)


def decode(data: bytes, limit: int | None, *, utf8_only: bool = False, is_csv: bool = False) -> str:
    """`read_text` for a file's bytes. An error does not name the file."""
    stated = f"{MAX_FILE_BYTES // 10**6} MB, unzipped" if limit is None else f"{limit:,} characters"
    too_long = InputError(f"longer than the limit of {stated}")
    _refuse_other_formats(data)
    if len(data) > _max_bytes(limit):
        raise too_long
    text = data.decode("utf-8-sig" if utf8_only else _detect_encoding(data, is_csv))
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if limit is not None and len(text) > limit:
        raise too_long
    if not _NOT_SPACE.search(text):
        raise InputError("the file is empty")
    return text


def read_lines(path: Path) -> Iterator[str]:
    """For a file too large for memory. The encoding is detected from its first megabyte."""
    with _open(path) as file, inside(str(path)):
        buffered = io.BufferedReader(file, 2**20)
        head = buffered.peek()
        _refuse_other_formats(head)
        # To the end of a line, in whole UTF-16 units, so as not to cut a character.
        head = head[: (head.rfind(b"\n") + 1) // 2 * 2]
        with io.TextIOWrapper(buffered, _detect_encoding(head)) as text:
            while line := text.readline(MAX_LINE_CHARACTERS + 1):
                if len(line) > MAX_LINE_CHARACTERS:
                    raise InputError(
                        f"a line is past the limit of {MAX_LINE_CHARACTERS:,} characters"
                    )
                yield line


@contextlib.contextmanager
def _open(path: Path) -> Iterator[Any]:
    """Opens it in binary mode, decompressed if its name ends in .gz."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rb") as file:
            yield file
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def _refuse_other_formats(data: bytes) -> None:
    for signature, cause in _BINARY_SIGNATURES.items():
        if re.match(signature, data):
            raise InputError(cause)


def _detect_encoding(data: bytes, is_csv: bool = False) -> str:
    # Nearly all files are UTF-8, and need no guess. UTF-16 can pass for it, but has NULs in it.
    with contextlib.suppress(UnicodeDecodeError):
        if "\0" not in data.decode("utf-8"):
            return "utf-8-sig"
    with contextlib.suppress(UnicodeDecodeError):  # chardet misses kana with few kanji among them.
        if _SHIFT_JIS_KANA.search(data) and "\0" not in data.decode("cp932"):
            return "cp932"
    import chardet

    margins = _ENCODINGS | (_SPREADSHEET_ENCODINGS if is_csv else {})
    if words := _non_latin_words(data):  # Among a table's digits they would count for too little.
        margins = dict.fromkeys(["cp1252", *_NON_LATIN_ENCODINGS], 0.0)
    guesses = chardet.detect_all(
        words or data, ignore_threshold=True, include_encodings=margins, compat_names=False
    )
    best = max(guesses, key=lambda g: g["confidence"] - margins.get(g["encoding"] or "", 0))
    with contextlib.suppress(UnicodeDecodeError):
        if (found := best["encoding"]) and "\0" not in data.decode(found):
            return found
    raise InputError("binary, or text in an encoding that is not known; save it as UTF-8 text")


def _non_latin_words(data: bytes) -> bytes:
    """The words that are not ASCII, if most of their bytes are not. Accents are far sparser."""
    head = data[: 2**20]
    runs = re.findall(rb"[\x40-\xff]+", head[: head.rfind(b"\n") + 1] or head)
    words = [run for run in runs if not run.isascii()]
    long_words = b"".join(word for word in words if len(set(word)) > 3)
    is_dense = sum(byte > 127 for byte in long_words) > 0.6 * len(long_words)
    is_utf16 = b"\0" in head or head.startswith((b"\xff\xfe", b"\xfe\xff"))
    return b"".join(words) if is_dense and not is_utf16 else b""


def read_json_values(path: Path, *, utf8_only: bool = False) -> list[tuple[int, Any]]:
    """Each top-level value with its line number: one for JSON, many for JSON Lines."""
    text, decoder = read_text(path, utf8_only=utf8_only), json.JSONDecoder()
    values = []
    line, start, end = 1, 0, 0
    while found := _NOT_SPACE.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            cut = error.msg.startswith("Unterminated") or error.pos >= len(text.rstrip())
            cause = "the JSON is cut off" if cut else f"not valid JSON ({error.msg})"
            raise InputError(f"{path}, line {error.lineno}: {cause}") from None
        except RecursionError:
            raise InputError(f"{path}, line {line}: the JSON is nested too deeply") from None
        except ValueError:
            raise InputError(f"{path}, line {line}: a number is too long") from None
        values.append((line, value))
    return values


def read_json_object(path: Path, *, utf8_only: bool = False) -> dict[str, Any]:
    (_, value), *rest = read_json_values(path, utf8_only=utf8_only)
    if rest or not isinstance(value, dict):
        raise InputError(f"{path}: expected one JSON object")
    return value


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
