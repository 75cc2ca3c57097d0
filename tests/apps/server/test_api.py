import json
import mimetypes
import signal
import socket
import subprocess
import sys
import urllib.error
import urllib.request

import httpx
import pytest

from cat_bert import Exchange, Query
from cat_bert.apps.server import guards
from cat_bert.apps.server.guards import MAX_BODY_BYTES
from tests.apps.server.conftest import as_json
from tests.miniature import PASSAGE, ROOT

REQUEST = {"passage": f"😀 {PASSAGE}", "question": "When?"}
JSON = {"Content-Type": "application/json"}


def start_upload(url):
    """Gives a connection on which the service is waiting for a body."""
    connection = socket.create_connection(("127.0.0.1", httpx.URL(url).port), timeout=60)
    connection.sendall(
        b"POST /v1/answer HTTP/1.1\r\nHost: localhost\r\n"
        b"Content-Length: 100\r\nExpect: 100-continue\r\n\r\n"
    )
    assert connection.recv(25) == b"HTTP/1.1 100 Continue\r\n\r\n"
    return connection


@pytest.mark.slow
def test_the_command_serves_the_readers_answers_on_loopback(export, reader):
    command = [sys.executable, "-m", "cat_bert", "serve", f"--model={export}", "--port=0"]
    command.append("--allowed_host=qa.example.org")
    with subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = server.stderr.readline().split()[-1]
            assert url.startswith("http://127.0.0.1:")
            history = [{"question": "Who?", "start": 2, "end": 13}, {"question": "Why?"}]
            reply = httpx.post(
                f"{url}v1/answer", json=REQUEST | {"history": history, "top_k": 3}, timeout=60
            )
            query = Query(**REQUEST, history=[Exchange(**turn) for turn in history])
            assert reply.json()["answers"] == as_json(reader.answer([query], top_k=3)[0])
            assert httpx.get(f"{url}health").json() == {"status": "ok", "uses_history": True}
            assert set(httpx.get(f"{url}openapi.json").json()["paths"]) >= {"/v1/answer", "/health"}
            for host, status in {"qa.example.org": 200, "other.example.org": 400}.items():
                assert httpx.get(url, headers={"Host": host}).status_code == status
            with start_upload(url) as stalled:
                server.terminate()
                assert stalled.recv(1000).startswith(b"HTTP/1.1 503")
            assert server.wait(60) == 128 + signal.SIGTERM
        finally:
            server.kill()
        assert "Traceback" not in server.stderr.read()


def test_a_port_in_use_is_named(cli, export):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        flag = f"--port={taken.getsockname()[1]}"
        cli("serve", f"--model={export}", flag).assert_refused(flag, "in use")


def test_a_bad_request_gets_a_4xx_that_names_the_field(serve, reader):
    url = f"{serve(reader)}/v1/answer"
    cases = [
        ({"question": None}, 422, "question"),
        ({"question": " "}, 422, "question"),
        ({"passage": ""}, 422, "passage"),
        ({"passage": "\ud83d"}, 422, "passage"),
        ({"top_k": 0}, 422, "top_k"),
        ({"top_k": "2"}, 422, "top_k"),
        ({"model": "other"}, 422, "model"),
        ({"history": [{"start": 0}]}, 422, "history.0.question"),
        ({"history": [{"question": "Who?", "start": 5, "end": 10**6}]}, 422, "history.0"),
        ({"passage": "x" * 1_000_001}, 413, "passage"),
    ]
    bodies = [(json.dumps(REQUEST | change), *expected) for change, *expected in cases]
    too_large = b" " * (MAX_BODY_BYTES + 1)
    bodies += [("{", 422, "body"), ("[]", 422, "body"), (too_large, 413, "body")]
    bodies.append((iter([too_large]), 413, "body"))  # Chunked, so with no stated length.
    for body, status, field in bodies:
        reply = httpx.post(url, content=body, headers=JSON, timeout=60)
        assert (reply.status_code, reply.json()["detail"].partition(":")[0]) == (status, field)
    assert httpx.post(url, content="[" * 100_000, headers=JSON).status_code in (400, 422)


def test_a_client_that_sends_all_before_it_reads_gets_the_refusal_and_no_reset(serve, reader):
    def status(url, **headers):
        request = urllib.request.Request(url, b" " * (MAX_BODY_BYTES + 1), JSON | headers)
        with pytest.raises(urllib.error.HTTPError) as refusal:
            urllib.request.urlopen(request, timeout=60)
        return refusal.value.code

    url = serve(reader, max_queue=1)
    assert status(f"{url}/v1/answer") == 413
    assert status(f"{url}/v1/answer", Host="example.org") == 400
    with start_upload(url):
        assert status(f"{url}/v1/answer") == 503


def test_scripts_have_their_type_whatever_the_system_calls_them(serve, reader, monkeypatch):
    mimetypes.init()
    monkeypatch.setitem(mimetypes.types_map, ".js", "text/plain")
    reply = httpx.get(f"{serve(reader)}/page/app.js")
    assert reply.headers["content-type"].startswith("text/javascript")


def test_an_upload_holds_a_place_in_the_queue(serve, reader):
    url = serve(reader, max_queue=1)

    def post():
        return httpx.post(f"{url}/v1/answer", json=REQUEST, timeout=60).status_code

    with start_upload(url) as upload:
        assert (post(), httpx.get(f"{url}/health").status_code) == (503, 200)
        upload.sendall(b" " * 100)
        assert upload.recv(1000).startswith(b"HTTP/1.1 422")
    assert post() == 200


def test_a_stalled_upload_is_dropped_and_frees_its_place(serve, reader, monkeypatch):
    url = serve(reader, max_queue=1)
    with monkeypatch.context() as patch:
        patch.setattr(guards, "MAX_BODY_SECONDS", 0.2)
        with start_upload(url) as upload, upload.makefile("rb") as reply:
            assert reply.read().startswith(b"HTTP/1.1 408")  # Reads until the service hangs up.
    assert httpx.post(f"{url}/v1/answer", json=REQUEST, timeout=60).status_code == 200


def test_only_local_names_are_answered(serve, reader):
    local = ["localhost", "LOCALHOST:8000", "localhost.:80", "127.0.0.1:1", "[::1]", "[::1]:80"]
    others = ["example.org", "localhost.example.org", "127.0.0.1.example.org:80", "0.0.0.0", ""]
    with httpx.Client(base_url=serve(reader)) as client:
        for host in local + others:
            for path in ("/", "/health", "/page/example.txt"):
                status = client.get(path, headers={"Host": host}).status_code
                assert status == (200 if host in local else 400), host
        reply = client.post("/v1/answer", json=REQUEST, headers={"Host": "example.org"})
    assert reply.json()["detail"].startswith("Host: example.org")


@pytest.mark.parametrize("name", ["https://example.org", "*", "a.org,b.org", ""])
def test_an_allowed_host_is_one_name(cli, name):
    cli("serve", f"--allowed_host={name}").assert_refused("--allowed_host", "one name")
