"""Serves a web page and a JSON route that answer questions."""

import logging
import socket
from types import SimpleNamespace

from cat_bert.cli import model_flags
from cat_bert.cli.parsing import Flags
from cat_bert.config import check_range
from cat_bert.errors import InputError

logger = logging.getLogger(__name__)


def define(flags: Flags) -> None:
    model_flags.define_reader(flags)
    flags.add("host", str, "The address to listen on. There is no authentication.", "127.0.0.1")
    flags.add("port", int, "0 picks a free one.", 8000)
    flags.add("max_queue", int, "Requests waiting or running, past which the reply is 503.", 64)


def run(args: SimpleNamespace) -> None:
    check_range(args, "port", 0, 65535)
    check_range(args, "max_queue", 1)
    is_v6 = ":" in args.host
    try:
        # Bound first, so that a port in use is reported before the model loads.
        family = socket.AF_INET6 if is_v6 else socket.AF_INET
        listener = socket.create_server((args.host, args.port), family=family)
    except OSError as error:
        raise InputError(f"--host={args.host} --port={args.port}: {error.strerror}") from None

    import uvicorn

    from cat_bert.serving.app import create_app

    with listener:
        # Or each reply's body waits 40 ms for the client to acknowledge its headers.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        app = create_app(model_flags.load_reader(args), args.max_queue)
        logging.getLogger("cat_bert.inference").setLevel(logging.WARNING)  # No progress bars.
        host = f"[{args.host}]" if is_v6 else args.host
        logger.info("Serving on http://%s:%d/", host, listener.getsockname()[1])
        settings = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=10)
        uvicorn.Server(settings).run([listener])
