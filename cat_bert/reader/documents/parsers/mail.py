"""An email's sender, recipients, date and body. Its attachments are named, not read."""

import email
import email.policy
import html
import re
from collections.abc import Iterator
from email.message import Message

from w3lib.encoding import html_to_unicode

from cat_bert.core import limits
from cat_bert.reader.documents.drafts import Content, Draft, Job, Text
from cat_bert.reader.documents.parsers.html.reading import read_markup, read_page

# Those that a mail program shows everyone. Bcc is not among them.
_HEADERS = ("From", "To", "Cc", "Date")


def read(job: Job) -> Content:
    message = email.message_from_bytes(job.data, policy=email.policy.default)
    attachments: list[str] = []
    drafts = list(_message(message, job.limit, attachments))
    warnings = [f"attachments not read: {', '.join(attachments[:20])}"] if attachments else []
    return Content(drafts, str(message["Subject"] or ""), warnings=warnings)


def _message(message: Message, limit: int, attachments: list[str]) -> Iterator[Draft]:
    yield Text(" ".join(str(message["Subject"] or "").split()), "heading", 1)
    yield from (Text(f"{name}: {message[name]}") for name in _HEADERS if message[name])
    yield from _part(message, limit, attachments)


def _part(part: Message, limit: int, attachments: list[str]) -> Iterator[Draft]:
    kind, payload = part.get_content_type(), part.get_payload()
    if isinstance(payload, list):
        inner = [each for each in payload if isinstance(each, Message)]
        if kind == "multipart/alternative":  # The last that can be shown is the richest.
            shown = ("text/plain", "text/html", "multipart/")
            inner = [each for each in inner if each.get_content_type().startswith(shown)][-1:]
        for each in inner:
            yield from (_message if kind == "message/rfc822" else _part)(each, limit, attachments)
    elif kind in ("text/plain", "text/html") and part.get_content_disposition() != "attachment":
        data, declared = part.get_payload(decode=True), part.get("Content-Type")
        assert isinstance(data, bytes)
        if kind == "text/html":
            yield from read_page(data, limit, declared).drafts
        else:
            limits.check_markup(len(data), data.count(b"\n"))
            yield from read_markup(_as_html(html_to_unicode(declared, data)[1], part), limit).drafts
    elif not (part["Content-ID"] and kind.startswith("image/")) and "signature" not in kind:
        attachments.append((part.get_filename() or kind)[:100])


def _as_html(text: str, part: Message) -> str:
    text = text.replace("\r\n", "\n")
    if str(part.get_param("format")).lower() == "flowed":  # A line that ends in a space runs on.
        text = re.sub(r"(?<!^--) \n(?=.)", "" if part.get_param("delsp") == "yes" else " ", text)
    paragraphs = re.split(r"\n\s*\n", html.escape(text))
    return "".join("<p>" + paragraph.replace("\n", "<br>") for paragraph in paragraphs)
