"""Replies, forwarded messages, and web pages that were saved in an email's format."""

from email.message import EmailMessage

import pytest

from tests.reader.documents.samples import read, source_of

OLD = "We meet in the Birch Room, and you bring the figures."
WROTE = "On Mon, 3 Mar 2031 at 09:00, Ben <ben@example.org> wrote:"
WROTE_HTML = WROTE.replace("<", "&lt;")
HEADERS = "From: Ben\nSent: Monday, 3 March 2031\nSubject: Budget"
HEADERS_HTML = "<b>From:</b> Ben<br><b>Sent:</b> Monday, 3 March 2031<br><b>Subject:</b> Budget"
REPLIES = {
    "Gmail, plain": ("plain", f"NEW\n\n{WROTE.replace(' wrote', chr(10) + 'wrote')}\n\n> {OLD}"),
    "Apple Mail, plain": ("plain", f"NEW\n\n> {WROTE}\n> \n> {OLD}"),
    "Outlook, plain": ("plain", f"NEW\n-----Original Message-----\n{HEADERS}\n\n{OLD}"),
    "Outlook on the web, plain": ("plain", f"NEW\n{'_' * 32}\n{HEADERS}\n\n{OLD}"),
    "below the quotation": ("plain", f"{WROTE}\n> {OLD}\nNEW"),
    "in an older reply": ("plain", f"Thanks.\n\n{WROTE}\n> NEW\n>\n> {WROTE}\n>> {OLD}"),
    "Gmail": (
        "html",
        f"<div>NEW</div><div class=gmail_quote><div>{WROTE_HTML}</div><blockquote>{OLD}",
    ),
    "Apple Mail": ("html", f"NEW<blockquote type=cite><div>{WROTE_HTML}</div><div>{OLD}"),
    "Outlook": ("html", f"<p>NEW<hr><div id=divRplyFwdMsg>{HEADERS_HTML}</div><p>{OLD}"),
    "Yahoo": ("html", f"<div>NEW</div><div class=yahoo_quoted><div>{WROTE_HTML}</div><div>{OLD}"),
}


def email(body, subtype="plain", subject="Re: Budget"):
    message = EmailMessage()
    message["Subject"], message["From"] = subject, "ada@example.org"
    message.set_content(body, subtype)
    return message


@pytest.mark.parametrize(
    ("reply", "kept"),
    [
        ("Correction: the rent is 940.", "[…] The deposit is 1,800. Ask Okafor."),
        ("We will now book 3 rooms.", "The rent is 920. The deposit is 1,800. Ask Okafor."),
        ("I moved it to the Finance folder.", "The rent is 920. The deposit is 1,800. Ask Okafor."),
    ],
)
def test_only_the_clause_that_a_reply_is_about_is_left_out(reply, kept):
    body = f"{reply}\n\n{WROTE}\n> The rent is 920. The deposit is 1,800. Ask Okafor."
    assert read("a.eml", email(body).as_bytes()).text.endswith(kept)


@pytest.mark.parametrize("program", REPLIES)
def test_what_a_reply_corrects_is_left_out_with_a_warning_and_the_rest_stays(program):
    subtype, body = REPLIES[program]
    new = "Correction: it has moved to the Cedar Room."
    document = read("a.eml", bytes(email(body.replace("NEW", new), subtype)))
    assert new in document.text and "[…] and you bring the figures." in document.text
    assert "Birch" not in document.text and "From: ada" in document.text
    assert "left out" in document.warnings[0]


@pytest.mark.parametrize("program", REPLIES)
@pytest.mark.parametrize("new", ["Thanks, I will ask Omar.", "Correction: it is at 9:30."])
def test_a_quoted_fact_that_is_not_corrected_stays_and_is_marked_as_quoted(program, new):
    subtype, body = REPLIES[program]
    document = read("a.eml", bytes(email(body.replace("NEW", new), subtype)))
    assert source_of(document, OLD).section == "Re: Budget > Quoted message"
    assert not document.warnings


def test_a_correction_follows_the_subject_and_is_in_no_quoted_section():
    above = read("a.eml", bytes(email(f"Actually it is 480.\n\n{WROTE}\n> The fee is 420.")))
    assert above.text.startswith("Re: Budget\n\nActually it is 480.\n\nFrom: ada")
    below = read("a.eml", bytes(email(f"{WROTE}\n> The fee is 420.\n\nActually it is 480.")))
    assert source_of(below, "480").section == "Re: Budget"


def test_a_forwarded_message_and_a_newsletters_quotation_are_read_whole():
    forward = f"See this.\n\n---------- Forwarded message ---------\n{HEADERS}\n\n{OLD}"
    assert OLD in read("a.eml", bytes(email(forward, subject="Fwd: Budget"))).text
    news = f"<p>We have moved to Leeds.<blockquote>{OLD}</blockquote>"
    assert OLD in read("a.eml", bytes(email(news, "html", "News"))).text
    outer = email("See this.", subject="Fwd: Budget")
    outer.add_attachment(email(OLD, subject="Budget"))
    assert source_of(read("a.eml", bytes(outer)), OLD).section == "Budget"


def test_quotation_marks_do_not_enter_a_flowed_sentence():
    message = "Content-Type: text/plain; format=flowed\n\n>> It \n>> is \n> now \n> 500.\n\n>5 kg"
    assert read("a.eml", message).text == "It is\n\nnow 500.\n\n>5 kg"


def test_a_malformed_address_is_given_as_it_is_written():
    message = 'To: "Smith, J" <j@>, a@[\nCc: =?utf-8?q?Jos=C3=A9?= <j@example.org>\n\nBody.'
    expected = 'To: "Smith, J" <j@>, a@[\n\nCc: José <j@example.org>\n\nBody.'
    assert read("a.eml", message).text == expected


def test_an_attached_picture_is_named_and_one_in_the_text_is_not():
    message = email("See the scan.")
    for name, disposition in (("scan.png", "attachment"), ("logo.png", "inline")):
        message.add_attachment(
            b"x", "image", "png", filename=name, cid=f"<{name}>", disposition=disposition
        )
    assert read("a.eml", bytes(message)).warnings == ("attachments not read: scan.png",)


MHTML = """From: <Saved by Blink>
MIME-Version: 1.0
Content-Type: multipart/related;
\ttype="text/html"; boundary="b"

--b
Content-Type: text/html
Content-Transfer-Encoding: quoted-printable

<meta charset=3Dwindows-1252><title>Fees</title><link rel=3Dstylesheet href=3D"cid:s">
<p>It is =A3=
9.<p class=3Dold>It was 8.
--b
Content-Type: text/css
Content-Location: cid:s

.old {display: none}
--b
Content-Type: text/html

<p>An advertisement's frame.
--b--
"""


@pytest.mark.parametrize("name", ["a.mhtml", "a.mht", "a.doc", "a.html"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_mhtml_is_read_as_its_page(name, ending):
    document = read(name, MHTML.replace("\n", ending))
    assert (document.title, document.text) == ("Fees", "It is £9.")
