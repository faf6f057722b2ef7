"""`train`, `agent` and `settings`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from rejoinder.cli.shared import (
    JsonOption,
    OutOption,
    ResumeOption,
    RunArgument,
    SetOption,
    parse_settings,
    print_in_words,
    print_json,
    print_scores,
    say,
    training_progress,
)
from rejoinder.cli.talk import (
    AvailableOption,
    BookOption,
    CancelOption,
    FreeTimesOption,
    NowOption,
    StoreOption,
    TableOption,
    loading_arguments,
)
from rejoinder.commands import join_command
from rejoinder.errors import RejoinderError

if TYPE_CHECKING:
    from rejoinder.dialogue.environment.errors import Noise
    from rejoinder.runs.folder import Run

app = typer.Typer()

DataOption = Annotated[
    Path | None, Option(metavar="DIR", help="The corpus's folder. [default: download MultiWOZ once]")
]
USERS = (
    "agenda (many styles), plain (one), vhus (learned), shopper, mixed (agenda and shopper), or module:Class."
)
RULES = (
    "guided (only true acts, completed by rules), bare (the policy chooses all), "
    "or paper (bare, with the VRB paper's own state and the logs as they are)."
)
NOISES = "reader (the text reader's own errors), or the chance that an act is dropped or its value confused."


def parse_noise(text: str) -> "Noise":
    try:
        return "reader" if text == "reader" else float(text)
    except ValueError:
        raise RejoinderError(f"noise is {text!r}. It is a chance, from 0 to 1, or else reader.") from None


@app.command()
def train(
    task: Annotated[
        str | None, Option(help="town, multiwoz, sgd, or a task file or folder. [default: town]")
    ] = None,
    data: DataOption = None,
    method: Annotated[
        str | None, Option(help="vrb, gdpl, ppo, bc, acer, aldm, gp-mbcm or module:Class. [default: vrb]")
    ] = None,
    user: Annotated[str | None, Option(help=f"{USERS} [default: mixed]")] = None,
    rules: Annotated[str | None, Option(help=f"{RULES} [default: guided]")] = None,
    seed: Annotated[
        int | None, Option(min=0, help="The same seed gives the same weights. [default: 0]")
    ] = None,
    turns: Annotated[int | None, Option(min=0, help="Simulated turns to learn from.")] = None,
    noise: Annotated[
        str | None, Option(metavar="reader|P", help=f"{NOISES} In 3 of 4 dialogues. [default: reader]")
    ] = None,
    demonstrations: Annotated[int | None, Option(help="Learn from only this many dialogues.")] = None,
    settings: SetOption = None,
    out: OutOption = None,
    resume: ResumeOption = False,
    words: Annotated[
        bool | None, Option(help="Score it in words too. [default: unless --json]", show_default=False)
    ] = None,
    json: JsonOption = False,
) -> None:
    """Train a dialogue policy, and score it."""
    changes = parse_settings(settings)
    from rejoinder.training.policy.dialogue import train

    started: list[Run] = []

    def announce(run: "Run") -> None:
        started.append(run)
        for line in (*run.record.notes, f"Training {run.record.method} into {run.path}"):
            say(line)

    try:
        with training_progress() as watch:
            run = train(
                task, data=data, method=method, user=user, rules=rules, seed=seed, turns=turns,
                noise=None if noise is None else parse_noise(noise), demonstrations=demonstrations,
                settings=changes, out=out, resume=resume, watch=watch, announce=announce,
            )  # fmt: skip
    except KeyboardInterrupt:
        for run in started:
            say(f"Stopped. To go on: rejoinder train --resume --out {join_command(run.path)}")
        raise typer.Exit(130) from None
    result = run.result or {}
    if result["guarded"]:
        say(
            "The last policy did worse than its start on the selection goals, so the best checkpoint is kept."
        )
    if result.get("ships") == "script":
        say("The policy did worse than the script on the selection goals, so the script plays in its place.")
    in_words = _glance_in_words(run) if words or (words is None and not json) else {}
    if json:
        return print_json({"run": str(run.path), "notes": run.record.notes, "in_words": in_words} | result)
    _print_result(run, result, in_words)


def _glance_in_words(run: "Run") -> dict[str, Any]:
    """A small sample, as the owner is waiting. The bare rules are for research, and not for chats."""
    from rejoinder.runs.dialogue import rules_of
    from rejoinder.training.evaluation.in_words.scores import evaluate_in_words

    try:
        return evaluate_in_words(run.path, conversations=20, probes=4) if rules_of(run) == "guided" else {}
    except RejoinderError as error:  # such as a database that is down; the run is whole all the same
        say(f"It was not scored in words: {error}")
        return {}


def _print_result(run: "Run", result: dict[str, Any], in_words: dict[str, Any]) -> None:
    from rejoinder.dialogue.environment.errors import noise_in_words
    from rejoinder.training.transcripts import format_transcript

    print(f"\nA simulated dialogue:\n{format_transcript(result['samples'][0])}\n")
    if in_words:
        print_in_words(in_words)
        print(f"For a larger sample: rejoinder evaluate {join_command(run.path)} --text\n")
    start = result["start"]["strict_success"]
    print(f"Scores without noise, on acts and not words (strict success was {start:.3f} at the start):")
    print_scores(result)
    if noisy := result.get("noisy"):
        print(f"With {noise_in_words(noisy['noise'])}, strict success is {noisy['strict_success']:.3f}.")
    print(f"\nTalk to it: rejoinder chat {join_command(run.path)}")


@app.command()
def agent(
    run: RunArgument,
    book: BookOption = None,
    cancel: CancelOption = None,
    available: AvailableOption = None,
    free_times: FreeTimesOption = None,
    store: StoreOption = None,
    now: NowOption = None,
    table: TableOption = None,
) -> None:
    """Answer acts with acts, one JSON object a line."""
    from rejoinder.agent.agent import Agent
    from rejoinder.agent.pipe import serve_lines

    replies = sys.stdout.buffer
    with redirect_stdout(sys.stderr):  # what a hook prints is no reply
        given = loading_arguments(
            now, table, book=book, cancel=cancel, available=available, free_times=free_times
        )
        loaded = Agent.load(run, store=store, **{name: value for name, value in given.items() if value})
        serve_lines(loaded, sys.stdin.buffer, replies)


@app.command()
def settings(method: Annotated[str, Argument(help="The method to describe.")] = "vrb") -> None:
    """List a method's settings, which --set changes, with their defaults."""
    from rejoinder.learn.methods import settings_for

    defaults = settings_for(method, {})
    for name, field in type(defaults).model_fields.items():
        print(f"{f'{name} = {getattr(defaults, name)}':<30}{field.description}")
