"""`rejoinder story`: a detective who learns to question a suspect who lies."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option, Typer

from rejoinder.cli.shared import (
    JsonOption,
    OutOption,
    ResumeOption,
    RunArgument,
    SeedOption,
    SetOption,
    parse_settings,
    print_json,
    print_scores,
    say,
    training_progress,
)
from rejoinder.errors import RejoinderError

app = Typer(
    help="Teach a detective to question a suspect who lies.", no_args_is_help=True, rich_markup_mode=None
)

_CASE = "A case's TOML file, or a shipped case: orchard, cake, lighthouse or cards."
CaseArgument = Annotated[str, Argument(metavar="CASE", help=_CASE)]
SourceArgument = Annotated[str, Argument(metavar="RUN_OR_CASE", help=f"A story run. {_CASE}")]
SuspectOption = Annotated[
    str | None,
    Option(
        metavar="PERSONALITY", help="For every suspect: bold, cowardly, unknown, or one of the case's own."
    ),
]


@app.command()
def new(
    path: Annotated[Path, Argument(help="The TOML file to write.")],
    like: Annotated[str, Option(metavar="CASE", help=_CASE)] = "lighthouse",
) -> None:
    """Start a case of your own from a copy of a shipped one."""
    from rejoinder.story.case import copy_case

    copy_case(like, path)
    say(f"Wrote {path}. Edit it, then: rejoinder story check {path}")


@app.command()
def check(case: CaseArgument, suspect: SuspectOption = None, json: JsonOption = False) -> None:
    """List a case's mistakes and what is out of reach, and prove that each culprit can be convicted."""
    from rejoinder.experiments.story.training import describe_case

    result = describe_case(case, suspect)
    _report(result, json)
    if result["flaws"]:
        raise RejoinderError("\n".join(f"{case}: {flaw}" for flaw in result["flaws"]))
    for key, steps in () if json else result["convictions"].items():
        print(f"{key} can be convicted within {steps} steps, whatever is drawn, and is not given away.")


@app.command()
def train(
    case: Annotated[str | None, Argument(metavar="CASE", help=f"{_CASE} [default: cards]")] = None,
    suspect: SuspectOption = None,
    method: Annotated[
        str | None,
        Option(help="ppo learns from rewards; vrb, gdpl, bc from recordings. [default: ppo, or vrb]"),
    ] = None,
    recordings: Annotated[
        Path | None, Option(metavar="FILE", help="What `story play --record` wrote.")
    ] = None,
    without: Annotated[list[str] | None, Option(metavar="ACT", help="Forbid an act; repeatable.")] = None,
    seed: Annotated[
        int | None, Option(min=0, help="The same seed gives the same result. [default: 0]")
    ] = None,
    turns: Annotated[
        int | None, Option(min=0, help="Simulated turns to learn from. [default: by the case]")
    ] = None,
    changes: SetOption = None,
    out: OutOption = None,
    resume: ResumeOption = False,
    json: JsonOption = False,
) -> None:
    """Train a detective who sees only the bands of fear, the answers and her own past acts."""
    from rejoinder.training.story.training import train_detective

    settings = parse_settings(changes) | ({} if turns is None else {"turns": turns})
    with training_progress() as watch:
        result = train_detective(
            case,
            suspect=suspect,
            without=without or (),
            method=method,
            recordings=recordings,
            seed=seed,
            settings=settings,
            out=out,
            resume=resume,
            watch=watch,
        )
    _report(result, json)
    say(f"Saved in {result['run']}. Next: rejoinder story play {result['run']} --as watcher")


@app.command()
def evaluate(
    run: RunArgument,
    suspect: SuspectOption = None,
    dialogues: Annotated[int, Option(min=1, max=10_000, help="Interrogations to score.")] = 1000,
    seed: SeedOption = 0,
    json: JsonOption = False,
) -> None:
    """Score a trained detective, if you like against another personality."""
    from rejoinder.training.story.training import evaluate_detective

    _report(evaluate_detective(run, suspect=suspect, dialogues=dialogues, seed=seed), json)


@app.command()
def play(
    source: SourceArgument = "cards",
    role: Annotated[
        Literal["detective", "suspect", "watcher"], Option("--as", help="Your part. The last two need a run.")
    ] = "detective",
    suspect: SuspectOption = None,
    record: Annotated[
        Path | None, Option(metavar="FILE", help="Add your interrogation to this file.")
    ] = None,
    seed: Annotated[int | None, Option(min=0, help="Fixes what is hidden. [default: new each time]")] = None,
) -> None:
    """Question the suspects, be questioned by the learned detective, or watch her. Works on a pipe too."""
    from rejoinder.cli.story_play import play_in_terminal

    play_in_terminal(source, role, suspect, record, seed)


@app.command()
def export(
    source: SourceArgument = "cards",
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write into.")] = Path("export"),
    force: Annotated[bool, Option("--force", help="Replace an earlier export.")] = False,
    seed: SeedOption = 0,
    json: JsonOption = False,
) -> None:
    """Write the game as Ink, as a JavaScript module and as one web page; from a run, with its detective."""
    from rejoinder.training.story.export import export_story

    paths = [str(path) for path in export_story(source, out, seed=seed, force=force)]
    print_json({"files": paths}) if json else print("\n".join(paths))


@app.command()
def paper(
    case: CaseArgument = "cards",
    seeds: Annotated[int, Option(min=1, max=10_000, help="Tables to learn for each case.")] = 30,
    discount: Annotated[
        float | None, Option(min=0, max=1, help="The paper gives none. [default: 0.9]")
    ] = None,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the figures.")] = Path("figures"),
    transcript: Annotated[
        int | None, Option(min=1, max=5, metavar="N", help="Also print the dialogue of case N.")
    ] = None,
    json: JsonOption = False,
) -> None:
    """Run the five cases of Chen, Kao and Soo (2013) with their learner, and draw their figures."""
    from rejoinder.experiments.story.paper import run_paper
    from rejoinder.story.tabular import Learner

    with training_progress() as watch:
        learner = Learner() if discount is None else Learner(discount=discount)
        result = run_paper(case, seeds=seeds, learner=learner, out=out, watch=watch)
    if json:
        return print_json(result)
    if transcript:
        print(*result["cases"][transcript - 1]["transcript"], "", sep="\n")
    print(f"{'case':<26}{'correct':>12}{'paper':>7}{'steps':>14}{'paper':>7}{'CONFIRM':>9}{'PACIFY':>8}")
    for row in result["cases"]:
        print(
            "{case} {setting:<24}{correct_rate:5.2f} ± {correct_rate_sd:.2f}{paper_correct_rate:7.2f}"
            "{steps:7.1f} ± {steps_sd:4.1f}{paper_steps:7}{confirms:9.1f}{pacifies:8.1f}".format(**row)
        )
    print(f"Mean ± standard deviation over {seeds} seeds. Figures: {', '.join(result['figures'])}")


def _report(result: Mapping[str, Any], json: bool) -> None:
    for note in result.get("notes", []):
        say(f"Note: {note}")
    if json:
        return print_json(result)
    print_scores(result)
    print_scores({act.upper(): count for act, count in result.get("acts", {}).items()})
