"""An email's sender, recipients, date and body. Its attachments are named, not read."""

import email
import email.policy
import html
import itertools
import re
from collections.abc import Iterator
from email.headerregistry import HeaderRegistry, UnstructuredHeader
from email.message import Message

from w3lib.encoding import html_to_unicode

from cat_bert.core import limits
from cat_bert.errors import InputError
from cat_bert.reader.documents.drafts import Content, Draft, Job, SectionEnd, Text
from cat_bert.reader.documents.parsers import mail_quotes
from cat_bert.reader.documents.parsers.html.reading import read_page

# The headers that every recipient sees. Bcc is not among them.
_HEADERS = ("From", "To", "Cc", "Date")
_LINE = re.compile(r"(?m)^((?:>(?![\d=]) ?)*)(.*)")  # Its quote prefix, and its text.
_UTF8 = "text/html; charset=utf-8"
_HIDE_QUOTES = "<style>blockquote, .yahoo_quoted {display: none !important}</style>"
_CORRECTED = "quoted sentences that a later message seems to correct are left out, as […]"


def read(job: Job) -> Content:
    headers = HeaderRegistry()
    for name in ("from", "to", "cc"):  # Python's parser of addresses raises on a malformed one.
        headers.map_to_type(name, UnstructuredHeader)  # type: ignore[arg-type]
    policy = email.policy.default.clone(header_factory=headers)
    message = email.message_from_bytes(job.data, policy=policy)
    attachments: list[str] = []
    warnings: set[str] = set()
    drafts = list(_message(message, job.limit, attachments, warnings))
    if attachments:
        warnings.add(f"attachments not read: {', '.join(attachments[:20])}")
    return Content(drafts, str(message["Subject"] or ""), warnings=sorted(warnings))


def read_mhtml(job: Job) -> Content:
    """A web page that was saved in one file, in an email's format, with its style sheets."""
    parts = list(email.message_from_bytes(job.data).walk())
    if not (page := next((p for p in parts if p.get_content_type() == "text/html"), None)):
        raise InputError("an MHTML file with no page in it")
    sheets = {p["Content-Location"]: _text(p) for p in parts if p.get_content_type() == "text/css"}
    return read_page(_text(page).encode(), job.limit, _UTF8, lambda href: sheets.get(href, ""))


def _message(
    message: Message, limit: int, attachments: list[str], warnings: set[str]
) -> Iterator[Draft]:
    subject = " ".join(str(message["Subject"] or "").split())
    yield Text(subject, "heading", 1)
    headers = [Text(f"{name}: {message[name]}") for name in _HEADERS if message[name]]
    parts = list(_shown_parts(message, attachments))
    markup = "<hr>".join(_as_html(part) for part in parts if not part.is_multipart())
    drafts = list(read_page(markup.encode(), limit, _UTF8).drafts)
    unquoted = read_page((markup + _HIDE_QUOTES).encode(), limit, _UTF8).drafts
    ages = mail_quotes.message_ages(drafts, unquoted, is_reply=subject.lower().startswith("re:"))
    if mail_quotes.remove_corrected(drafts, ages):
        warnings.add(_CORRECTED)
    else:  # A correction such as "it has moved" has to follow the subject, which says what "it" is.
        yield from headers
        headers = []
    for is_quoted, run in itertools.groupby(zip(drafts, ages, strict=True), lambda x: x[1] > 0):
        if is_quoted:
            yield from (*headers, Text("Quoted message", "heading", 2))
            headers = []
        yield from (draft for draft, _ in run)
        yield from [SectionEnd(2)] * is_quoted
    for attached in (part.get_payload(0) for part in parts if part.is_multipart()):
        assert isinstance(attached, Message)
        yield from _message(attached, limit, attachments, warnings)


def _shown_parts(part: Message, attachments: list[str]) -> Iterator[Message]:
    """The parts of the body, and the messages that are attached."""
    kind, payload = part.get_content_type(), part.get_payload()
    is_attached = part.get_content_disposition() == "attachment"
    if kind == "message/rfc822" or (kind in ("text/plain", "text/html") and not is_attached):
        yield part
    elif isinstance(payload, list):
        inner = [each for each in payload if isinstance(each, Message)]
        if kind == "multipart/alternative":  # They go from plainest to richest.
            shown = ("text/plain", "text/html", "multipart/")
            inner = [each for each in inner if each.get_content_type().startswith(shown)][-1:]
        for each in inner:
            yield from _shown_parts(each, attachments)
    elif "signature" not in kind:
        is_inline_image = part["Content-ID"] and kind.startswith("image/") and not is_attached
        attachments += [] if is_inline_image else [(part.get_filename() or kind)[:100]]


def _text(part: Message) -> str:
    data = part.get_payload(decode=True)
    assert isinstance(data, bytes)
    limits.check_markup(len(data), data.count(b"\n"))
    return html_to_unicode(part.get("Content-Type"), data)[1]


def _as_html(part: Message) -> str:
    """In plain text, lines that begin with > go in a <blockquote>, without their marks."""
    if part.get_content_type() == "text/html":
        return _text(part)
    # A rule such as -----Original Message----- begins a paragraph.
    text = re.sub(r"(?m)^(?=_{20}|-{3,}+ ?[A-Z])", "\n", _text(part).replace("\r\n", "\n"))
    is_flowed, markup = str(part.get_param("format")).lower() == "flowed", []
    for depth, lines in itertools.groupby(_LINE.findall(text), lambda line: line[0].count(">")):
        run = "\n".join(words for _, words in lines)
        if is_flowed:  # A line that ends in a space runs on.
            run = re.sub(r"(?m)(?<!^--) \n(?=.)", " " * (part.get_param("delsp") != "yes"), run)
        paragraphs = re.sub(r"\n\s*\n", "<p>", html.escape(run)).replace("\n", "<br>")
        markup.append(f"<blockquote>{paragraphs}</blockquote>" if depth else f"<p>{paragraphs}")
    return "".join(markup)
