import asyncio
import http.client
import json
import queue
import threading

import httpx
import pytest

from cat_bert import Answer, Documents, Exchange
from cat_bert.apps.server import guards, scheduler
from cat_bert.reader.answering.pipeline import DocumentQuery

NONE = Answer("none", "", None, None, 1.0)


class Script:
    """Stands for a reader. The question "large" never ends, and each of its batches is held."""

    def __init__(self):
        self._predictor = self.featurizer = self
        self.started = queue.Queue()
        self.may_end = threading.Semaphore(0)
        self.small_batches = []

    def exchange(self, question, answer):
        return Exchange(question)


class ScriptedPipeline:
    def __init__(self, script, queries, top_k):
        self.script, [self.query] = script, queries
        self.windows_left = 10**6 if self.query.question == "large" else 7

    def advance(self, count):
        if self.query.question != "large":
            self.script.small_batches.append(count)
            return [[NONE]]
        self.script.started.put(self.query.documents.text(""))
        assert self.script.may_end.acquire(timeout=60)
        return None


@pytest.fixture
def script(monkeypatch):
    monkeypatch.setattr(scheduler, "Pipeline", ScriptedPipeline)
    script = Script()
    yield script
    script.may_end.release(100)


def query(passage, question):
    return len(passage), lambda: DocumentQuery(Documents.of_passage(passage), question)


def post(url, question):
    connection = http.client.HTTPConnection("127.0.0.1", httpx.URL(url).port, timeout=60)
    body = json.dumps({"passage": "text", "question": question})
    connection.request("POST", "/v1/answer", body, {"Content-Type": "application/json"})
    return connection


def ask_small(url):
    request = {"passage": "text", "question": "small"}
    return httpx.post(f"{url}/v1/answer", json=request, timeout=60).status_code


def test_large_requests_take_turns_and_keep_no_small_one_waiting(script):
    async def run():
        shared, passages = scheduler.Scheduler(script), {str(n) for n in range(20)}
        large = [asyncio.create_task(shared.answer(*query(p, "large"), 1)) for p in passages]
        started = {await asyncio.to_thread(script.started.get, timeout=60)}
        assert await shared.answer(*query("text", "small"), 1) == [NONE]
        assert script.started.empty()  # Only one large batch is on the cores.
        while started != passages:
            script.may_end.release()
            started.add(await asyncio.to_thread(script.started.get, timeout=60))
        assert not any(task.done() for task in large)

    asyncio.run(asyncio.wait_for(run(), 60))


def test_a_small_request_is_read_in_one_batch(script, monkeypatch):
    monkeypatch.setattr(scheduler.machine, "core_count", lambda: 2)
    asyncio.run(scheduler.Scheduler(script).answer(*query("text", "small"), 1))
    assert script.small_batches == [7]


def test_a_request_whose_client_has_gone_frees_its_place_and_starts_no_batch(serve, script):
    url = serve(script, max_queue=1)
    client = post(url, "large")
    script.started.get(timeout=60)
    assert ask_small(url) == 503
    client.close()
    assert any(ask_small(url) == 200 for _ in range(100))
    script.may_end.release()
    assert ask_small(url) == 200 and script.started.empty()


def test_the_deadline_is_for_the_body_and_not_for_the_answer(serve, script, monkeypatch):
    monkeypatch.setattr(guards, "MAX_BODY_SECONDS", 0.2)
    client = post(serve(script), "large")
    script.started.get(timeout=60)
    client.sock.settimeout(0.4)
    with pytest.raises(TimeoutError):
        client.sock.recv(1)
    client.close()
