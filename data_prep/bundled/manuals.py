"""The manuals that the training questions ask about, from Debian 12's documentation packages."""

import re
import shutil
from pathlib import Path

# For each manual: its folder under usr/share, and the globs of its pages there.
MANUALS = {
    "gnome": ("help/C/gnome-help", "*.page"),
    "libreoffice": ("libreoffice/help/en-US/text", "s[hcwi]*/guide/*.html"),
    "python": ("doc/python3.11/html", "tutorial/*.html howto/*.html faq/*.html using/*.html"),
    "django": ("doc/python-django-doc/html", "topics/**/*.html howto/*.html ref/settings.html"),
    "sqlite": ("doc/sqlite3", "lang_*.html pragma.html limits.html faq.html cli.html wal.html"),
    "apache": ("doc/apache2-doc/manual/en", "*.html howto/*.html vhosts/*.html mod/core.html"),
    "handbook": ("doc/debian-handbook/html/en-US", "*.html"),
    "installer": ("doc/installation-guide-amd64/en", "*.html"),
    "dask": ("doc/python-dask-doc/html", "*.html how-to/*.html"),
    "celery": ("doc/python-celery-doc/html", "faq.html getting-started/**/*.html userguide/*.html"),
    "pytest": ("doc/python-pytest-doc/html", "how-to/*.html ex*/*.html reference/*.html"),
    "borg": ("doc/borgbackup/html", "faq.html quickstart.html inst*.html usage/*.html dep*/*.html"),
    "postfix": ("doc/postfix/html", "*_README.html *.1.html *.5.html"),
    "wireshark": ("doc/wireshark/wsug_html_chunked", "*.html"),
    "evolution": ("help/C/evolution", "*.page"),
    "gnucash": ("doc/gnucash-docs/gnucash-guide-en", "*.html"),
    "freedombox": ("freedombox/manual/en", "[A-QS-Z]*.html R[!e]*.html"),
}
# GNOME's help is in Mallard, which has HTML's structure under other names.
_MALLARD = {"page": "body", "steps": "ol", "list": "ul", "terms": "ul", "item": "li"}
_MALLARD |= {"title": "h2", "screen": "pre", "note": "div", "keyseq": "span", "guiseq": "span"}


def gather(manual: str, root: Path, folder: Path) -> Path:
    """Copies a manual's pages from the packages unpacked at `root` into a folder of its own."""
    place, globs = MANUALS[manual]
    source, target = root / "usr/share" / place, folder / manual
    for page in sorted(page for glob in globs.split() for page in source.glob(glob)):
        copy = (target / page.relative_to(source)).with_suffix(".html")
        copy.parent.mkdir(parents=True, exist_ok=True)
        if page.suffix == ".page":
            copy.write_text(_as_html(page.read_text("utf-8")), "utf-8")
        else:
            shutil.copyfile(page, copy)
    return target


def _as_html(mallard: str) -> str:
    text = re.sub(r"(?s)<(info|comment)\b.*?</\1>|<\?xml.*?\?>", "", mallard)
    text = re.sub(r"</key>\s*<key", "</key>+<key", re.sub(r"</gui>\s*<gui", "</gui> > <gui", text))
    text = re.sub(r"(?s)<title>(.*?)</title>", r"<h1>\1</h1>", text, count=1)
    text = re.sub(r"(</?)([\w:]+)", lambda tag: tag[1] + _MALLARD.get(tag[2], tag[2]), text)
    return f'<!doctype html><meta charset="utf-8">{text}'
