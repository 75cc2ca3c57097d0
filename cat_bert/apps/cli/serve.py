"""Serves a web page and JSON routes that answer questions."""

import ipaddress
import logging
import re
import socket
from types import SimpleNamespace

from cat_bert.apps.cli import model_flags
from cat_bert.apps.cli.parsing import Flags
from cat_bert.config import check_range
from cat_bert.errors import InputError

# How long requests in progress get to finish after SIGTERM or Ctrl-C.
_GRACE_SECONDS = 2

logger = logging.getLogger(__name__)


def define(flags: Flags) -> None:
    model_flags.define_documents(flags)
    model_flags.define_reader(flags)
    flags.add("host", str, "The address to listen on. There is no authentication.", "127.0.0.1")
    flags.add("port", int, "0 picks a free one.", 8000)
    flags.add("max_queue", int, "Requests in progress, past which the reply is 503.", 64)
    flags.add(
        "allowed_host", list, "A name to answer under besides the local ones. May be repeated."
    )


def run(args: SimpleNamespace) -> None:
    check_range(args, "port", 0, 65535)
    check_range(args, "max_queue", 1)
    allowed = args.allowed_host or []
    for name in allowed:
        if not re.fullmatch(r"([\w.-]+|\[[\da-fA-F:.]+\])(:\d+)?", name, re.ASCII):
            raise InputError(f"--allowed_host={name}: give one name, as in qa.example.org")
    is_v6 = ":" in args.host
    try:
        # Bound first, so that a port in use is reported before the model loads.
        family = socket.AF_INET6 if is_v6 else socket.AF_INET
        listener = socket.create_server((args.host, args.port), family=family)
    except OSError as error:
        raise InputError(f"--host={args.host} --port={args.port}: {error.strerror}") from None

    import uvicorn

    from cat_bert.apps.server.app import create_app
    from cat_bert.apps.server.guards import LOCAL_HOSTS
    from cat_bert.reader.search.settings import SearchSettings

    with listener:
        # Or each reply's body waits 40 ms for the client to acknowledge its headers.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        address, port = listener.getsockname()[:2]
        host = f"[{args.host}]" if is_v6 else args.host
        # On a network, the names that clients reach us by are unknown unless they are given.
        is_limited = allowed or ipaddress.ip_address(address).is_loopback
        hosts = [*LOCAL_HOSTS, host, *allowed] if is_limited else None
        library = model_flags.open_library(args) if args.documents or args.passage_file else None
        search_settings = SearchSettings.of(args.search, args.embedder)
        app = create_app(
            model_flags.load_reader(args), args.max_queue, hosts, library, search_settings
        )
        for name in ("cat_bert.reader.search.embedding_job", "cat_bert.reader.answering"):
            logging.getLogger(name).setLevel(logging.ERROR)  # Nothing about a client's text.
        logger.info("Serving on http://%s:%d/", host, port)
        settings = uvicorn.Config(
            app, log_level="warning", timeout_graceful_shutdown=_GRACE_SECONDS
        )
        uvicorn.Server(settings).run([listener])
