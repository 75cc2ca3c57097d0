"""Who may use the service: the names that it answers under, its own page, and its token."""

import hmac
import re
from collections.abc import Collection
from typing import NamedTuple
from urllib.parse import quote, unquote

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cat_bert.apps.server.guards import problem

LOCAL_HOSTS = ("localhost", "127.0.0.1", "[::1]")
_SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:",
    "X-Content-Type-Options": "nosniff",
    # Or a browser may mix two releases' scripts, or show a file as it was before it changed.
    "Cache-Control": "no-cache, private",
}


class Access(NamedTuple):
    """The defaults are for loopback."""

    hosts: Collection[str] | None = LOCAL_HOSTS  # None answers under any name.
    token: str | None = None
    # A file as it is stored may hold hidden or blacked-out text, comments and tracked changes.
    shares_originals: bool = True


LOOPBACK = Access()


class AccessGuard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._token = app, access.token
        self._names = None if access.hosts is None else set(map(_host_name, access.hosts))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_SECURITY_HEADERS)
            await send(message)

        app = self._app
        if scope["type"] != "lifespan":
            request = HTTPConnection(scope)
            app = self._wrong_host(request) or _cross_site(request) or self._sign_in(request) or app
        await app(scope, receive, send_with_headers)

    def _wrong_host(self, request: HTTPConnection) -> Response | None:
        """Any site can point its own name at 127.0.0.1 (DNS rebinding), and then read our replies.

        Only the Host header tells its requests apart. A proxy's health check may send none.
        """
        host = request.headers.get("host")
        if host is None or self._names is None or _host_name(host) in self._names:
            return None
        return problem(400, f"Host: {host[:100]} is neither a local name nor an allowed host")

    def _sign_in(self, request: HTTPConnection) -> Response | None:
        """A program sends the token in a header. The page's link trades it for a cookie."""
        path = request.scope["path"]
        if not self._token or path == "/health":
            return None
        # A cookie goes to every port of its host, so each service names its own.
        cookie = f"cat-bert-{request.scope['server'][1]}"
        if self._is_token(request.query_params.get("token", "")):
            if path != "/":
                return None
            without_token = RedirectResponse("./", 303)  # So that it stays out of the history.
            without_token.set_cookie(cookie, quote(self._token, ""), httponly=True, samesite="lax")
            return without_token
        _, _, in_header = request.headers.get("authorization", "").partition(" ")
        if self._is_token(in_header) or self._is_token(unquote(request.cookies.get(cookie, ""))):
            return None
        cause = (
            "token: missing or wrong; open the link that `cat-bert serve` printed, or send the "
            "header Authorization: Bearer TOKEN"
        )
        return problem(401, cause, {"WWW-Authenticate": "Bearer"})

    def _is_token(self, given: str) -> bool:
        return hmac.compare_digest(given.encode(), (self._token or "").encode())


def _cross_site(request: HTTPConnection) -> Response | None:
    """Another site's page cannot read our reply, but it could still make the service work.

    Browsers say where a request comes from in Sec-Fetch-Site, or over plain HTTP only in Origin.
    Programs send neither.
    """
    headers = request.headers
    if request.scope.get("method") in ("GET", "HEAD"):
        return None
    if site := headers.get("sec-fetch-site"):
        is_ours = site in ("same-origin", "none")
    else:
        ours = {headers[name].lower() for name in ("host", "x-forwarded-host") if name in headers}
        is_ours = "origin" not in headers or headers["origin"].lower().partition("://")[2] in ours
    cause = "Origin: another site's page; a proxy must pass on Host, or set X-Forwarded-Host"
    return None if is_ours else problem(403, cause)


def _host_name(host: str) -> str:
    """Without a port or a final dot."""
    return re.sub(r"\.?(:\d*)?$", "", host.lower())
