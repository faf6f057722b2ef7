"""Who may call the server: checked before any route runs."""

import re
from collections.abc import Container
from hmac import compare_digest
from ipaddress import ip_address

from starlette.types import ASGIApp, Receive, Scope, Send

from rejoinder.errors import RejoinderError
from rejoinder.web.messages import Refusal

SHORTEST_TOKEN = 16
_LOOPBACK_HOST = re.compile(rb"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?", re.IGNORECASE)


def check_address(host: str, token: str | None) -> None:
    remedy = 'Make one with: python -c "import secrets; print(secrets.token_urlsafe())"'
    if token is not None and not re.fullmatch(rf"[!-~]{{{SHORTEST_TOKEN},}}", token):
        raise RejoinderError(
            f"a token needs {SHORTEST_TOKEN} or more ASCII characters and no space. {remedy}"
        )
    if token is None and not _is_loopback(host):
        raise RejoinderError(
            f"--host {host}: other machines could reach it, so it needs a token in REJOINDER_TOKEN. {remedy}"
        )


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Guard:
    def __init__(self, app: ASGIApp, token: str | None, public: Container[str]) -> None:
        """The paths in `public` need no token."""
        self.app, self._public = app, public
        self._credentials = f"Bearer {token}".encode() if token else b""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (refusal.response() if refusal else self.app)(scope, receive, send)

    def _refusal(self, scope: Scope) -> Refusal | None:
        headers = dict(scope["headers"])
        host, origin = headers.get(b"host", b""), headers.get(b"origin")
        # A page elsewhere can point its own host name at this machine, and would then count as our origin.
        if not self._credentials and not _LOOPBACK_HOST.fullmatch(host):
            return Refusal(403, "without a token, this server answers only to localhost.")
        # Following a link to the page is harmless.
        opens_page = scope["path"] == "/" and headers.get(b"sec-fetch-dest") == b"document"
        foreign = headers.get(b"sec-fetch-site", b"none") not in (b"none", b"same-origin") and not opens_page
        if foreign or (origin is not None and origin.partition(b"://")[2].lower() != host.lower()):
            return Refusal(403, "requests from other sites' pages are refused.")
        needs_token = self._credentials and scope["path"] not in self._public
        if needs_token and not compare_digest(headers.get(b"authorization", b""), self._credentials):
            return Refusal(401, "send the server's token in the header Authorization: Bearer TOKEN.")
        return None
