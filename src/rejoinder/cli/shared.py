"""Options and output that several commands share."""

import re
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from time import monotonic
from typing import Annotated, Any

import orjson
from typer import Argument, Option

from rejoinder.errors import RejoinderError

RunArgument = Annotated[Path, Argument(metavar="RUN", help="A folder that training wrote.")]
JsonOption = Annotated[bool, Option("--json", help="Print exactly one JSON object on standard output.")]
SeedOption = Annotated[int, Option(min=0, help="The same seed gives the same result.")]
OutOption = Annotated[
    Path | None, Option(metavar="RUN", help="The run's folder. [default: new, under ./runs]")
]
ResumeOption = Annotated[bool, Option("--resume", help="Continue the interrupted run in --out.")]
SetOption = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="Change a setting; repeatable. See `rejoinder settings`."),
]

_SHOWN = {
    "success": "success {:.3f}",
    "turns": "turns {:.1f}",
    "estimator_accuracy": "estimator accuracy {:.2f}",
    "kl": "KL {:.2f}",
    "turns_per_second": "{:,.0f} turns/s",
}
_CONTROLS = re.compile(r"[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
"""JSON lets these stand, but a terminal would obey them."""


def parse_settings(pairs: list[str] | None) -> dict[str, Any]:
    settings = {}
    for pair in pairs or []:
        name, equals, value = pair.partition("=")
        if not equals:
            raise RejoinderError(f"--set {pair}: write it as NAME=VALUE, such as --set clip=0.1.")
        settings[name.strip().replace("-", "_")] = value.strip()
    return settings


def say(message: str) -> None:
    """Tell the person at the terminal something that is not the command's result."""
    print(message, file=sys.stderr, flush=True)


def print_json(data: Any) -> None:
    print_json_line(orjson.dumps(data) + b"\n")


def print_json_line(line: bytes) -> None:
    """Control characters are escaped, which changes no value."""
    sys.stdout.buffer.write(_CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", line.decode()).encode())
    sys.stdout.flush()


def print_scores(scores: Mapping[str, Any]) -> None:
    """Print the numbers among `scores`, one a line."""
    for name, value in scores.items():
        if isinstance(value, int | float) and not isinstance(value, bool):
            print(f"  {name.replace('_', ' '):<30}{value:>12{',' if isinstance(value, int) else ',.3f'}}")


def print_in_words(scores: Mapping[str, Any]) -> None:
    for transcript in scores["failed"]:
        for turn in transcript:
            print(f"{'typed' if turn['read'] else 'misread':<8}{turn['typed']}\n{'reply':<8}{turn['reply']}")
        print()
    print("In words, with model-written messages that hold this task's values:")
    print(f"  {scores['success']:.0%} of {scores['conversations']} conversations ended rightly, uncorrected.")
    print(f"  {scores['messages_read']:.0%} of their {scores['messages']} messages were read rightly.")
    if scores["columns"]:
        print("People may not be understood about these columns:")
    for each in scores["columns"]:
        print(f"  {each['column']}: {each['problem']}. In the task file, add {each['remedy']}")


@contextmanager
def training_progress() -> Iterator[Callable[[dict[str, float]], None]]:
    """A watcher of the training loop: a live bar on a terminal, a line every few seconds elsewhere."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress

    console = Console(stderr=True)
    columns = BarColumn(12), "{task.percentage:3.0f}%", "{task.description}"
    with Progress(*columns, console=console, refresh_per_second=4, disable=not console.is_terminal) as bar:
        task, shown_at = bar.add_task("compiling", total=1), -float("inf")

        def watch(row: dict[str, float]) -> None:
            nonlocal shown_at
            text = "  ".join(form.format(row[name]) for name, form in _SHOWN.items() if name in row)
            bar.update(task, completed=row["progress"], description=text)
            if bar.disable and (monotonic() - shown_at > 2 or row["progress"] == 1):
                shown_at = monotonic()
                say(f"{row['progress']:4.0%}  {text}")

        yield watch
