"""The MCP server, through the SDK's client."""

import asyncio
import json
import os
import re
import subprocess
import sys
import threading

import jsonschema
import pytest
from mcp import Client, StdioServerParameters

from cat_bert import InputError
from cat_bert.apps.mcp import loading
from cat_bert.apps.mcp.server import create_server
from cat_bert.reader.library import Library
from tests.reader.documents import samples

RULES = (
    "# Leave\n\nStaff get 25 days.\n\n## Carrying over\n\nLeave cannot be carried over.\n\n"
    "# Pay\n\nWages come monthly.\n"
)
FILES = {
    "in/rules.md": RULES,
    "in/lease.pdf": samples.pdf(samples.LEASE),
    "in/long.txt": "".join(f"Shelf {n} holds books of that number.\n" for n in range(600)),
    "in/broken.pdf": "%PDF-1.4",
    "outside.txt": "The code is 1234.",
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(samples.write(tmp_path, FILES))
    return tmp_path


def open_library():
    return Library.open("in", search="keywords")


def session(server, talk):
    """Runs `talk(call)`. A call gives the structured reply, or an error's text."""

    async def run():
        async with Client(server) as client:
            loop = asyncio.get_running_loop()

            def call(tool, **arguments):
                request = client.call_tool(tool, arguments)
                result = asyncio.run_coroutine_threadsafe(request, loop).result()
                return result.content[0].text if result.is_error else result.structured_content

            await asyncio.to_thread(talk, call)
            return (await client.list_tools()).tools

    return asyncio.run(run())


@pytest.fixture
def server(pointing_reader):
    return create_server(open_library, lambda: pointing_reader)


def test_an_agent_searches_asks_follows_up_and_checks(server, pointer):
    def talk(call):
        [best] = call("search", query="When is the rent due?", top_k=1)["passages"]
        assert best["source"]["document"].endswith("lease.pdf") and "rent is due" in best["text"]
        limited = call("search", query="rent", only=["rules.md"])["passages"]
        assert [each["source"]["section"] for each in limited] == ["Leave"]

        pointer.target = "25 days"
        first = call("ask", question="How much leave do staff get?")
        assert "25 days" in first["answer"] and "25 days" in first["evidence"]["text"]
        pointer.windows.clear()
        call("ask", question="Why?", history=[first["turn"]], only=["rules.md"])
        assert any(window["history_answer_ids"].any() for window in pointer.windows)

        [place] = call("check_quotation", quotation="be carried over")["places"]
        assert place["context"] == "Leave cannot be carried over."
        assert place["source"]["section"] == "Leave > Carrying over"
        wrong = call("check_quotation", quotation="Staff get 30 days")
        assert (wrong["found"], wrong["places"]) == (False, [])
        assert wrong["nearest"]["text"] == "Staff get 25 days"

    tools = session(server, talk)
    assert len(tools) == 6
    assert all(tool.annotations.read_only_hint and tool.output_schema for tool in tools)


def test_it_reads_a_section_or_a_page_and_never_more_than_its_limit(server):
    def talk(call):
        text = call("read", document="rules.md")["text"]
        section = call("read", document="rules.md", around=text.index("25 days"))
        assert section["text"] == text[: text.index("Pay")].removesuffix("# ")
        assert section["is_whole"] and section["next_start"] == section["end"]
        assert call("read", document="lease.pdf", page=2)["text"].strip() == samples.LEASE[1][0]

        middle = call("read", document="long.txt", around=FILES["in/long.txt"].index("Shelf 300"))
        assert "Shelf 300" in middle["text"] and not middle["is_whole"]
        pieces, start = [], 0
        while start is not None:
            reply = call("read", document="long.txt", start=start)
            pieces, start = [*pieces, reply["text"]], reply["next_start"]
        assert "".join(pieces) == FILES["in/long.txt"]
        assert max(map(len, [*pieces, middle["text"]])) <= 8_000

        assert "from 1 to 3" in call("read", document="lease.pdf", page=4)
        assert "no pages" in call("read", document="rules.md", page=1)
        assert "has only" in call("read", document="rules.md", around=10**6)
        assert "only one of" in call("read", document="lease.pdf", page=1, start=0)
        assert "top_k" in call("search", query="books", top_k=21)

    session(server, talk)


def test_it_counts_exact_words_as_the_files_are_now(server, folder):
    def talk(call):
        nowhere = call("find", words="HIPAA")
        assert (nowhere["count"], nowhere["passages"]) == (0, [])
        assert "broken.pdf" in nowhere["not_searched"][0]
        samples.write(folder, {"in/privacy/a.txt": "We follow HIPAA. Ask us."})
        [found] = call("find", words="hipaa", only=["privacy/"])["passages"]
        assert found["text"] == "We follow HIPAA."
        last = call("find", words="books", offset=590)
        assert (last["count"], len(last["passages"]), last["next_offset"]) == (600, 10, None)

    session(server, talk)


def test_its_input_schemas_are_plain_and_nothing_else_is_taken(server):
    turns = []

    def talk(call):
        assert "not 'documents'" in call("search", query="rent", documents=["rules.md"])
        turns.append(call("ask", question="Who painted Guernica?")["turn"])

    schemas = {tool.name: tool.input_schema for tool in session(server, talk)}
    assert not re.search(r"\$ref|\$defs|anyOf|null", json.dumps(schemas))
    jsonschema.validate({"question": "Why?", "history": turns}, schemas["ask"])
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"question": "Why?", "history": [{"start": 0}]}, schemas["ask"])


def test_a_name_is_never_opened_as_a_path(server, folder):
    def talk(call):
        for name in ("outside.txt", "in/../outside.txt", str(folder / "outside.txt")):
            assert "no document named" in call("read", document=name)
            assert "no document named" in call("search", query="code", only=[name])

    session(server, talk)


def test_changed_files_are_noticed_and_the_list_comes_in_pages(server, folder):
    def talk(call):
        assert call("check_quotation", quotation="Staff get 25 days")["found"]
        (folder / "in/rules.md").write_text(RULES.replace("25", "28"))
        assert not call("check_quotation", quotation="Staff get 25 days")["found"]
        samples.write(folder, {f"in/new{n}.txt": f"Note {n}." for n in range(100)})
        first = call("list_documents")
        assert (len(first["documents"]), first["total"]) == (100, 103)
        assert ["broken.pdf" in line for line in first["skipped"]] == [True]
        last = call("list_documents", offset=first["next_offset"])
        assert (len(last["documents"]), last["next_offset"]) == (3, None)
        assert call("list_documents", containing="LEASE")["documents"][0]["pages"] == 3

    session(server, talk)


def test_a_slow_or_failed_load_holds_up_only_its_own_tool(pointing_reader, monkeypatch):
    downloading, outcomes = threading.Event(), [pointing_reader, InputError("no network")]

    def load_reader():
        downloading.wait()
        if isinstance(outcomes[-1], Exception):
            raise outcomes[-1]
        return outcomes[-1]

    def talk(call):
        assert call("search", query="rent")["passages"]
        with monkeypatch.context() as impatient:
            impatient.setattr(loading, "TIMEOUT_SECONDS", 0)
            assert "still loading the model" in call("ask", question="Who?")
        downloading.set()
        assert "no network" in call("ask", question="Who?")
        outcomes.pop()
        assert call("ask", question="Who?")["turn"]["question"] == "Who?"

    session(create_server(open_library, load_reader), talk)


@pytest.mark.slow
def test_the_command_answers_over_stdio(backbone, folder):
    flags = ["-m", "cat_bert", "mcp", "--documents=in", "--search=keywords", f"--model={backbone}"]
    environment = os.environ | {"XDG_CACHE_HOME": str(folder / "cache")}
    command = StdioServerParameters(command=sys.executable, args=flags, env=environment)

    def talk(call):
        while "still loading" in (reply := call("ask", question="When is the rent due?")):
            pass
        assert reply["turn"]["question"] == "When is the rent due?"

    session(command, talk)


NOISY = """import os, sys, threading
from cat_bert.apps.cli import main, model_flags
def download(args):
    print("a library's greeting")
    os.write(1, b"a progress bar")
    print("begun", file=sys.stderr, flush=True)
    threading.Event().wait()
model_flags.open_folders = download
main.main(["mcp", "--documents=in", "--model=in"])"""


@pytest.mark.slow
def test_during_a_download_it_shakes_hands_keeps_stdout_clean_and_can_end():
    client = {"name": "test", "version": "1"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    request = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", NOISY], text=True, **pipes) as server:
        assert any("begun" in line for line in server.stderr)
        print(json.dumps(request), file=server.stdin, flush=True)
        reply = json.loads(server.stdout.readline())
        rest, _ = server.communicate()
    assert (reply["result"]["serverInfo"]["name"], rest, server.returncode) == ("cat-bert", "", 0)


def test_a_wrong_path_fails_the_start(cli):
    cli("mcp", "--documents=nowhere").assert_refused("nowhere", "No such file")
    cli("mcp").assert_refused("--documents is required")
