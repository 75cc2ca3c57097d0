import hashlib
import http.server
import os
import threading

import pytest

from cat_bert.research.datasets import official

BODY = b'{"data": []}' * 1000


class Site(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        self.send_response(404 if self.path == "/gone" else 200)
        self.send_header("Content-Length", str(len(BODY)))
        self.end_headers()
        self.wfile.write({"/cut": BODY[:500], "/altered": BODY.upper()}.get(self.path, BODY))

    def log_message(self, *arguments):
        pass


@pytest.fixture
def publish(monkeypatch):
    server = http.server.HTTPServer(("127.0.0.1", 0), Site)
    server.requests = []
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

    def at(path):
        url = f"http://127.0.0.1:{server.server_port}{path}"
        file = official.OfficialFile("quac/train.json", url, hashlib.sha256(BODY).hexdigest())
        monkeypatch.setattr(official, "OFFICIAL_FILES", [file])
        return server.requests

    yield at
    server.shutdown()
    server.server_close()


def test_a_file_is_fetched_once_with_progress(cli, publish, tmp_path):
    requests = publish("/good")
    assert "100%" in cli("download", f"--data_dir={tmp_path}").err
    assert (tmp_path / "quac/train.json").read_bytes() == BODY
    assert "already there" in cli("download", f"--data_dir={tmp_path}").err
    assert requests == ["/good"]


def test_a_download_follows_the_umask(cli, publish, tmp_path):
    publish("/good")
    before = os.umask(0o027)
    try:
        cli("download", f"--data_dir={tmp_path}")
    finally:
        os.umask(before)
    assert (tmp_path / "quac/train.json").stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    ("path", "cause"), [("/cut", "cannot download"), ("/altered", "SHA-256"), ("/gone", "404")]
)
def test_a_failed_download_leaves_no_file(cli, publish, tmp_path, path, cause):
    publish(path)
    cli("download", f"--data_dir={tmp_path}").assert_refused(path, cause)
    assert not [found for found in tmp_path.rglob("*") if found.is_file()]


def test_someones_own_file_is_not_replaced(cli, publish, data_dir):
    requests, before = publish("/good"), (data_dir / "quac/train.json").read_bytes()
    cli("download", f"--data_dir={data_dir}").assert_refused("train.json", "not the official file")
    assert (requests, (data_dir / "quac/train.json").read_bytes()) == ([], before)
