"""`evaluate` and `convlab`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from rejoinder.cli.dialogue import NOISES, RULES, USERS, DataOption, parse_noise
from rejoinder.cli.shared import JsonOption, SeedOption, print_in_words, print_json, print_scores
from rejoinder.cli.talk import ModelOption, NowOption, loading_arguments
from rejoinder.errors import RejoinderError

if TYPE_CHECKING:
    from rejoinder.dialogue.environment.errors import Noise

app = typer.Typer()

AgentOption = Annotated[
    str | None, Option(metavar="COMMAND", help="Score this program, which speaks one JSON object a line.")
]
TimeoutOption = Annotated[float, Option(min=0, max=1e6, help="Seconds that --agent may take for a turn.")]


@app.command()
def evaluate(
    run: Annotated[Path | None, Argument(metavar="[RUN]", help="A folder that training wrote.")] = None,
    logs: Annotated[
        Path | None, Argument(metavar="[LOGS]", help="With --text: score the understanding on these logs.")
    ] = None,
    user: Annotated[str | None, Option(help=f"{USERS} [default: as trained, or agenda]")] = None,
    rules: Annotated[str | None, Option(help=f"{RULES} [default: as trained]")] = None,
    noise: Annotated[str, Option(metavar="reader|P", help=NOISES)] = "0",
    dialogues: Annotated[
        int | None, Option(help="How many to simulate. [default: 1000, or 50 with a model as --agent]")
    ] = None,
    seed: SeedOption = 0,
    failures: Annotated[int, Option(min=0, help="Print this many failed dialogues, with their rewards.")] = 0,
    samples: Annotated[int, Option(min=0, help="Print this many dialogues, failed or not.")] = 0,
    control: Annotated[str | None, Option(help="Score zeros, random, echo or script instead.")] = None,
    expert: Annotated[bool, Option("--expert", help="Score the scripted expert on the run's task.")] = False,
    read_back: Annotated[
        bool | None, Option(help="Whether bookings await a yes. [default: for shoppers]", show_default=False)
    ] = None,
    selection: Annotated[
        bool, Option("--selection", help="Use the selection split, not the test split.")
    ] = False,
    human: Annotated[bool, Option("--human", help="Score the corpus's own test dialogues.")] = False,
    agent: Annotated[
        str | None,
        Option(
            metavar="COMMAND|URL",
            help="Score this program, which speaks one JSON object a line; or, with RUN's tools, --model on "
            "this OpenAI-compatible server.",
        ),
    ] = None,
    task: Annotated[
        str | None, Option(help="The task of --agent [default: town] or --human [default: multiwoz].")
    ] = None,
    data: DataOption = None,
    text: Annotated[
        bool,
        Option(
            "--text", help="Score in words, and name the columns that people will not be understood about."
        ),
    ] = False,
    typed: Annotated[bool, Option("--typed", help="Send --agent typed acts, with confidences.")] = False,
    llm: Annotated[
        str | None, Option(metavar="URL", help="Let a model on this OpenAI-compatible server play the user.")
    ] = None,
    model: ModelOption = None,
    trials: Annotated[int, Option(min=1, help="How often a model as --agent meets each user.")] = 4,
    concurrency: Annotated[int, Option(min=1, max=256, help="How many of them it meets at once.")] = 8,
    resume: Annotated[
        Path | None, Option(metavar="FILE", help="Keep a model's answers here, and reuse those that it has.")
    ] = None,
    now: NowOption = None,
    timeout: TimeoutOption = 60,
    json: JsonOption = False,
) -> None:
    """Score a run, or anyone's agent, with simulated users, and say why dialogues failed."""
    common: dict[str, Any] = {
        "user": user, "seed": seed, "failures": failures, "samples": samples, "selection": selection,
    }  # fmt: skip
    if dialogues is not None:
        common["dialogues"] = dialogues
    asked = _Asked(
        run=run, agent=agent, human=human, logs=logs, task=task, data=data, rules=rules,
        noise=parse_noise(noise), control=control, expert=expert, read_back=read_back, text=text, typed=typed,
        llm=llm, model=model, resume=resume, now=now, timeout=timeout, common=common,
    )  # fmt: skip
    if agent and agent.startswith(("http://", "https://")):
        scores = _evaluate_model(asked, agent, trials, concurrency)
    else:
        _check_options(asked)
        scores = _evaluate(asked)
    _report(scores, json)


@dataclass(frozen=True, kw_only=True)
class _Asked:
    """The options of `evaluate` that say what is scored, and by which users."""

    run: Path | None
    agent: str | None
    human: bool
    logs: Path | None
    task: str | None
    data: Path | None
    rules: str | None
    noise: "Noise"
    control: str | None
    expert: bool
    read_back: bool | None
    text: bool
    typed: bool
    llm: str | None
    model: str | None
    resume: Path | None
    now: str | None
    timeout: float
    common: dict[str, Any]
    """What every evaluation with simulated users takes."""

    @property
    def needs_live_agent(self) -> bool:
        """The compiled simulator has no words, no typed acts and no users in plain Python."""
        return any((self.text, self.typed, self.llm, self.model)) or _is_plain(self.common["user"])


def _check_options(asked: _Asked) -> None:
    if asked.resume and not asked.llm:
        raise RejoinderError("--resume keeps a language model's answers. Give it with --llm or --agent URL.")
    subjects = [asked.run is not None, asked.agent is not None, asked.human]
    if subjects.count(True) != 1 or (asked.run and any((asked.task, asked.data))):
        raise RejoinderError("name one of: a RUN, which holds its own task; --agent with --task; --human.")
    if (asked.logs or asked.now) and not (asked.logs and asked.text):
        raise RejoinderError("LOGS and --now score the understanding: rejoinder evaluate RUN --text LOGS.")


def _evaluate(asked: _Asked) -> dict[str, Any]:
    from rejoinder.training.evaluation import policies

    if asked.human:
        return policies.evaluate_human(asked.task or "multiwoz", asked.data)
    if asked.run and asked.logs:
        from rejoinder.training.understanding import evaluate_logs

        now = loading_arguments(asked.now)["now"]
        return evaluate_logs(asked.run, asked.logs, now=now, failures=asked.common["failures"])
    if asked.run and not asked.needs_live_agent:
        return policies.evaluate(
            asked.run, rules=asked.rules, noise=asked.noise, control=asked.control, expert=asked.expert,
            read_back=asked.read_back, **asked.common,
        )  # fmt: skip
    return _evaluate_live(asked)


def _evaluate_live(asked: _Asked) -> dict[str, Any]:
    """A run's live agent, or another program, one turn at a time."""
    if asked.rules or asked.expert or asked.read_back is not None or (asked.control and not asked.run):
        raise RejoinderError(
            "--control needs a run. --rules, --expert and --read-back also need the simulator's users."
        )
    from rejoinder.training.outside.evaluation import evaluate_agent

    scores = evaluate_agent(
        asked.run or asked.agent, asked.task or "town", data=asked.data, noise=asked.noise, llm=asked.llm,
        model=asked.model, text=asked.text, typed=asked.typed, resume=asked.resume, timeout=asked.timeout,
        control=asked.control, **asked.common,
    )  # fmt: skip
    if asked.run and asked.text:
        scores["in_words"] = _in_words(asked.run, asked.control, asked.common)
    return scores


def _evaluate_model(asked: _Asked, url: str, trials: int, concurrency: int) -> dict[str, Any]:
    not_for_a_model = (
        asked.logs, asked.rules, asked.noise, asked.control, asked.expert, asked.read_back, asked.human,
        asked.task, asked.data, asked.text, asked.typed, asked.llm, asked.now,
    )  # fmt: skip
    if not (asked.run and asked.model) or any(not_for_a_model):
        raise RejoinderError(
            "write: rejoinder evaluate RUN --agent URL --model NAME. It also takes --dialogues, --trials, "
            "--concurrency, --resume, --user, --seed, --selection, --failures, --samples and --json."
        )
    from rejoinder.training.outside.model_agent import evaluate_model

    return evaluate_model(
        asked.run,
        url,
        asked.model,
        trials=trials,
        concurrency=concurrency,
        resume=asked.resume,
        **asked.common,
    )


def _report(scores: dict[str, Any], json: bool) -> None:
    if json:
        print_json(scores)
    else:
        _print_evaluation(scores)
    if stopped := scores.get("stopped"):
        raise RejoinderError(f"stopped early: {stopped}")


def _in_words(run: Path, control: str | None, common: dict[str, Any]) -> dict[str, Any]:
    from rejoinder.training.evaluation.in_words.scores import MOST_CONVERSATIONS, evaluate_in_words

    count = min(common.get("dialogues") or MOST_CONVERSATIONS, MOST_CONVERSATIONS)
    return evaluate_in_words(
        run, control=control, conversations=count, seed=common["seed"], failures=common["failures"]
    )


def _print_evaluation(scores: dict[str, Any]) -> None:
    from rejoinder.dialogue.formats.writing import format_acts
    from rejoinder.training.transcripts import format_transcript

    if words := scores.get("in_words"):
        print_in_words(words)
        print("\nWith simulated users, whose wordings are few:")
    for transcript in (*scores.get("samples", []), *scores.get("failed", [])):
        print(format_transcript(transcript), end="\n\n")
    for misread in scores.get("misread", []):
        wrong = [f"{side:<8}{format_acts(misread[side])}" for side in ("missed", "extra") if misread[side]]
        print(f"typed   {misread['text']}", *wrong, "", sep="\n")
    print_scores(scores)
    _print_breakdown(scores)
    _print_pass_rates(scores)


def _print_pass_rates(scores: dict[str, Any]) -> None:
    for error, count in scores.get("model_errors", {}).items():
        print(f"\nDialogues lost because {error} ({count:,})")
    for number, (name, rates) in enumerate(scores.get("pass^k", {}).items()):
        if number == 0:
            print("\n" + "".join(f"  {'pass^' + k:<18}" for k in rates) + "  (95% intervals)")
        print(
            "".join("  {mean:.2f} ({low:.2f}-{high:.2f})  ".format(**rate) for rate in rates.values()),
            "",
            name,
        )


@app.command()
def convlab(
    run: Annotated[Path | None, Argument(metavar="[RUN]", help="A run on MultiWOZ.")] = None,
    agent: AgentOption = None,
    data: DataOption = None,
    dialogues: Annotated[int, Option(min=1, help="How many to hold.")] = 1000,
    seed: Annotated[int, Option(min=0, max=2**31, help="Of the first dialogue.")] = 100_000,
    failures: Annotated[int, Option(min=0, help="Print this many failed dialogues.")] = 0,
    timeout: TimeoutOption = 60,
    json: JsonOption = False,
) -> None:
    """Score a run, or any agent, with ConvLab-3's user and evaluator."""
    from rejoinder.dialogue.formats.writing import format_acts
    from rejoinder.integrations.convlab_judge import evaluate_with_convlab

    scores = evaluate_with_convlab(
        run, agent=agent, data=data, dialogues=dialogues, seed=seed, failures=failures, timeout=timeout
    )
    if json:
        return print_json(scores)
    for log in scores["failed"]:
        said = [(side, acts) for turn in log["turns"] for side, acts in turn.items()]
        lines = [
            f"{side:<8}{format_acts([(i, d, s or 'none', v) for i, d, s, v in acts])}" for side, acts in said
        ]
        print(f"seed    {log['seed']}", f"goal    {log['goal']}", *lines, "", sep="\n")
    print_scores(scores)


def _is_plain(user: str | None) -> bool:
    if ":" not in (user or ""):
        return False
    from rejoinder.training.outside.evaluation import plain_user

    return plain_user(user) is not None


def _print_breakdown(scores: dict[str, Any]) -> None:
    for key in ("failures_by_cause", "failures_by_domain"):
        if counts := scores.get(key):
            print(
                f"\n{key.replace('_', ' ').capitalize()}: " + ", ".join(f"{k} {n}" for k, n in counts.items())
            )
    if styles := scores.get("by_style"):
        print(f"\n  {'style':<20}{'dialogues':>10}{'strict':>8}{'F1':>7}{'turns':>7}")
        for name, of in styles.items():
            figures = (
                f"{of['dialogues']:>10}{of['strict_success']:>8.3f}{of['inform_f1']:>7.3f}{of['turns']:>7.1f}"
            )
            print(f"  {name:<20}{figures}")
