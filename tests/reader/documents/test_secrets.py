"""Stores of passwords and keys are left out of a folder. Every credential here is made up."""

import pytest

from cat_bert import Documents
from cat_bert.reader.documents.secrets import holds_secrets
from tests.reader.documents import samples

BODY = "b3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQAAAAAAAAABAAAAMwAAAAtzc2gtZW\n" * 5
KEY = f"-----BEGIN OPENSSH PRIVATE KEY-----\n{BODY}-----END OPENSSH PRIVATE KEY-----\n"
PROSE = "The office is on the third floor, and the lift is beside the front desk. " * 12
STORES = {
    "wifi-passwords.txt": "Office: sunflower\nGuests: daisy",
    "passwords (1).csv": "site,word\nbank,sunflower",
    "MyPasswords2031.md": "The one for the bank is sunflower.",
    "Passwo\u0308rter.txt": "Bank: Sonnenblume",
    "secrets.md": "# Secrets\n\n- Database: sunflower\n- Mail: daisy",
    "logins.txt": "You must not share these.\nBank Xk3$ww91q",
    "github-recovery-codes.txt": "ab12c-3de45\nfg67h-8ij90",
    "export.csv": "type,name,login_username,login_password\nlogin,Bank,jo,red hen",
    "accounts.csv": "Title,URL,Username,Password\nBank,a.org,jo,sunflower\nMail,b.org,jo,daisy",
    "ann.csv": "Access key ID,Secret access key\nABCD1234,wJal/K7MDENG",
    "table.md": "| System | Password |\n|-|-|\n| Router | sunflower |",
    "notes.txt": "Bank\nuser: jo\npassword: sunflower\n\nMail\nuser: jo\npw = daisy",
    "cards.txt": "Visa PIN: 4821\nDoor pin: 9910",
    "sheet.csv": "Network,Office\nPassword,sunflower",
    "router.txt": "The wifi password is Sunflower42.",
    "setup.txt": "export DB_PASSWORD=sunflower\nexport API_KEY=daisy123",
    "dump.txt": "jo@example.org:sunflower\nal@example.org:daisy",
    "stuff.txt": "Films\njo@example.org\nSunflower42!\n\nShop - jo@example.org / Daisy#2020",
    "wallet.txt": "Seed phrase:\n" + "red hen sun daisy " * 3,
    "handover.md": f"{PROSE * 30}\n\n| User | Password |\n|-|-|\n| jo | sunflower42 |",
    "bank.txt": "user: jo\npassword: charlie99",
    "shop.txt": "password: sunflower https://example.org",
    "server.txt": f"Key for the build server, made in May:\n{KEY}",
    "server.md": f"# Build server\n\n```\n{KEY}```",
    "putty.txt": f"PuTTY-User-Key-File-3: ssh-ed25519\nEncryption: none\nPrivate-Lines: 1\n{BODY}",
}
DOCUMENTS = {
    "password-policy.md": "Passwords are changed every 90 days. Tr0ub4dor&3 is a weak one.",
    "passwords.md": "A password must have at least 14 characters.",
    "reset-passwords.txt": "Ask the help desk.",
    "secrets.txt": PROSE,
    "trade-secrets.md": "They stay with the company.",
    "secret-santa.txt": "Gifts cost ten euros.",
    "rules.csv": "User,Password\nStaff,at least 12 characters\nGuests,required\nAdmins,yes",
    "form.txt": "Name: required\nPassword: required\nToken: <your token>",
    "manual.md": f"{PROSE}\n\nA key looks like this:\n\n```\n{KEY}```",
    "router.md": f"{PROSE}\n\n| User | Password |\n|-|-|\n| admin | admin |",
    "fares.csv": "Ticket,Day pass\nAdult,4.50\nChild,2.00",
    "board.csv": "Pin,Use\nGPIO17,Light\nGPIO18,Sound",
    "prices.txt": "Day pass: 4.50\nWeek pass: 20.00",
    "staff.txt": "jo@example.org, EMP004211\nal@example.org, EMP004212",
    "cli.md": "Set it:\n\n    aws_access_key_id=AKIAIOSFODNN7EXAMPLE",
    "ssh.txt": "It begins:\n" + KEY.replace(BODY, "b3BlbnNzaC1rZXktdjEAAAAA...\n"),
    "dots.txt": "...",
}


@pytest.mark.parametrize("name", [*STORES, *DOCUMENTS])
def test_a_store_is_told_from_a_document_about_passwords(name):
    assert holds_secrets(samples.read(name, (STORES | DOCUMENTS)[name])) == (name in STORES)


@pytest.mark.parametrize("include", [(), ("*.txt", "*.md", "*.csv")])
def test_no_glob_link_or_saved_index_lets_one_in(tmp_path, own_index, include):
    folder = samples.write(tmp_path / "in", STORES | DOCUMENTS)
    (folder / "a.txt").symlink_to("wifi-passwords.txt")
    outright = [folder / "notes.txt", folder / "secrets.md"]
    assert len(Documents.load(outright, search="keywords").names) == 2
    documents = Documents.load(folder, include=include, search="keywords")
    assert set(documents.names) == {str(folder / name) for name in DOCUMENTS}
    assert documents.skipped == (
        f"{len(STORES)} files that may hold passwords or keys (the check can miss others)",
    )
    assert not any(b"sunflower" in path.read_bytes() for path in own_index.iterdir())
