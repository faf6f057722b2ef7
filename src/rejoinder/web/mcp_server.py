"""A run's tools over the Model Context Protocol. See docs/mcp.md."""

import logging
import secrets
from collections import OrderedDict
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache
from importlib.metadata import version
from threading import Lock
from typing import Any, NamedTuple

import anyio
import msgspec
import uvicorn
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server
from mcp.server.transport_security import TransportSecuritySettings
from mcp.types.version import MODERN_PROTOCOL_VERSIONS
from starlette.types import ASGIApp

from rejoinder.agent.agent import Agent
from rejoinder.agent.conversation import parse_caller
from rejoinder.english import prompts
from rejoinder.errors import RejoinderError
from rejoinder.store.ledger import caller_digest
from rejoinder.talk.phrasing.phraser import Phraser
from rejoinder.talk.tools.definitions import WRITING, Tool, ToolError, tools_of
from rejoinder.talk.tools.toolbox import Proposal, Result, Toolbox
from rejoinder.web.guard import Access, Guard, is_loopback
from rejoinder.web.messages import LARGEST_BODY
from rejoinder.web.monitoring import LOGGING
from rejoinder.web.server import listening

CALLER_HEADER = "rejoinder-caller"
_MOST_KEPT = 10_000
"""Of callers, and of questions that await an answer. The oldest are forgotten."""
_CONSENT = {
    "type": "object",
    "properties": {"agree": {"type": "boolean", "title": prompts.AGREE, "default": False}},
    "required": ["agree"],
}
Outcome = types.CallToolResult | types.InputRequiredResult


class _Customer:
    def __init__(self, toolbox: Toolbox) -> None:
        self.toolbox, self._lock = toolbox, Lock()

    async def run(self, method: Callable[..., Any], *arguments: Any) -> Any:
        """One call at a time, and off the event loop, as a hook or a database may be slow."""

        def locked() -> Any:
            with self._lock:
                return method(self.toolbox, *arguments)

        return await anyio.to_thread.run_sync(locked)


class _Asked(NamedTuple):
    customer: _Customer
    proposal: Proposal
    call: object
    """The caller, the tool and its arguments."""


class _Tools:
    def __init__(self, agent: Agent, caller: Mapping[str, Any] | None) -> None:
        self._agent, self._phraser = agent, Phraser(agent.task)
        can_tell = [each for each in agent.task.domains if agent.hooks.available or each.schema.calendar]
        self._tools = tools_of(agent.task, can_tell)
        self._listing = types.ListToolsResult(tools=list(map(_described, self._tools.values())))
        self._own = self._customer(caller)
        self._named = lru_cache(_MOST_KEPT)(lambda header: self._customer(parse_caller(header)))
        self._asked = OrderedDict[str, _Asked]()

    async def list(self, context: ServerRequestContext, params: Any) -> types.ListToolsResult:
        return self._listing

    async def call(self, context: ServerRequestContext, params: types.CallToolRequestParams) -> Outcome:
        if params.name not in self._tools:
            raise MCPError(types.INVALID_PARAMS, f"unknown tool {params.name!r:.100}.")
        try:
            outcome = await self._call(context, params)
        except RejoinderError as error:
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)
        except Exception:  # a hook's own words may hold anything
            logging.getLogger("rejoinder").exception("A tool call failed.")
            raise MCPError(types.INTERNAL_ERROR, "the call failed. The server's log has the cause.") from None
        if isinstance(outcome, types.InputRequiredResult):
            return outcome
        text = types.TextContent(text=msgspec.json.encode(outcome).decode())
        return types.CallToolResult(content=[text], structured_content=outcome)

    async def _call(
        self, context: ServerRequestContext, params: types.CallToolRequestParams
    ) -> Result | types.InputRequiredResult:
        header = context.request.headers.get(CALLER_HEADER, "") if context.request else None
        call = header, params.name, params.arguments
        asked = self._asked.pop(params.request_state or "", None)  # so an answer counts once
        if asked and asked.call == call:
            return await _settle(asked, (params.input_responses or {}).get("consent"))
        customer = self._customer_behind(header)
        outcome = await customer.run(Toolbox.call, params.name, params.arguments or {})
        if not isinstance(outcome, Proposal):
            return outcome
        if not _can_ask(context):
            raise ToolError(prompts.CANNOT_ASK)
        asked = _Asked(customer, outcome, call)
        if context.protocol_version in MODERN_PROTOCOL_VERSIONS:
            return self._ask_in_a_retry(asked)
        answer = None
        with suppress(MCPError):
            answer = await context.session.elicit_form(outcome.question, _CONSENT, context.request_id)
        return await _settle(asked, answer)

    def _ask_in_a_retry(self, asked: _Asked) -> types.InputRequiredResult:
        """Since 2026-07-28, a client brings the person's answer in a second call."""
        token = secrets.token_urlsafe()
        self._asked[token] = asked
        if len(self._asked) > _MOST_KEPT:
            self._asked.popitem(last=False)
        form = types.ElicitRequestFormParams(message=asked.proposal.question, requested_schema=_CONSENT)
        return types.InputRequiredResult(
            input_requests={"consent": types.ElicitRequest(params=form)}, request_state=token
        )

    def _customer_behind(self, header: str | None) -> _Customer:
        """Without HTTP there is one. A request that names nobody shares nothing with any other."""
        if header is None:
            return self._own
        return self._named(header) if caller_digest(parse_caller(header) or {}) else self._customer(None)

    def _customer(self, caller: Mapping[str, Any] | None) -> _Customer:
        return _Customer(Toolbox(self._tools, self._phraser, self._agent.conversation(caller=caller)))


def create_server(agent: Agent, caller: Mapping[str, Any] | None = None) -> Server:
    """`caller` is the one customer of a client that does not come over HTTP."""
    tools = _Tools(agent, caller)
    return Server(
        "rejoinder",
        version=version("rejoinder"),
        instructions=prompts.SERVER.format(task=agent.task.name),
        on_list_tools=tools.list,
        on_call_tool=tools.call,
    )


def create_app(agent: Agent, token: str | None = None) -> ASGIApp:
    """Streamable HTTP at /mcp. The chat server's guard checks the token, the host and the origin."""
    app = create_server(agent).streamable_http_app(
        max_request_body_size=LARGEST_BODY,
        transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
    )
    return Guard(app, Access(token), pages=())


def serve_stdio(agent: Agent, caller: Mapping[str, Any] | None) -> None:
    server = create_server(agent, caller)

    async def run() -> None:
        async with stdio_server() as (reader, writer):
            await server.run(reader, writer, server.create_initialization_options())

    anyio.run(run)


def serve_http(agent: Agent, host: str, port: int, token: str | None, notify: Callable[[str], None]) -> None:
    if not (token or is_loopback(host)):
        raise RejoinderError(
            f"--host {host}: other machines could reach it, so it needs a token in REJOINDER_TOKEN."
        )
    app = create_app(agent, token)
    config = uvicorn.Config(app, log_config=LOGGING, access_log=False, ws="none", server_header=False)
    with listening(host, port) as listeners:
        name = f"[{host}]" if ":" in host else host
        notify(f"Serving at http://{name}:{listeners[0].getsockname()[1]}/mcp (Ctrl-C stops)")
        uvicorn.Server(config).run(listeners)


async def _settle(asked: _Asked, answer: object) -> Result:
    """Anything but a form that was accepted with its box ticked is a no."""
    is_accepted = isinstance(answer, types.ElicitResult) and answer.action == "accept"
    if is_accepted and (getattr(answer, "content", None) or {}).get("agree") is True:
        return await asked.customer.run(Toolbox.confirm, asked.proposal)
    return {"status": "declined", "text": prompts.DECLINED}


def _can_ask(context: ServerRequestContext) -> bool:
    """A client that declares elicitation with no mode has forms."""
    capabilities = context.session.client_capabilities
    modes = capabilities.elicitation if capabilities else None
    return modes is not None and (modes.form is not None or modes.url is None)


def _described(tool: Tool) -> types.Tool:
    hints = types.ToolAnnotations(
        read_only_hint=tool.kind not in WRITING, destructive_hint=tool.kind in ("amend", "cancel")
    )
    return types.Tool(
        name=tool.name, description=tool.description, input_schema=tool.schema, annotations=hints
    )
