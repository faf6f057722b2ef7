"""`chat` and `test`, and the options that `serve` shares with them."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from rejoinder.cli.shared import JsonOption, RunArgument, print_json, say
from rejoinder.errors import RejoinderError

if TYPE_CHECKING:
    from rejoinder.agent.agent import Agent
    from rejoinder.agent.booking import Booking
    from rejoinder.agent.insight import Insight
    from rejoinder.talk.chat import Answer

app = typer.Typer()

_HOOK = "MODULE:FUNCTION"
BookOption = Annotated[
    str | None, Option(metavar=_HOOK, help="Your booking hook. [default: bookings are simulated]")
]
CancelOption = Annotated[str | None, Option(metavar=_HOOK, help="Your hook that cancels a booking.")]
AvailableOption = Annotated[str | None, Option(metavar=_HOOK, help="Your hook that says what is free.")]
FreeTimesOption = Annotated[
    str | None, Option(metavar=_HOOK, help="Your hook that lists the free times of your own diary.")
]
StoreOption = Annotated[
    str | None,
    Option(
        metavar="URL", help="Keep bookings in this SQLite file, or at postgresql://USER:PASSWORD@HOST/NAME."
    ),
]
HandoffOption = Annotated[str | None, Option(metavar=_HOOK, help="Your hook that passes a chat to a person.")]
NowOption = Annotated[
    str | None,
    Option(metavar="DATETIME", help="Fix the clock, as in 2027-02-09T16:00. [default: the present]"),
]
TableOption = Annotated[
    list[str] | None,
    Option(
        metavar="DOMAIN=FILE", help="Take a domain's rows from a file, and follow its changes; repeatable."
    ),
]
LlmOption = Annotated[
    str | None,
    Option(metavar="URL", help="Let this OpenAI-compatible server read the doubtful messages."),
]
ModelOption = Annotated[str | None, Option(metavar="NAME", help="The model on that server.")]
AlwaysOption = Annotated[bool, Option("--llm-always", help="Let it read every message.")]


@app.command()
def chat(
    run: RunArgument,
    show: Annotated[
        bool, Option("--show", help="Also print the acts, the belief and log D, which is no mark of quality.")
    ] = False,
    book: BookOption = None,
    cancel: CancelOption = None,
    available: AvailableOption = None,
    free_times: FreeTimesOption = None,
    handoff: HandoffOption = None,
    store: StoreOption = None,
    caller: Annotated[
        str | None, Option(metavar="JSON", help="Who is talking, as in '{\"customer\": 7}'.")
    ] = None,
    now: NowOption = None,
    table: TableOption = None,
    llm: LlmOption = None,
    model: ModelOption = None,
    llm_always: AlwaysOption = False,
) -> None:
    """Talk to a trained agent: a line in, a line out. /new starts again, and /quit or Ctrl-D ends.

    /calendar saves each standing booking here, as an .ics file.
    """
    from rejoinder.agent.conversation import parse_caller
    from rejoinder.agent.insight import explain
    from rejoinder.talk.chat import TextAgent

    hooks = {
        "book": book,
        "cancel": cancel,
        "available": available,
        "free_times": free_times,
        "handoff": handoff,
    }
    speaker = TextAgent.load(
        run, **loading_arguments(now, table, llm, model, llm_always, **hooks), store=store, notify=say
    )
    known = parse_caller(caller)
    conversation = speaker.chat(caller=known)
    say(speaker.greeting)
    for line in _typed_lines():
        if line == "/new":
            conversation = speaker.chat(caller=known)
            _print(speaker.greeting)
            continue
        if line == "/calendar":
            _save_calendar_files(speaker.agent, conversation.conversation.bookings)
            continue
        try:
            answer = conversation.say(line)
        except RejoinderError as error:
            _print(f"Sorry, {error}")
            continue
        for part in answer.text.split("\n") if sys.stdout.isatty() else [answer.text]:
            _print(part)
        if show:
            reply = answer.reply
            _show(answer, None if reply is None else explain(speaker.agent, conversation.conversation, reply))


@app.command()
def test(
    run: RunArgument,
    file: Annotated[
        Path, Argument(metavar="FILE", help="Conversations and what to expect of them, in TOML.")
    ],
    now: NowOption = None,
    table: TableOption = None,
    llm: LlmOption = None,
    model: ModelOption = None,
    llm_always: AlwaysOption = False,
    json: JsonOption = False,
) -> None:
    """Replay your conversations, and fail if one goes otherwise than expected. Bookings are simulated."""
    from rejoinder.training.evaluation.conversation_tests import check_conversations

    result = check_conversations(
        run, file, **loading_arguments(now, table, llm, model, llm_always), notify=say
    )
    if json:
        print_json(result)
    else:
        for failure in result["failures"]:
            _print(f"{failure['name']}, turn {failure['turn']}: {'; '.join(failure['faults'])}")
            for number, line in enumerate(failure["transcript"]):
                _print(f"  {'> ' * (number % 2 == 0)}{line}")
        print(f"{result['passed']} passed, {result['failed']} failed")
    raise typer.Exit(int(result["failed"] > 0))


def loading_arguments(
    now: str | None = None,
    table: list[str] | None = None,
    llm: str | None = None,
    model: str | None = None,
    llm_always: bool = False,
    **hooks: str | None,
) -> dict[str, Any]:
    """The keyword arguments of `TextAgent.load`, from the values of these options. One not given is None."""
    try:
        fixed = None if now is None else datetime.fromisoformat(now)
    except ValueError:
        raise RejoinderError(f"--now {now}: write it as 2027-02-09 or 2027-02-09T16:00.") from None
    found = {option: _hook(option, name) for option, name in hooks.items() if name is not None}
    return {
        "tables": _tables(table or []) or None,
        "now": fixed,
        "llm": llm,
        "model": model,
        "llm_always": llm_always or None,
        **found,
    }


def _tables(pairs: list[str]) -> dict[str, Path]:
    tables = {}
    for pair in pairs:
        domain, _, file = pair.partition("=")
        if not (domain and file):
            raise RejoinderError(f"--table {pair}: write it as DOMAIN=FILE, such as hotel=hotels.csv.")
        tables[domain] = Path(file).expanduser()
    return tables


def _save_calendar_files(agent: "Agent", bookings: list["Booking"]) -> None:
    from rejoinder.files import write_bytes

    saved = []
    for booking in bookings:
        if content := agent.calendar_file(booking):
            saved.append(f"booking-{booking.starts[:10]}-{booking.key[:4]}.ics")
            write_bytes(Path(saved[-1]), content)
    _print(f"Saved {', '.join(saved)}." if saved else "There is no booking with a day to save.")


def _hook(option: str, name: str) -> Callable[..., Any]:
    from pkgutil import resolve_name

    advice, option = f"For {option}() in ./desk.py, write desk:{option}.", option.replace("_", "-")
    try:
        hook = resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise RejoinderError(f"--{option} {name}: {error}. {advice}") from None
    if not callable(hook):
        raise RejoinderError(f"--{option} {name}: not a function. {advice}")
    return hook


def _typed_lines() -> Iterator[str]:
    at_terminal = sys.stdin.isatty() and sys.stdout.isatty()
    if at_terminal:
        with suppress(ImportError):
            import readline  # noqa: F401  (line editing and history)
    sys.stdin.reconfigure(errors="replace")  # type: ignore[union-attr]
    with suppress(EOFError, KeyboardInterrupt):
        while (line := input("> " if at_terminal else "").strip().lstrip("\ufeff")) != "/quit":
            if line:
                yield line


def _print(text: str) -> None:
    """One line. A table's cell or the user's own words cannot send commands to the terminal."""
    print(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text), flush=True)


def _show(answer: "Answer", insight: "Insight | None") -> None:
    from rejoinder.dialogue.formats.writing import format_acts

    _print(f"  heard   {format_acts(answer.heard)}")
    if answer.reply is not None and insight:
        _print(f"  said    {format_acts(answer.reply)}")  # type: ignore[arg-type]
        for domain, slots in insight.belief.items():
            _print(f"  belief  {domain}: {', '.join(f'{slot}={value}' for slot, value in slots.items())}")
        for diagnostic in answer.reply.diagnostics:
            _print(f"  note    {diagnostic}")
        if insight.reward is not None:
            _print(f"  reward  {insight.reward:.2f}")
