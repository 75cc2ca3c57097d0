"""Each link, repository path and module that the docs name exists."""

import re
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from tests.miniature import ROOT

CHANGELOG = ROOT / "CHANGELOG.md"
PAGES = [
    ROOT / "README.md",
    ROOT / "cat_bert/bundled/MODEL_CARD.md",
    *sorted(ROOT.glob("docs/**/*.md")),
]
# Other paths, such as data/mine/train.csv, are the user's.
PATH = re.compile(
    r"(?<![\w./-])(?:(?:cat_bert|data_prep|benchmarks|tests|docs|\.ci|core|reader|research|apps)/"
    r"[\w./-]*|[\w/]+\.py\b|requirements[\w-]*\.txt|pyproject\.toml)"
)
MODULE = re.compile(
    r"(?<=python -m )[\w.]+|(?<![\w./-])(?:cat_bert|data_prep|benchmarks)\.(?!json)[\w.]+"
)


def tokens_of(page):
    for block in MarkdownIt().enable("table").parse(page.read_text("utf-8")):
        yield block
        yield from block.children or ()


def anchors_of(page):
    """As GitHub makes them from the headings."""
    tokens = list(tokens_of(page))
    headings = [tokens[at + 1].content for at, t in enumerate(tokens) if t.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    for token in tokens_of(page):
        link = token.attrGet("href") or token.attrGet("src")
        if link and "://" not in link:
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                yield link


def missing_paths(page):
    """A path may be given from the repository's root or from the package's."""
    for token in tokens_of(page):
        if token.type in ("code_inline", "fence"):
            for path in PATH.findall(token.content):
                if not any((base / path).exists() for base in (ROOT, ROOT / "cat_bert")):
                    yield path
            for module in MODULE.findall(token.content):
                path = ROOT / Path(*module.split("."))
                if not (path.with_suffix(".py").exists() or (path / "__init__.py").exists()):
                    yield module


@pytest.mark.parametrize("page", [*PAGES, CHANGELOG], ids=lambda page: str(page.relative_to(ROOT)))
def test_each_link_leads_somewhere(page):
    assert list(broken_links(page)) == []


# The changelog's earlier sections name files as they were then.
@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_each_path_and_module_exists(page):
    assert list(missing_paths(page)) == []


def test_wrong_references_are_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# The `first` step\n\n"
        "[Right](page.md#the-first-step), [wrong](#second), [gone](gone.md), ![gone](gone.png).\n\n"
        "| Files |\n|---|\n| `cat_bert/config.py`, `answering/candidates.py`, `docs/gone/` |\n\n"
        "```sh\npython -m data_prep.download\npython -m benchmarks.gone --data_dir=data/mine\n```\n"
    )
    assert list(broken_links(page)) == ["#second", "gone.md", "gone.png"]
    assert list(missing_paths(page)) == ["answering/candidates.py", "docs/gone/", "benchmarks.gone"]
