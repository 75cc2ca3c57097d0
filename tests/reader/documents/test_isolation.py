"""A parser that hangs, crashes or swells costs one file, and holds up no other."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from cat_bert import Documents
from cat_bert.apps.server import uploads
from cat_bert.reader.documents import isolation
from tests.miniature import ROOT
from tests.reader.documents import samples

# In place of the YAML library, which the Markdown reader gives front matter to.
FAULTY_LIBRARY = """import os, pathlib, time
BaseLoader, YAMLError = None, KeyError
def load(text, loader):
    (pathlib.Path(__file__).parent / "started").write_text(str(os.getpid()))
    print("noise")
    time.sleep(600 * ("hang" in text))
    bytearray(3 * 10**9) if "swell" in text else os.abort()
"""


def markdown(fault):
    return f"---\n{fault}\n---\nText."


@pytest.fixture
def started(tmp_path, monkeypatch):
    """Puts the faulty library on the workers' path. Gives a function that waits for its process."""
    library = samples.write(tmp_path / "library", {"yaml.py": FAULTY_LIBRARY})
    monkeypatch.syspath_prepend(library)

    def wait():
        wait_until(lambda: (library / "started").exists() and (library / "started").read_text())
        return int((library / "started").read_text())

    return wait


def wait_until(condition):
    for _ in range(1200):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("it never happened")


def has_ended(process):
    try:
        os.kill(process, 0)
    except ProcessLookupError:
        return True
    return False


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("hang", "within the limit of 5 seconds"), ("crash", "crashed"), ("swell", "2 GB of memory")],
)
def test_a_faulty_library_costs_one_file(started, tmp_path, monkeypatch, fault, cause):
    monkeypatch.setattr(isolation, "MAX_SECONDS", 5 if fault == "hang" else 60)
    files = {"a.md": markdown(fault)} | {f"{name}.csv": "a,b" for name in "bcd"}
    documents = Documents.load(samples.write(tmp_path / "in", files))
    assert len(documents.names) == 3 and cause in documents.skipped[0]
    assert has_ended(started())


def test_a_slow_upload_holds_up_no_other_and_ends_when_its_client_goes(started, serve, reader):
    url = serve(reader) + "/v1/text?name=a.md"
    with ThreadPoolExecutor() as threads:
        slow = threads.submit(httpx.post, url, content=markdown("hang"), timeout=4)
        process = started()
        assert httpx.post(url, content="*Text.*", timeout=60).json()["text"] == "Text."
        assert isinstance(slow.exception(), httpx.ReadTimeout)
    wait_until(lambda: has_ended(process))


def test_an_upload_has_a_deadline(started, serve, reader, monkeypatch):
    monkeypatch.setattr(uploads, "MAX_SECONDS", 1)
    reply = httpx.post(serve(reader) + "/v1/text?name=a.md", content=markdown("hang"), timeout=60)
    assert reply.status_code == 422 and "a.md: not read within" in reply.json()["detail"]


def test_python_files_beside_the_documents_are_not_run_and_a_script_needs_no_main_guard(tmp_path):
    script = "import cat_bert; print(cat_bert.Documents.load('.').text('a.csv'))"
    samples.write(tmp_path, {"in/a.csv": "a,b", "in/csv.py": "raise SystemExit", "run.py": script})
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    command = [sys.executable, tmp_path / "run.py"]
    assert subprocess.check_output(command, cwd=tmp_path / "in", env=environment) == b"a | b\n"
