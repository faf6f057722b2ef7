"""`mcp`."""

import sys
from contextlib import redirect_stdout
from importlib.util import find_spec
from typing import Annotated

import typer
from typer import Option

from rejoinder.cli import talk
from rejoinder.cli.serve import StoreOption
from rejoinder.cli.shared import RunArgument, say
from rejoinder.errors import RejoinderError, missing_extra

app = typer.Typer()


@app.command()
def mcp(
    run: RunArgument,
    port: Annotated[
        int | None, Option(min=0, max=65535, help="Serve HTTP; 0 takes any free port. [default: stdio]")
    ] = None,
    host: Annotated[str, Option(help="An address other than loopback needs a token.")] = "127.0.0.1",
    token: Annotated[
        str | None, Option(envvar="REJOINDER_TOKEN", help="A secret that every HTTP request must carry.")
    ] = None,
    caller: Annotated[
        str | None, Option(metavar="JSON", help='Over stdio, who the customer is: {"customer": "c17"}.')
    ] = None,
    store: StoreOption = None,
    book: talk.BookOption = None,
    cancel: talk.CancelOption = None,
    available: talk.AvailableOption = None,
    free_times: talk.FreeTimesOption = None,
    now: talk.NowOption = None,
    table: talk.TableOption = None,
) -> None:
    """Offer a run's search and bookings to a language model, as MCP tools."""
    if not all(map(find_spec, ("mcp", "fastapi", "prometheus_client"))):
        raise missing_extra("this", "mcp")
    if port is None and host != "127.0.0.1":
        raise RejoinderError("--host is for HTTP. Give --port too.")
    if port is not None and caller:
        raise RejoinderError("--caller is for stdio. Over HTTP, send the header Rejoinder-Caller.")
    from rejoinder.agent.agent import Agent
    from rejoinder.agent.conversation import parse_caller
    from rejoinder.store.database import default_store
    from rejoinder.web import mcp_server

    with redirect_stdout(sys.stderr):  # what a hook's module prints is no message
        given = talk.loading_arguments(
            now, table, book=book, cancel=cancel, available=available, free_times=free_times
        )
        loading = {name: value for name, value in given.items() if value is not None}
        agent = Agent.load(run, store=store or default_store(run), **loading)
    if port is None:
        mcp_server.serve_stdio(agent, parse_caller(caller))
    else:
        mcp_server.serve_http(agent, host, port, token, say)
