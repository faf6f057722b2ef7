"""The measurements behind docs/cases.md: baselines, typed questions, manners, and growth with size."""

import tempfile
from collections import Counter
from itertools import product
from pathlib import Path
from typing import Any

import tomlkit

from rejoinder.experiments.benchmark.processes import REJOINDER, timed
from rejoinder.files import read_toml, write_bytes
from rejoinder.story.case import DEFAULT_CASE, case_path, load_case
from rejoinder.story.detectives import (
    GENTLE,
    HARD,
    ScriptedDetective,
    dialogue_seeds,
    interview_for,
    play_out,
    scores_of,
)
from rejoinder.story.environment import Interview
from rejoinder.story.fear import BANDS
from rejoinder.story.game import KINDS, Option
from rejoinder.story.recordings import append_recordings, played_by, record
from rejoinder.story.schema import Case
from rejoinder.story.typed import Guess, TypedMoves
from rejoinder.talk.understanding.closeness import SentenceMatcher
from rejoinder.training.story.training import DIALOGUES, SELECTION, score, train_detective

PARAPHRASES = Path(__file__).with_name("paraphrases.toml")
TEACHERS = {"gentle": GENTLE, "hard": HARD}


def tuned_rule(case: Case, confirms: bool = False) -> ScriptedDetective:
    """The best rule "PACIFY from band b up" on the selection dialogues, touchy questions first or last.

    With `confirms`, it may also CONFIRM at a fixed interval and SHOW its evidence.
    In a mystery it may always do both, and PRESS.
    """
    env, seeds = interview_for(case, GENTLE), dialogue_seeds(0, SELECTION, DIALOGUES)
    extras = list(product(range(5), (False, True))) if confirms else [(0, False)]
    rules = [
        ScriptedDetective(band, confirm_every=every, shows=shows, touchy_first=first)
        for band, (every, shows), first in product(range(1, len(BANDS) + 1), extras, (False, True))
    ]
    if case.culprits:
        rules = [
            ScriptedDetective(band, every, len(BANDS) - 1, shows=True, shows_first=first, pursues=pursues)
            for band, every, first, pursues in product((1, 2), (0, 2, 4), (False, True), (False, True))
        ]
    return min(rules, key=lambda rule: scores_of(env, play_out(env, rule, seeds).final)["cost"])


def compare_detectives(case: str | Path = "lighthouse", seed: int = 0) -> dict[str, dict[str, Any]]:
    """The default detective beside one trained without CONFIRM and two tuned rules, on the same dialogues."""
    story = load_case(case)
    rules = {"pacify rule": tuned_rule(story), "pacify and confirm rule": tuned_rule(story, confirms=True)}
    with tempfile.TemporaryDirectory() as folder:
        return {
            "default": train_detective(case, seed=seed, out=Path(folder, "default")),
            "without confirm": train_detective(
                case, seed=seed, without=["confirm"], out=Path(folder, "without")
            ),
        } | {name: score(story, rule) | {"rule": rule._asdict()} for name, rule in rules.items()}


def compare_on_mystery(case: str | Path = "orchard", seeds: int = 5) -> dict[str, dict[str, Any]]:
    """The default detective on each seed, beside one trained without SHOW and PRESS and the tuned rule."""
    story = load_case(case)
    runs: dict[str, Any] = {f"seed {seed}": {"seed": seed} for seed in range(seeds)}
    runs["without show and press"] = {"without": ["show", "press"]}
    with tempfile.TemporaryDirectory() as folder:
        results = {name: train_detective(case, out=Path(folder, name), **how) for name, how in runs.items()}
    return results | {"rule": score(story, rule := tuned_rule(story)) | {"rule": rule._asdict()}}


def measure_typing(wordings: str | Path = PARAPHRASES, also: bool = True) -> dict[str, dict[str, float]]:
    """What becomes of wordings of `orchard`'s questions, and of others, with every question open at once.

    Each is put to every suspect who has that question. Without `also`, the case's own are left out.
    """
    case, written = load_case("orchard"), read_toml(Path(wordings))
    if not also:
        case = case.model_copy(update={"facts": [f.model_copy(update={"also": ()}) for f in case.facts]})
    typed = TypedMoves(case, SentenceMatcher)
    menus = [_whole_menu(typed, suspect) for suspect in range(len(case.cast))]
    questions, others = Counter[str](), Counter[str]()
    for number, fact in enumerate(case.facts):
        (suspect,), name = case.witnesses(fact), fact.id or ""
        for text in written.get(name) or written[name.partition(".")[0]]:
            questions[_outcome(typed.guess(menus[suspect], suspect, text), number)] += 1
    for (suspect, menu), text in product(enumerate(menus), written["none"]):
        others[_outcome(typed.guess(menu, suspect, text), -1)] += 1
    return {"questions": _shares(questions), "others": _shares(others)}


def _whole_menu(typed: TypedMoves, suspect: int) -> list[Option]:
    return [
        Option(act, suspect, fact, "", None) for act, fact in dict(typed.wordings(suspect)) if act in KINDS
    ]


def _shares(counts: Counter[str]) -> dict[str, float]:
    return {"count": counts.total()} | {name: times / counts.total() for name, times in counts.items()}


def _outcome(guess: Guess, meant: int) -> str:
    found = [one.fact == meant for one in guess.options]
    if guess.sure:
        return "asked" if found[0] else "another asked"
    return "offered" if any(found) else "missed"


def record_scripted(
    case: str | Path, teacher: ScriptedDetective, path: Path, count: int = 10, seed: int = 0
) -> None:
    """Record a scripted teacher, as `story play --record` records a person."""
    story = load_case(case)
    takes = played_by(Interview.of(story), teacher, dialogue_seeds(seed, 7, count))
    append_recordings(path, [record(story, draw, moves) for draw, moves in takes])


def learn_manners(
    case: str | Path = "lighthouse", seed: int = 0, method: str = "vrb"
) -> dict[str, dict[str, Any]]:
    """A detective for each teacher, from ten scripted interrogations."""
    results = {}
    with tempfile.TemporaryDirectory() as folder:
        for name, teacher in TEACHERS.items():
            recordings = Path(folder, f"{name}.jsonl")
            record_scripted(case, teacher, recordings, seed=seed)
            results[name] = train_detective(
                case, method=method, recordings=recordings, seed=seed, out=Path(folder, name)
            )
    return results


def measure_growth(factors: tuple[int, ...] = (1, 10)) -> list[dict[str, Any]]:
    """Train on the paper's case with `factor` times the facts and topics, each in a process of its own.

    `seconds` is for the whole command, with its start and any compilation.
    """
    rows, names = [], ("correct_rate", "steps", "optimal_steps", "turns_trained", "train_seconds")
    for factor in factors:
        with tempfile.TemporaryDirectory() as folder:
            write_enlarged(case := Path(folder, "case.toml"), factor)
            run = timed([*REJOINDER, "story", "train", case, "--out", Path(folder, "run"), "--json"])
            sizes = {"factor": factor, "seconds": run.seconds, "facts": len(load_case(case).facts)}
        rows.append(sizes | {"peak_megabytes": run.megabytes} | {name: run.json()[name] for name in names})
    return rows


def write_enlarged(path: Path, factor: int) -> None:
    """Write the paper's case `factor` times over, each copy with topics of its own."""
    tables, copies = read_toml(case_path(DEFAULT_CASE)), range(1, factor + 1)
    tables["topics"] = {f"{name} {n}": effect for n in copies for name, effect in tables["topics"].items()}
    tables["facts"] = [
        fact
        | {
            "question": f"{fact['question']} ({n})",
            "topics": [f"{name} {n}" for name in fact.get("topics", [])],
        }
        for n in copies
        for fact in tables["facts"]
    ]
    write_bytes(path, tomlkit.dumps(tables).encode())
