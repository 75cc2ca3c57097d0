import contextlib
import json
import socket
import threading
from dataclasses import asdict

import pytest
import uvicorn

from cat_bert.apps.server.app import create_app


def as_json(answers):
    return json.loads(json.dumps(list(map(asdict, answers))))


@pytest.fixture
def serve():
    """Serves a reader on loopback until the test ends, and gives its address."""
    with contextlib.ExitStack() as stack:

        def start(reader, max_queue=64, **more):
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            server = uvicorn.Server(
                uvicorn.Config(create_app(reader, max_queue, **more), log_level="error")
            )
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            return f"http://127.0.0.1:{listener.getsockname()[1]}"

        yield start
