"""Starts `cat-bert serve`, and opens its page in Chromium."""

import contextlib
import shutil
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence

from playwright.sync_api import Page, expect, sync_playwright

_PATIENCE = 600_000  # Milliseconds.


@contextlib.contextmanager
def opened_page(flags: Sequence[str], width: int = 1280, height: int = 720) -> Iterator[Page]:
    """Once its documents are indexed."""
    command = [sys.executable, "-m", "cat_bert", "serve", "--port=0", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert (log := server.stderr)
            url = next(line for line in log if line.startswith("Serving on")).split()[-1]
            threading.Thread(target=log.read, daemon=True).start()
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
                page = browser.new_page(viewport={"width": width, "height": height})
                page.set_default_timeout(_PATIENCE)
                expect.set_options(timeout=_PATIENCE)
                page.goto(url)
                page.wait_for_selector("body[data-started]")
                expect(page.locator("#indexing")).to_be_hidden()
                yield page
        finally:
            server.terminate()


def ask(page: Page, question: str) -> None:
    count = page.locator(".turn").count()
    page.fill("#question", question)
    page.keyboard.press("Enter")
    expect(page.locator(".turn")).to_have_count(count + 1)
    wait_for_the_viewer(page)


def wait_for_the_viewer(page: Page) -> None:
    page.wait_for_selector("#shown:not([aria-busy])")
