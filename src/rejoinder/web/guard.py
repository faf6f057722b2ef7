"""Who may call the server: checked before any route runs."""

import re
from collections import Counter
from collections.abc import Collection, Container
from dataclasses import dataclass
from hmac import compare_digest
from ipaddress import ip_address
from time import monotonic

from fastapi import HTTPException, Request, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from rejoinder.errors import RejoinderError
from rejoinder.web.messages import refusal

SHORTEST_TOKEN = 16
PUBLIC_RATE = 600
"""Requests a minute from one address. Opening a session counts ten times."""
_MAKE_TOKEN = 'Make one with: python -c "import secrets; print(secrets.token_urlsafe())"'
_SEND_TOKEN = "send the token in the header Authorization: Bearer TOKEN."
_LOOPBACK_HOST = re.compile(rb"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?", re.IGNORECASE)
_ORIGIN = re.compile(r"https?://[a-zA-Z0-9.-]+(:[0-9]+)?/?")


@dataclass(frozen=True)
class Access:
    token: str | None = None
    public: bool = False
    """Anyone may chat. What takes trust still needs the token."""
    review_token: str | None = None
    embed: Collection[str] = ()
    """The origins whose pages may hold ours in a frame."""

    def __post_init__(self) -> None:
        for token in (self.token, self.review_token):
            if token is not None and not re.fullmatch(rf"[!-~]{{{SHORTEST_TOKEN},}}", token):
                raise RejoinderError(
                    f"a token needs {SHORTEST_TOKEN} or more ASCII characters and no space. {_MAKE_TOKEN}"
                )
        for origin in self.embed:
            if not _ORIGIN.fullmatch(origin):
                raise RejoinderError(f"--embed {origin}: name one site, such as https://www.example.org.")

    def check_address(self, host: str) -> None:
        if not (self.token or self.public or is_loopback(host)):
            raise RejoinderError(
                f"--host {host}: other machines could reach it, so it needs a token in REJOINDER_TOKEN, "
                f"or --public to let anyone chat. {_MAKE_TOKEN}"
            )


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def is_trusted(request: Request) -> bool:
    """The caller has the token, or the server is for this machine alone."""
    return request.scope["trusted"]


def require_trust(request: Request) -> None:
    if not is_trusted(request):
        raise HTTPException(401, f"this is not open to the public: {_SEND_TOKEN}")


class Guard:
    def __init__(self, app: ASGIApp, access: Access, pages: Container[str]) -> None:
        """The paths in `pages` need no token."""
        self.app, self._access, self._pages = app, access, pages
        self._minute, self._spent = 0.0, Counter[str]()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refused = self._refusal(scope) if scope["type"] == "http" else None
        await (refused or self.app)(scope, receive, send)

    def _refusal(self, scope: Scope) -> Response | None:
        access, headers = self._access, dict(scope["headers"])
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        host, origin = headers.get(b"host", b""), headers.get(b"origin")
        local = not (access.token or access.public)
        # A page elsewhere can point its own host name at this machine, and would then count as our origin.
        if local and not _LOOPBACK_HOST.fullmatch(host):
            return refusal(403, "without a token or --public, this server answers only to localhost.")
        # Following a link to a page is harmless, and the page's own policy says who may frame it.
        opens_page = path in self._pages and headers.get(b"sec-fetch-dest") in (b"document", b"iframe")
        foreign = headers.get(b"sec-fetch-site", b"none") not in (b"none", b"same-origin") and not opens_page
        if foreign or (origin is not None and origin.partition(b"://")[2].lower() != host.lower()):
            return refusal(403, "requests from other sites' pages are refused.")
        scope["trusted"] = local or _carries(headers, access.token)
        scope["reviewer"] = _carries(headers, access.review_token)
        if scope["trusted"] or (scope["reviewer"] and path.startswith("/api/review")) or path in self._pages:
            return None
        if not access.public:
            return refusal(401, _SEND_TOKEN)
        opens = scope["method"] == "POST" and path.count("/") == 2
        if self._is_hasty(scope["client"][0] if scope.get("client") else "localhost", 10 if opens else 1):
            return refusal(429, "too many requests from your address. Wait a minute.")
        return None

    def _is_hasty(self, address: str, cost: int) -> bool:
        if (minute := monotonic() // 60) != self._minute:
            self._minute, self._spent = minute, Counter()
        self._spent[address] += cost
        return self._spent[address] > PUBLIC_RATE and not is_loopback(address)


def require_reviewer(request: Request) -> None:
    if not request.scope["reviewer"]:
        raise HTTPException(401, "send the review token in the header Authorization: Bearer TOKEN.")


def _carries(headers: dict[bytes, bytes], token: str | None) -> bool:
    return bool(token) and compare_digest(headers.get(b"authorization", b""), f"Bearer {token}".encode())
