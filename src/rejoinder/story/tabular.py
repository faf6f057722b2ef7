"""The paper's learner: Q-learning from random dialogues, with one table for each band of fear.

A state is the last (act, fact) pair and an action is the next, so 84 facts give tables of 252 x 252.
docs/cases.md lists what the paper leaves open and how it is filled in here.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise, starmap
from typing import NamedTuple, Self

import numpy as np

from rejoinder.errors import RejoinderError
from rejoinder.story.fear import BANDS, TERROR, band_of, stirred
from rejoinder.story.scene import MoveKind, Scene
from rejoinder.story.schema import Case, PaperRewards

ACTS = 3


@dataclass(frozen=True)
class Learner:
    dialogues: int = 5000
    discount: float = 0.9
    rate: float = 0.5
    start: float = -1e6
    """The "very low" value of an entry that was never tried. The first try replaces it."""
    together: int = 25
    """Dialogues that are learned from before the best value of each state is taken afresh."""


class PaperModel(NamedTuple):
    """The paper's deterministic model of a case."""

    known: np.ndarray
    effect: np.ndarray
    threshold: int
    fear: int
    calm: int
    max_steps: int

    @classmethod
    def of(cls, case: Case) -> Self:
        scene = Scene.of(case)
        simple = case.is_certain and not case.cast[0].cover and not scene.plot
        if len(case.cast) > 1 or len(case.facts) > 200 or not simple:
            raise RejoinderError(
                f"{case.title}: the paper's learner takes one suspect and up to 200 facts, with no range, "
                "plot, cover story or lying by chance. For this case use `rejoinder story train`."
            )
        effect = np.minimum(scene.topics @ scene.effects[:, 0], case.rewards.paper.largest_effect)
        threshold, fear = case.thresholds[0].low, case.cast[0].fear.low
        return cls(
            np.asarray(scene.known),
            np.asarray(effect),
            threshold,
            fear,
            case.rules.pacify,
            case.max_steps,
        )


class PaperDialogues(NamedTuple):
    """Arrays of shape (dialogues, steps), padded."""

    real: np.ndarray
    pair: np.ndarray
    """act * facts + fact."""
    fear: np.ndarray
    """After the step."""
    lied: np.ndarray
    paid_catch: np.ndarray
    """The first CONFIRM in a spell of lying. Paying for each would make it best to frighten her for ever."""
    last: np.ndarray
    """The last unknown fact was asked here."""


Chooser = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""From the band seen, the last pair and the acts allowed, to the next pair."""


def converse(model: PaperModel, choose: Chooser, count: int, blind: bool) -> PaperDialogues:
    """Hold `count` dialogues at once, each until all is asked or the time is up."""
    facts = len(model.known)
    fear, pair = np.full(count, model.fear), np.full(count, opening_pair(model))
    left, paid = np.full(count, (~model.known).sum()), np.zeros(count, bool)
    rows: list[tuple[np.ndarray, ...]] = []
    while left.any() and len(rows) < model.max_steps:
        band = band_of(fear) * (not blind)
        last_act = pair // facts
        may_confirm = model.known.any() & (last_act != MoveKind.CONFIRM) & (not blind)
        may_pacify = (band > 0) & (last_act != MoveKind.PACIFY)
        allowed = np.stack([left > 0, may_confirm, may_pacify], -1)
        pair = choose(band, pair, allowed)
        act, fact = np.divmod(pair, facts)
        fear = stirred(fear, np.where(act == MoveKind.PACIFY, -model.calm, model.effect[fact]))
        lying = fear >= model.threshold
        catch = lying & (act == MoveKind.CONFIRM) & ~paid
        real, paid = left > 0, lying & (paid | catch)
        left = left - (real & (act == MoveKind.ASK))
        rows.append((real, pair, fear, lying & (act != MoveKind.PACIFY), catch, real & (left == 0)))
    return PaperDialogues(*(np.stack(column, 1) for column in zip(*rows, strict=True)))


def opening_pair(model: PaperModel) -> int:
    """A dialogue opens as if after a PACIFY."""
    return MoveKind.PACIFY * len(model.known)


def explore(model: PaperModel, count: int, blind: bool, rng: np.random.Generator) -> PaperDialogues:
    """Random dialogues: an allowed act at random, then at random a fact that suits it."""
    facts, known = len(model.known), np.flatnonzero(model.known)
    order = rng.permuted(np.tile(np.flatnonzero(~model.known), (count, 1)), axis=1)
    asked, each = np.zeros(count, int), np.arange(count)

    def choose(band: np.ndarray, pair: np.ndarray, allowed: np.ndarray) -> np.ndarray:
        act = (rng.random(allowed.shape, np.float32) + allowed).argmax(-1)
        to_ask = order[each, np.minimum(asked, order.shape[1] - 1)]
        to_confirm = rng.choice(known, count) if len(known) else 0
        asked[act == MoveKind.ASK] += 1
        return act * facts + np.select(
            [act == MoveKind.ASK, act == MoveKind.CONFIRM], [to_ask, to_confirm], pair % facts
        )

    return converse(model, choose, count, blind)


def learn(
    model: PaperModel, heard: PaperDialogues, rewards: PaperRewards, blind: bool, learner: Learner
) -> np.ndarray:
    """The tables, of shape (bands, pairs, pairs): Q += rate (reward + discount max Q' - Q)."""
    pairs = ACTS * len(model.known)
    real, pair, fear = heard.real, heard.pair[heard.real], heard.fear[heard.real]
    last_pair, last_fear = (
        _before(heard.pair, opening_pair(model))[real],
        _before(heard.fear, model.fear)[real],
    )
    act = pair // len(model.known)
    reward = np.array([rewards.ask, rewards.confirm, rewards.pacify], float)[act]
    reward[heard.paid_catch[real]] = rewards.catch
    reward += rewards.key * ((act != MoveKind.PACIFY) & ~heard.lied[real])
    reward += rewards.fear * (not blind) * (fear - last_fear) / TERROR
    first_row = band_of(last_fear) * (not blind) * pairs
    entry = (first_row + last_pair) * pairs + pair
    following = first_row + pair  # each band's table bootstraps from itself, even where the band changes
    carried = learner.discount * ~heard.last[real]

    table = np.full((len(BANDS) * pairs, pairs), learner.start, np.float32)
    flat = table.ravel()
    ends = [0, *real.sum(1).cumsum()[learner.together - 1 : -1 : learner.together], len(pair)]
    for part in starmap(slice, pairwise(ends)):
        best = table.max(-1)
        target = reward[part] + carried[part] * np.where(best == learner.start, 0, best)[following[part]]
        old = flat[entry[part]]
        flat[entry[part]] = np.where(old == learner.start, target, old + learner.rate * (target - old))
    return table.reshape(len(BANDS), pairs, pairs)


def follow(model: PaperModel, table: np.ndarray, blind: bool) -> PaperDialogues:
    """One greedy dialogue. The tables do not know which facts are still open, so a mask must."""
    facts = len(model.known)
    suits = np.stack([~model.known, model.known, np.ones(facts, bool)])

    def choose(band: np.ndarray, pair: np.ndarray, allowed: np.ndarray) -> np.ndarray:
        best = np.where((suits & allowed[0, :, None]).ravel(), table[band[0], pair[0]], -np.inf).argmax()
        if best < facts:
            suits[MoveKind.ASK, best] = False
        return np.array([best])

    return converse(model, choose, 1, blind)


def _before(column: np.ndarray, first: int) -> np.ndarray:
    return np.pad(column[:, :-1], ((0, 0), (1, 0)), constant_values=first)
