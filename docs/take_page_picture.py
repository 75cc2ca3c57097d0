"""Takes the README's picture of the page.

python -m benchmarks.page_picture --manual=/usr/share/debian-reference/debian-reference.en.pdf
"""

import argparse
from pathlib import Path

from benchmarks.browsing import ask, opened_page

QUESTIONS = ["What does UPG stand for?", "When is one created?", "Which umask does it make safe?"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--manual", required=True, help="The PDF in Debian's debian-reference-en.")
    parser.add_argument("--question", action="append", help="In place of the usual ones.")
    parser.add_argument("--output_file", type=Path, default=Path("docs/page.png"))
    args = parser.parse_args()
    with opened_page([f"--documents={args.manual}"], 1400, 820) as page:
        for question in args.question or QUESTIONS:
            ask(page, question)
        page.screenshot(path=args.output_file)


if __name__ == "__main__":
    main()
