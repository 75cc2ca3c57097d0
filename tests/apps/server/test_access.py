"""Who gets in, and what they get."""

import contextlib
import os
import subprocess
import sys

import httpx
import pytest
from fastapi.testclient import TestClient

from cat_bert.apps.server.access import Access
from cat_bert.apps.server.app import create_app
from tests.miniature import ROOT, SAMPLE

QUESTION = {"passage": "Tea is free.", "question": "What is free?"}
BEARER = {"Authorization": "Bearer s3cret;"}


@pytest.fixture
def client(pointing_reader, library):
    access = Access(hosts=None, token="s3cret;", shares_originals=False)
    return TestClient(create_app(pointing_reader, 4, access, library))


@pytest.mark.parametrize(
    "headers", [{}, {"Authorization": "Bearer s3cret"}, {"Cookie": "a=é".encode()}]
)
def test_every_route_but_health_needs_the_token(client, headers):
    routes = client.get("/openapi.json", headers=BEARER).json()["paths"]
    routes |= {path: ["get"] for path in ("/", "/page/app.js", "/openapi.json")}
    statuses = {
        path: client.request(method, f"{path}?token=", headers=headers).status_code
        for path, methods in routes.items()
        for method in methods
    }
    assert statuses == dict.fromkeys(routes, 401) | {"/health": 200}


def test_a_program_sends_a_header_and_the_link_signs_a_browser_in(client):
    assert client.post("/v1/answer", json=QUESTION, headers=BEARER).status_code == 200
    assert client.get("/v1/documents").status_code == 401
    page = client.get("/", params={"token": "s3cret;"})
    assert page.status_code == 200 and not page.url.query
    assert "HttpOnly" in page.history[0].headers["set-cookie"]
    assert client.get("/v1/documents").status_code == 200


def test_the_text_is_given_without_the_original(client):
    assert client.get("/v1/documents/file?name=lease.pdf", headers=BEARER).status_code == 403
    assert client.get("/v1/documents/text?name=lease.pdf", headers=BEARER).status_code == 200


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Origin": "http://localhost:8000"}, 200),
        ({"Origin": "https://qa.example.org", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Origin": "http://qa.example.org", "X-Forwarded-Host": "qa.example.org"}, 200),
        ({"Origin": "http://example.org"}, 403),
        ({"Origin": "http://localhost:3000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
    ],
)
def test_a_post_from_another_sites_page_is_refused(pointing_reader, headers, status):
    client = TestClient(create_app(pointing_reader, 4), "http://localhost:8000")
    assert client.post("/v1/text?name=a.txt", content="Tea.", headers=headers).status_code == status


@contextlib.contextmanager
def started(backbone, *flags, **environment):
    """Gives the link that it prints."""
    command = [sys.executable, "-m", "cat_bert", "serve", f"--model={backbone}", "--port=0", *flags]
    command += ["--precision=fp32", "--passage_file=passage.txt"]
    environment = os.environ | environment | {"PYTHONPATH": str(ROOT)}
    options = {"cwd": SAMPLE, "env": environment, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **options) as server:
        try:
            yield httpx.URL(next(line for line in server.stderr if "Serving" in line).split()[-1])
        finally:
            server.kill()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "given", "original"),
    [
        (["--host=0.0.0.0"], "", 403),
        (["--host=0.0.0.0", "--share_originals"], "s3cret", 200),
        ([], "s3cret", 200),
    ],
)
def test_the_command_makes_a_token_off_loopback_or_takes_one(backbone, flags, given, original):
    with started(backbone, *flags, CAT_BERT_TOKEN=given) as link:
        url = f"http://127.0.0.1:{link.port}/v1/documents/file?name=passage.txt"
        token = given or link.params["token"]
        assert "s3cret" not in str(link) and len(token) >= 6
        assert httpx.get(url, timeout=60).status_code == 401
        assert httpx.get(url, headers={"Authorization": f"Bearer {token}"}).status_code == original


@pytest.mark.parametrize("token", ["", "two words"])
def test_a_token_that_no_client_could_send_is_refused(cli, token):
    cli("serve", "--host=0.0.0.0", f"--token={token}").assert_refused("--token")
