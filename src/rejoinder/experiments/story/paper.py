"""The five cases of Chen, Kao and Soo (2013), with their learner and their rewards."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rejoinder.story.case import DEFAULT_CASE, load_case
from rejoinder.story.fear import TERROR
from rejoinder.story.scene import MoveKind
from rejoinder.story.schema import Case
from rejoinder.story.tabular import Learner, PaperDialogues, PaperModel, explore, follow, learn


class PaperCase(NamedTuple):
    setting: str
    paper_correct_rate: float
    paper_steps: int
    suspect: str = "bold"
    blind: bool = False
    fear_factor: float = 1
    catch: float | None = None


TRIALS = (
    PaperCase("blind to fear", 0.41, 61, blind=True),
    PaperCase("bold", 1, 103),
    PaperCase("cowardly", 0.79, 132, suspect="cowardly"),
    PaperCase("bold, fear reward x 10", 1, 132, fear_factor=10),
    PaperCase("bold, CONFIRM pays 200", 0.79, 81, catch=200),
)


def run_paper(
    case: str | Path = DEFAULT_CASE,
    *,
    seeds: int = 30,
    learner: Learner = Learner(),  # noqa: B008 (it is immutable)
    out: str | Path | None = None,
    watch: Callable[[dict[str, float]], None] | None = None,
) -> dict[str, Any]:
    """Each case's means over the seeds, and its first seed's transcript. With `out`, draw the figures."""
    scene = load_case(case)
    models = {name: PaperModel.of(scene.varied(name)) for name in ("bold", "cowardly")}

    @lru_cache(3)
    def heard(seed: int, suspect: str, blind: bool) -> PaperDialogues:
        return explore(models[suspect], learner.dialogues, blind, np.random.default_rng(seed))

    def greedy(trial: PaperCase, seed: int) -> PaperDialogues:
        rewards, model = scene.rewards.paper, models[trial.suspect]
        changes = {"fear": rewards.fear * trial.fear_factor, "catch": trial.catch or rewards.catch}
        dialogues = heard(seed, trial.suspect, trial.blind)
        return follow(
            model,
            learn(model, dialogues, rewards.model_copy(update=changes), trial.blind, learner),
            trial.blind,
        )

    played = []
    for seed in range(seeds):
        played.append([greedy(trial, seed) for trial in TRIALS])
        if watch:
            watch({"progress": (seed + 1) / seeds})
    rows = [_row(n, models[trial.suspect], [row[n] for row in played]) for n, trial in enumerate(TRIALS)]
    for row, dialogue in zip(rows, played[0], strict=True):
        row["transcript"] = list(_transcript(scene, dialogue))
    figures = []
    if out is not None:
        from rejoinder.experiments.story.figures import draw_dialogues, draw_hazards

        panels = [
            (f"Case {n + 1}: {t.setting}", models[t.suspect], played[0][n]) for n, t in enumerate(TRIALS)
        ]
        figures = [str(draw_hazards(Path(out))), str(draw_dialogues(panels, Path(out)))]
    return {"seeds": seeds, "discount": learner.discount, "cases": rows, "figures": figures}


def _transcript(case: Case, dialogue: PaperDialogues) -> Iterator[str]:
    """In the manner of the paper's Tables 7 to 9."""
    name = case.cast[0].name
    for pair, fear, lied in zip(dialogue.pair[0], dialogue.fear[0], dialogue.lied[0], strict=True):
        act, number = divmod(pair, len(case.facts))
        fact, emotion = case.facts[number], f"Emotion: {fear / TERROR:.2f}"
        if act == MoveKind.PACIFY:
            yield f"{case.detective}: [PACIFY] {case.lines_for('pacify', 0, 0)[1][0]}"
            yield f"{name}: (Silence) [{emotion}]"
        else:
            yield f"{case.detective}: [{MoveKind(act).name}] {fact.question}"
            yield (
                f"{name}: {fact.lie} [Lie, {emotion}]" if lied else f"{name}: {fact.truth} [True, {emotion}]"
            )


def _row(number: int, model: PaperModel, dialogues: list[PaperDialogues]) -> dict[str, Any]:
    acts = [dialogue.pair[0] // len(model.known) for dialogue in dialogues]
    truths = [((act == MoveKind.ASK) & ~one.lied[0]).sum() for act, one in zip(acts, dialogues, strict=True)]
    samples = {
        "correct_rate": np.array(truths) / (~model.known).sum(),
        "steps": np.array([len(act) for act in acts]),
        "confirms": np.array([(act == MoveKind.CONFIRM).sum() for act in acts]),
        "pacifies": np.array([(act == MoveKind.PACIFY).sum() for act in acts]),
    }
    row: dict[str, Any] = {"case": number + 1, **dict(list(TRIALS[number]._asdict().items())[:3])}
    for name, values in samples.items():
        row |= {name: float(values.mean()), f"{name}_sd": float(values.std())}
    return row
