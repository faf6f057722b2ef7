"""`task new`, `task check` and `score`."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from rejoinder.cli.shared import JsonOption, RunArgument, print_json, print_scores, say
from rejoinder.errors import RejoinderError

app = typer.Typer()
task_app = typer.Typer(help="Describe a task of your own, and check it.", no_args_is_help=True)
app.add_typer(task_app, name="task")


@task_app.command()
def new(
    paths: Annotated[
        list[str], Argument(metavar="PATH...", help="Tables, their folder, or a database's URL or '$NAME'.")
    ],
    out: Annotated[
        Path | None, Option(help="The file to write. [default: task.toml beside the tables]")
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace that file if it exists.")] = False,
    json: JsonOption = False,
) -> None:
    """Write a commented task file with guesses from your tables, and check it."""
    from rejoinder.tasks.schema.drafting import new_task
    from rejoinder.training.evaluation.checking import check_task

    path = new_task(*paths, out=out, force=force)
    say(f"Wrote {path}. Its choices are guesses: read it.")
    _report({"task": str(path)} | check_task(path), json)


@task_app.command()
def check(
    path: Annotated[str, Argument(metavar="PATH", help="A task file, its folder, or a unified data.zip.")],
    data: Annotated[Path | None, Option(metavar="DIR", help="As for `train`.")] = None,
    json: JsonOption = False,
) -> None:
    """Show what is read of a task, or else every problem with its file, row and remedy."""
    from rejoinder.training.evaluation.checking import check_task

    _report({"task": path} | check_task(path, data), json)


@app.command()
def score(
    run: RunArgument,
    logs: Annotated[Path | None, Argument(metavar="[LOGS]", help="Dialogues, as a task's logs are.")] = None,
    worst: Annotated[int, Option(min=0, help="Print this many dialogues; --json gives them all.")] = 5,
    shuffled: Annotated[
        bool,
        Option(
            "--shuffled", help="Test the scorer on LOGS, or the run's test split, against shuffled copies."
        ),
    ] = False,
    json: JsonOption = False,
) -> None:
    """Find the logged dialogues that most likely failed, and score how usual each of their turns is."""
    if logs is None and not shuffled:
        raise RejoinderError("name the logs to score: rejoinder score RUN LOGS.")
    from rejoinder.training.evaluation import reward as scoring

    found = scoring.score(run, logs) if logs and not shuffled else scoring.rank_against_shuffled(run, logs)
    for note in found["notes"]:
        say(note)
    if json:
        print_json(found)
    elif shuffled:
        print("How often the true dialogue ranks above its shuffled copy:")
        print_scores(found)
    else:
        for dialogue in found["dialogues"][:worst]:
            _print_dialogue(dialogue)
        print(f"{len(found['dialogues']):,} dialogues; a turn scores {found['mean']:.2f} on average.")
        print("A turn's score says how usual its acts are. It hardly tells what people think of the turn.")


def _print_dialogue(dialogue: dict[str, Any]) -> None:
    from rejoinder.dialogue.formats.writing import format_acts
    from rejoinder.tasks.values import as_text

    print(f"{dialogue['id']} ({dialogue['place']}): success {dialogue['success']:.2f}")
    for sign, count in dialogue["signs"].items():
        print(f"  {sign}: {count}")
    for turn in dialogue["turns"]:
        mark = f"{turn['score']:.2f}" if "score" in turn else ""
        print(f"{mark:>8}  {turn['speaker']:<8}{format_acts(turn['acts'])}")
        remarks = [f'"{as_text(turn["text"])}"'] * bool(turn["text"])
        if turn.get("misplaced"):
            remarks.append(f"untrue or out of place: {', '.join(turn['misplaced'])}")
        if "score" in turn and turn["score"] <= dialogue["score"]:
            remarks.append(f"the policy would: {', '.join(turn['expected'])}")
        for remark in remarks:
            print(f"{'':<18}{remark}")
    print()


def _report(found: dict[str, Any], json: bool) -> None:
    problems = found["problems"]
    if json:
        print_json(found)
    elif not problems:
        _print_task(found)
    if problems:
        say("\n".join([*problems, f"{len(problems):,} problem{'s' * (len(problems) > 1)} to mend."]))
        raise typer.Exit(1)


def _print_task(found: dict[str, Any]) -> None:
    from rich.cells import cell_len, set_cell_size

    print(f"Task {found['name']}")
    for name, domain in found["domains"].items():
        print(f"\n{name}: {_source(domain)}")
        width = max(map(cell_len, domain["slots"]))
        for slot, about in domain["slots"].items():
            roles = ", ".join(about["roles"])
            print(f"  {set_cell_size(slot, width)}  {roles:<17}{about['kind']:<11}{_values(about)}")
        for sentence in domain["calendar"]:
            print(f"  {sentence}")
    splits = ", ".join(f"{count:,} {split}" for split, count in found["dialogues"].items())
    logs = f"{splits}; {found['goals']:,} with goals" if splits else "none, so a scripted expert demonstrates"
    print(f"\nLogged dialogues: {logs}.")
    for note in found["notes"]:
        print(f"Note: {note}")
    print(f"\nNo problems. Next: rejoinder train --task {shlex.quote(found['task'])}")


def _source(domain: dict[str, Any]) -> str:
    if not domain["table"]:
        return "a form" if domain["form"] else "no table"
    parts = [f"{domain['rows']:,} rows of {domain['table']}"]
    if domain["owner"]:
        parts.append(f"each is seen only by its {domain['owner']}")
    parts += [f"{slot} names a row of {other}" for slot, other in domain["links"].items()]
    return "; ".join(parts)


def _values(about: dict[str, Any]) -> str:
    if "range" in about:
        shown = f"from {' to '.join(about['range']) or 'nothing'} {about['unit']}".rstrip()
        shown = f"{about['compare']}, {shown}" if "compare" in about else shown
    else:
        shown = "; ".join(about["examples"])
        shown = shown[:50] + " ..." * (len(shown) > 50 or about["values"] > len(about["examples"]))
    unknown = f" and {about['unknown']:,} unknown" * bool(about["unknown"])
    return f"{about['values']:,} value{'s' * (about['values'] != 1)}{unknown}: {shown}"
