"""Whether a logged dialogue succeeded, judged from its acts alone. See docs/integrations.md.

The judge is a logistic regression on signs that mean the same in any task, so one set of weights serves all.
`examples/judge.py` fits them to simulated dialogues of policies of every quality, and tests them.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from rejoinder.dialogue.ontology import NONE, Ontology
from rejoinder.dialogue.replay import replay
from rejoinder.dialogue.rules.bare import PAPER
from rejoinder.dialogue.tracking.tracker import Tracker
from rejoinder.dialogue.turns import unpack
from rejoinder.dialogue.world import World
from rejoinder.files import read_json
from rejoinder.learn import trees
from rejoinder.tasks.corpus import Dialogue, Turn
from rejoinder.tasks.task import Task
from rejoinder.tasks.values import UNSET

WEIGHTS = Path(__file__).with_name("outcome.json")
NO_GOODBYE = "no goodbye"
Signs = dict[str, np.ndarray]
"""A count for each dialogue, by the name of the sign."""


_AT_ONCE = 2048


class Verdict(NamedTuple):
    success: float
    """The chance that a simulated dialogue with these signs met its user's goal."""
    signs: dict[str, int]
    """The signs of failure that it shows, with their counts."""


def judge_outcomes(task: Task, world: World, dialogues: Sequence[Dialogue]) -> list[Verdict]:
    weights, verdicts = read_json(WEIGHTS), []
    for start in range(0, len(dialogues), _AT_ONCE):
        signs = read_signs(task, world, dialogues[start : start + _AT_ONCE])
        chances = expit(as_inputs(signs) @ [weights[name] for name in (*signs, "constant")])
        for number, chance in enumerate(chances.tolist()):
            shown = {name: int(counts[number]) for name, counts in signs.items() if counts[number]}
            verdicts.append(Verdict(chance, shown))
    return verdicts


def read_signs(task: Task, world: World, dialogues: Sequence[Dialogue]) -> Signs:
    """The logs are replayed under the paper's rules, which add nothing to what was said."""
    # A silent turn at the end shows the state that each dialogue was left in.
    ended = [Dialogue([*dialogue.turns, Turn("system")]) for dialogue in dialogues]
    played = replay(task, world, ended, PAPER)
    assert played is not None
    trackers, said = played.trackers.batch_first(), played.said
    last, ontology = played.turns.last, world.ontology()

    def count(happened: np.ndarray) -> np.ndarray:
        return np.bincount(played.dialogue[~last], happened[~last], len(dialogues))

    on_the_way = _on_the_way(ontology, trackers, said)
    closed = np.bincount(played.dialogue, trackers.closing) > 0
    left = _left_undone(ontology, trees.take(trackers, last))
    return {NO_GOODBYE: ~closed} | left | {name: count(happened) for name, happened in on_the_way.items()}


def _left_undone(world: Ontology, end: Tracker) -> Signs:
    def by_domain(fields: np.ndarray) -> np.ndarray:
        return fields @ world.member.T

    told, booked, has_row = (end.told != NONE) & ~world.detail, end.booked != NONE, end.focus != NONE
    raised = by_domain(end.belief > UNSET)
    wants_booking = world.bookable & (by_domain(world.detail & (end.belief > UNSET)) | end.wants_booking)
    found = {
        "unanswered requests": end.pending & ~world.detail,
        "stale facts": told & (end.told != end.current) & has_row[:, world.domain_of],
        "bookings not made": wants_booking & ~booked & ~end.declined,
        "bookings not asked for": world.bookable & booked & (~wants_booking | end.declined),
        "bookings of an earlier row": booked & (end.booked != end.focus),
        "bookings with earlier details": booked & by_domain(world.detail & (end.belief != end.booked_with)),
        "searches with no match": raised & ~has_row,
        "searches with nothing told": raised & ~by_domain(told) & ~booked,
    }
    return {name: mask.sum(-1) for name, mask in found.items()}


def _on_the_way(world: Ontology, before: Tracker, said: np.ndarray) -> Signs:
    """By system turn."""
    places = unpack(world, np.arange(said.shape[1]))
    return {
        "false denials": (said[:, places.no_offer] & (before.count > 0)).any(-1),
        "requests passed over": (before.pending & ~said[:, places.inform]).any(-1),
    }


def as_inputs(signs: Signs) -> np.ndarray:
    """The first of each kind counts most. The last input is the constant."""
    counts = np.stack(list(signs.values()), -1).astype(float)
    return np.pad(np.log2(1 + counts), ((0, 0), (0, 1)), constant_values=1)
