"""The application, and the server that runs it."""

import gc
import os
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager
from copy import copy
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import uvicorn
from fastapi import FastAPI, Request, Response, Security
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from sqlalchemy import Engine
from starlette.exceptions import HTTPException
from threadpoolctl import threadpool_limits
from uvicorn.supervisors import Multiprocess

from rejoinder.agent.booking import Hooks
from rejoinder.errors import RejoinderError, StoreDownError
from rejoinder.runs.folder import Run
from rejoinder.store.database import connect, default_store
from rejoinder.talk.chat import TextAgent
from rejoinder.web.conversations import Conversations
from rejoinder.web.dialogue import add_dialogue_routes
from rejoinder.web.guard import Access, Guard
from rejoinder.web.messages import JsonRoute, Problem, json_response, refusal
from rejoinder.web.monitoring import LOGGING, WORKERS_FOLDER, Monitor, metrics
from rejoinder.web.review.routes import add_review_routes
from rejoinder.web.review.token import stored_token
from rejoinder.web.sessions import Sessions
from rejoinder.web.store import Store

Served = str | PathLike[str] | TextAgent

_PAGE = Path(__file__).with_name("page")
_MEDIA = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


def create_app(
    run: Served,
    *,
    token: str | None = None,
    public: bool = False,
    embed: Collection[str] = (),
    store: str | PathLike[str] | None = None,
    log: bool = False,
    review_token: str | None = None,
    conversations: int = 10_000,
    expiry: float | None = None,
    notify: Callable[[str], None] = lambda _: None,
    **loading: Any,
) -> FastAPI:
    """`run` is a run's folder, a case's file, or a `TextAgent` with parts of your own.

    `loading` goes to `TextAgent.load`: book, cancel, tables, now and the like.
    """
    access = Access(token, public, review_token, embed)
    loading = {name: value for name, value in loading.items() if value}
    folder = run.agent.run.path if isinstance(run, TextAgent) else Path(run)
    opened = None if folder.suffix == ".toml" else Run.open(folder)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        tidying = sessions.keep_tidy()
        yield
        tidying.cancel()

    app = FastAPI(
        title="Rejoinder",
        version=version("rejoinder"),
        docs_url=None,
        redoc_url=None,
        lifespan=lifespan,
        dependencies=[Security(HTTPBearer(auto_error=False))] if token else [],
        responses={code: {"model": Problem} for code in ("4XX", "5XX")},
    )
    app.router.route_class = JsonRoute

    @app.get("/health")
    async def health() -> Response:
        """Whether a new conversation could open. It answers 503 while the store is full or failing."""
        if sessions.store.is_failing or await sessions.is_full():
            return refusal(503, "the store is full, or cannot be reached.")
        return json_response(b'{"ok":true}')

    def sessions_of(bot: str, own: Engine | None = None, usual_expiry: float = 1800) -> Sessions:
        engine = own if own and not store else connect(store or default_store(folder))
        return Sessions(Store(engine, bot), conversations, expiry or usual_expiry)

    if opened and opened.record.world == "dialogue":
        speaker, hooks = _speaker(run, notify, loading)
        page, sessions = _PAGE, sessions_of(speaker.agent.task.name, speaker.agent.store)
        speaker = _with_ledger(speaker, hooks, sessions.store.engine, is_named=bool(store))
        add_dialogue_routes(app, talks := Conversations(speaker, hooks, sessions, log))
        add_review_routes(app, talks)
        access = _with_review_token(access, sessions.store, notify)
    elif loading or log:
        raise RejoinderError(f"{run}: a story takes no hooks, tables or --log. Leave them out.")
    else:
        # A story runs on JAX, which a dialogue's server does without.
        from rejoinder.runs.story import open_story
        from rejoinder.story import javascript
        from rejoinder.web.story import GAME_EXPIRY, add_story_routes

        if opened and opened.notice:
            notify(opened.notice)
        case, detective = open_story(folder)
        page, sessions = javascript.PAGE, sessions_of(f"story: {case.title}", usual_expiry=GAME_EXPIRY)
        add_story_routes(app, case, detective, sessions)
    app.get("/metrics", response_class=Response)(metrics)

    files = {_address(path): path for path in page.iterdir() if path.suffix in _MEDIA}
    for address, path in files.items():
        send = _file_route(path, embed if address == "/" else ())
        app.add_api_route(address, send, methods=["GET", "HEAD"], include_in_schema=False)
    for kind in (RejoinderError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _refuse)
    # A browser has to load the page before it can ask for the token. These paths say nothing of the run.
    app.add_middleware(Guard, access=access, pages={*files, "/health"})
    app.add_middleware(Monitor)
    return app


def serve(
    run: Served,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    workers: int = 1,
    notify: Callable[[str], None] = print,
    **options: Any,
) -> None:
    """Serve until interrupted. `options` go to `create_app`."""
    Access(options.get("token"), options.get("public", False)).check_address(host)
    if workers > 1 and isinstance(run, TextAgent):
        raise RejoinderError("each worker loads the run for itself. Give its folder in place of a TextAgent.")
    app = _settled_app(run, notify=notify, **options)  # with workers too, so that a mistake is told once
    config = partial(
        uvicorn.Config,
        log_config=LOGGING,
        access_log=False,
        ws="none",
        proxy_headers=bool(options.get("public")),
        server_header=False,
        timeout_keep_alive=75,
    )
    with listening(host, port) as listeners:
        name = f"[{host}]" if ":" in host else host
        notify(f"Serving at http://{name}:{listeners[0].getsockname()[1]} (Ctrl-C stops)")
        if workers == 1:
            return uvicorn.Server(config(app)).run(listeners)
        with TemporaryDirectory() as os.environ[WORKERS_FOLDER]:
            each = partial(_settled_app, run, **options)
            shared = config(each, factory=True, workers=workers, timeout_worker_healthcheck=60)
            Multiprocess(shared, listeners).run()
        del os.environ[WORKERS_FOLDER]


@contextmanager
def listening(host: str, port: int) -> Iterator[list[socket.socket]]:
    """`::` takes IPv4 on a socket of its own, so that callers and proxies keep their usual addresses."""
    with ExitStack() as stack:
        listeners = []
        for address in (host, "0.0.0.0") if host == "::" else (host,):
            family = socket.AF_INET6 if ":" in address else socket.AF_INET
            try:
                listener = socket.create_server((address, port), family=family, backlog=2048)
            except OSError as error:
                raise RejoinderError(
                    f"cannot listen on {address}, port {port}: {error.strerror}. Choose another --port."
                ) from None
            listeners.append(stack.enter_context(listener))
            port = listener.getsockname()[1]  # 0 asks for any that is free
        yield listeners


def _settled_app(run: Served, **options: Any) -> FastAPI:
    app = create_app(run, **options)
    # The reader limits itself while it reads, but of two that overlap, the first to end would lift the limit.
    threadpool_limits(1, user_api="blas")
    gc.freeze()  # collections then skip all that loading left behind, which would stall every caller
    return app


def _speaker(run: Served, notify: Callable[[str], None], loading: dict[str, Any]) -> tuple[TextAgent, Hooks]:
    if not isinstance(run, TextAgent):
        speaker = TextAgent.load(run, notify=notify, **loading)
        return speaker, speaker.agent.hooks
    if others := loading.keys() - Hooks._fields:
        raise RejoinderError(f"{', '.join(sorted(others))}: give that to TextAgent.load instead.")
    return run, run.agent.hooks._replace(**loading)


def _with_ledger(speaker: TextAgent, hooks: Hooks, engine: Engine, is_named: bool) -> TextAgent:
    """The default store makes no booking real by itself: that takes a calendar or a hook."""
    agent, other = speaker.agent, copy(speaker)
    if agent.policy.guided and (is_named or agent.has_calendar or hooks.book):
        other.agent = agent.with_store(engine)
    return other


def _with_review_token(access: Access, store: Store, notify: Callable[[str], None]) -> Access:
    if access.review_token:
        return access
    token = stored_token(store.engine, store.bot)
    notify(f"The token of the page /review is {token} (REJOINDER_REVIEW_TOKEN sets another)")
    return replace(access, review_token=token)


def _address(path: Path) -> str:
    return "/" + path.name.removesuffix(".html").removesuffix("index")


def _file_route(path: Path, embed: Collection[str]) -> Callable[[], Awaitable[Response]]:
    content, frames = path.read_bytes(), " ".join(origin.rstrip("/") for origin in embed) or "'none'"
    headers = {
        "content-security-policy": (
            f"default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors {frames}"
        ),
        "x-content-type-options": "nosniff",
        "referrer-policy": "same-origin",
        "cache-control": "no-cache",
    }

    async def send() -> Response:
        return Response(content, headers=headers, media_type=_MEDIA[path.suffix])

    return send


async def _refuse(_: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return refusal(422, f"{'.'.join(map(str, first['loc']))}: {first['msg']}. See /openapi.json.")
    if not isinstance(error, HTTPException):
        return refusal(503 if isinstance(error, StoreDownError) else 422, str(error))
    response = refusal(error.status_code, error.detail)
    response.headers.update(error.headers or {})
    return response
