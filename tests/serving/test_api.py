import json
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from types import SimpleNamespace

import httpx

from cat_bert import Exchange, Query
from cat_bert.serving.app import MAX_BODY_BYTES
from tests.miniature import PASSAGE, ROOT

REQUEST = {"passage": f"😀 {PASSAGE}", "question": "When?"}
JSON = {"Content-Type": "application/json"}


def test_the_command_serves_the_readers_answers_on_loopback(export, reader):
    command = [sys.executable, "-m", "cat_bert", "serve", f"--model={export}", "--port=0"]
    with subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = server.stderr.readline().split()[-1]
            assert url.startswith("http://127.0.0.1:")
            history = [{"question": "Who?", "start": 2, "end": 13}, {"question": "Why?"}]
            reply = httpx.post(
                f"{url}v1/answer", json=REQUEST | {"history": history, "top_k": 3}, timeout=60
            )
            query = Query(**REQUEST, history=[Exchange(**turn) for turn in history])
            assert reply.json() == {
                "answers": [asdict(a) for a in reader.answer([query], top_k=3)[0]]
            }
            assert httpx.get(f"{url}health").json() == {"status": "ok", "uses_history": True}
            assert set(httpx.get(f"{url}openapi.json").json()["paths"]) == {"/v1/answer", "/health"}
        finally:
            server.terminate()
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


def test_a_full_queue_gets_503_and_recovers(serve, reader):
    entered, release = threading.Event(), threading.Event()

    def answer(queries, top_k):
        entered.set()
        release.wait(60)
        return reader.answer(queries, top_k=top_k)

    url = serve(SimpleNamespace(answer=answer, uses_history=True), max_queue=1)

    def post():
        return httpx.post(f"{url}/v1/answer", json=REQUEST, timeout=60).status_code

    with ThreadPoolExecutor() as pool:
        first = pool.submit(post)
        entered.wait(60)
        while_full = post(), httpx.get(f"{url}/health").status_code
        release.set()
    assert (while_full, first.result(), post()) == ((503, 200), 200, 200)
