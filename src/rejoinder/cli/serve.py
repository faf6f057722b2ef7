"""`serve`, and the commands that read its store."""

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer
from typer import Argument, Option

from rejoinder.cli import talk
from rejoinder.cli.shared import RunArgument, print_json, print_json_line, say
from rejoinder.errors import RejoinderError, missing_extra

if TYPE_CHECKING:
    from sqlalchemy import Engine

app = typer.Typer()

StoreOption = Annotated[
    str | None,
    Option(
        metavar="URL",
        envvar="REJOINDER_STORE",
        help="postgresql://USER:PASSWORD@HOST/NAME, or a SQLite file. [default: in your data folder]",
    ),
]


@app.command()
def serve(
    run: RunArgument,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    host: Annotated[
        str, Option(help="An address other than loopback needs a token or --public.")
    ] = "127.0.0.1",
    token: Annotated[
        str | None, Option(envvar="REJOINDER_TOKEN", help="A secret that every API request must carry.")
    ] = None,
    public: Annotated[bool, Option("--public", help="Let anyone chat, with no token.")] = False,
    embed: Annotated[
        list[str] | None, Option(metavar="ORIGIN", help="A site that may frame the page; repeatable.")
    ] = None,
    store: StoreOption = None,
    workers: Annotated[int, Option(min=1, help="Processes that share the port and the store.")] = 1,
    log: Annotated[
        bool, Option("--log", help="Keep transcripts, for the page /review and `export`.")
    ] = False,
    review_token: Annotated[
        str | None,
        Option(envvar="REJOINDER_REVIEW_TOKEN", help="Opens /review. [default: made once, and printed]"),
    ] = None,
    conversations: Annotated[int, Option(min=1, help="The most that may be open at once.")] = 10_000,
    expiry: Annotated[
        float | None,
        Option(min=1, help="Seconds of silence that end a conversation. [default: 1800; a week for a story]"),
    ] = None,
    book: talk.BookOption = None,
    cancel: talk.CancelOption = None,
    available: talk.AvailableOption = None,
    free_times: talk.FreeTimesOption = None,
    handoff: talk.HandoffOption = None,
    now: talk.NowOption = None,
    table: talk.TableOption = None,
    llm: talk.LlmOption = None,
    model: talk.ModelOption = None,
    llm_always: talk.AlwaysOption = False,
) -> None:
    """Serve a dialogue or story run: an HTTP API and a web page."""
    _require_extra()
    from rejoinder.web.server import serve

    loading = talk.loading_arguments(
        book=book,
        cancel=cancel,
        available=available,
        free_times=free_times,
        handoff=handoff,
        now=now,
        table=table,
        llm=llm,
        model=model,
        llm_always=llm_always,
    )
    serve(
        run, host=host, port=port, workers=workers, token=token, public=public, embed=embed or (),
        store=store, log=log, review_token=review_token, conversations=conversations, expiry=expiry,
        notify=say, **loading,
    )  # fmt: skip


@app.command()
def export(run: RunArgument, store: StoreOption = None) -> None:
    """Print the transcripts that `serve --log` kept, with your corrections, as logs to train on."""
    _require_extra()
    engine, bot = _open_store(run, store)
    from rejoinder.web.transcripts import Transcripts

    written = 0
    for line in Transcripts(engine, bot).export():
        print_json_line(line)
        written += 1
    say(f"Conversations: {written:,}." + " Only `serve --log` keeps transcripts." * (not written))


@app.command()
def bookings(
    run: RunArgument,
    store: StoreOption = None,
    cancel: Annotated[
        str | None,
        Option(metavar="KEY", help="Instead, cancel this booking and free its time. No hook is called."),
    ] = None,
) -> None:
    """Print every booking in the store, and what became of it, as a line of JSON."""
    from rejoinder.store.ledger import Ledger

    ledger = Ledger(*_open_store(run, store))
    if cancel is None:
        for entry in ledger.history():
            print_json(entry)
    elif ledger.mark(cancel, "cancelled"):
        say("Cancelled. No hook was called, and the customer has not been told.")
    else:
        raise RejoinderError(
            f"--cancel {cancel}: no open booking has this key. Copy its `key` from the list."
        )


@app.command()
def erase(
    run: RunArgument,
    who: Annotated[
        str, Argument(help="A phone number, an email, a name, a reference, or a value of `caller`.")
    ],
    store: StoreOption = None,
    yes: Annotated[
        bool, Option("--yes", help="Erase what is found. Without this it is only listed.")
    ] = False,
) -> None:
    """Erase a customer's conversations and transcripts, and their details from their bookings."""
    from rejoinder.store import erasure

    engine, bot = _open_store(run, store)
    traces = erasure.find_traces(engine, bot, who)
    print_json(msgspec.to_builtins(traces))
    found = f"Conversations: {len(traces.conversations):,}. Bookings: {len(traces.bookings):,}."
    if not (yes and traces.conversations):
        return say(
            f"{found} Nothing is erased." + (" Add --yes to erase them." if traces.conversations else "")
        )
    erasure.erase(engine, bot, set(traces.conversations))
    say(f"{found} Erased. The bookings keep their times. Your own desk and earlier exports are not reached.")


def _open_store(run: Path, store: str | None) -> tuple["Engine", str]:
    from rejoinder.runs.dialogue import task_of
    from rejoinder.runs.folder import Run
    from rejoinder.store.database import connect, default_store

    task = task_of(Run.open(run, "dialogue"), with_dialogues=False)
    return connect(store or default_store(run), create=False), task.name


def _require_extra() -> None:
    if not all(map(find_spec, ("fastapi", "uvicorn", "prometheus_client", "xlsxwriter"))):
        raise missing_extra("this", "serve")
