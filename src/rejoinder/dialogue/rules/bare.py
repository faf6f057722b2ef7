"""The rules of the VRB paper: the policy sees the paper's state, and all that it chooses is said.

The state is [the user's last acts; the system's last acts; the belief; the query result]. As in the GDPL
paper, the belief holds the slots that have a value, the requests still open, and the bookings made.
No act is added, prompted, or masked by the state. So a policy can deny a match that exists, book with no
details, or stay silent. Only an act with no value to put in it comes to nothing.

That is `PAPER`. Its policies copy people's early facts, and cannot see when those stop being true. So `BARE`
adds a bit for each fact that has gone stale, and curates the demonstrations.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from rejoinder.arrays.shapes import Array, Bool
from rejoinder.dialogue.ontology import NONE, FieldMask, Ontology, pick
from rejoinder.dialogue.rules.registry import Rules
from rejoinder.dialogue.rules.roles import Features, dialogue_roles
from rejoinder.dialogue.tracking.tracker import Tracker, blank_tracker
from rejoinder.dialogue.turns import (
    COURTESIES,
    Action,
    SystemTurn,
    act_domains,
    no_action,
    pack,
    silent_system,
    unpack,
)
from rejoinder.learn.observation import Layout, Observation
from rejoinder.tasks.task import Task
from rejoinder.tasks.values import UNSET

_BY_DOMAIN = ("count", "recommend", "no_offer", "offer_booking", "book", "no_booking")
_MATCHES = {"no match": 0, "one match": 1, "up to four matches": 4, "many matches": np.inf}
Seeing = Callable[[Ontology, Tracker], Features]


def _observe(features: Seeing, world: Ontology, tracker: Tracker) -> Observation:
    xp = world.xp
    return Observation(xp.concatenate(features(world, tracker)), xp.asarray(_corpus_acts(world)))


def _paper_state(world: Ontology, tracker: Tracker) -> Features:
    xp = world.xp
    last, informable = unpack(world, tracker.last_acts), world.informable
    band = (tracker.count > np.array([*_MATCHES.values()], np.float32)[:, None]).sum(0)
    matches = world.any_in_domain(tracker.belief != UNSET) & (band == np.arange(len(_MATCHES))[:, None])
    belief = tracker.booked != NONE, tracker.wants_offer, tracker.wants_booking, tracker.declined
    by_domain = *(getattr(last, kind) for kind in _BY_DOMAIN), *belief, *matches, tracker.full
    return Features(
        informed=tracker.informed[:informable],
        known=tracker.belief[:informable] != UNSET,
        pending=tracker.pending,
        told=last.inform,
        by_domain=xp.concatenate(by_domain),
        topic=tracker.mentioned,
        mentioned=tracker.mentioned[:0],
        general=xp.concatenate([last.request[:informable], last.courtesy, tracker.closing[None]]),
    )


def _paper_names(task: Task) -> list[str]:
    fields = [each.name for each in task.fields]
    informable = fields[: task.informable]
    states = [f"last {kind.replace('_', ' ')}" for kind in _BY_DOMAIN]
    states += ["booked", "wants an offer", "wants a booking", "booking declined"]
    states += [*(f"has {band}" for band in _MATCHES), "is full", "just mentioned"]
    return [
        *(f"{name} {state}" for state in ("just given", "known") for name in informable),
        *(f"{name} {state}" for state in ("requested", "last told") for name in fields),
        *(f"{domain.name} {state}" for state in states for domain in task.domains),
        *(f"{name} last asked" for name in informable),
        *(f"last {act}" for act in COURTESIES),
        "closing",
    ]


def _stale(world: Ontology, tracker: Tracker) -> FieldMask:
    """Facts that were told, and are not true of the row now in focus."""
    has_row = world.spread(tracker.focus != NONE)
    return (tracker.told != NONE) & (tracker.told != tracker.current) & has_row & ~world.detail


def _state_with_stale(world: Ontology, tracker: Tracker) -> Features:
    state = _paper_state(world, tracker)
    return state._replace(general=world.xp.concatenate([state.general, _stale(world, tracker)]))


def _names_with_stale(task: Task) -> list[str]:
    return [*_paper_names(task), *(f"{each.name} stale" for each in task.fields)]


def curate(world: Ontology, tracker: Tracker, action: Bool[Array, " acts"]) -> Bool[Array, " acts"]:
    """A logged action that volunteers no fact unless one row matches, and tells stale facts again.

    A domain without a table has one match, so its answers stay.
    """
    acts = unpack(world, action)
    unrequested = world.requestable & ~tracker.pending & (tracker.belief <= UNSET)
    premature = unrequested & world.spread(tracker.count != 1)
    return pack(world, acts._replace(inform=(acts.inform & ~premature) | _stale(world, tracker)))


def ground(world: Ontology, tracker: Tracker, chosen: Bool[Array, " acts"]) -> SystemTurn:
    """Facts are those of the row in focus, and booking details are the user's as they were heard."""
    xp = world.xp
    acts, has_row = unpack(world, chosen & _corpus_acts(world)), tracker.focus != NONE
    has_value = xp.where(world.detail, tracker.belief > UNSET, world.spread(has_row))
    tells = (acts.inform | (world.label & world.spread(acts.recommend))) & has_value
    acts = acts._replace(
        inform=tells, recommend=acts.recommend & has_row, book=acts.book & has_row & world.bookable
    )
    echoed = xp.where(world.detail, world.spread(acts.no_booking), world.spread(acts.no_offer))
    return silent_system(world)._replace(
        acts=acts,
        values=xp.where(tells, tracker.current, NONE),
        echoes=xp.where(echoed & (tracker.belief > UNSET), tracker.belief, UNSET),
        row=tracker.focus,
        subject=xp.where(has_row, pick(tracker.current, world.label_of), UNSET),
    )


def imitate(world: Ontology, tracker: Tracker, said: Action) -> Bool[Array, " acts"]:
    return pack(world, said) & _corpus_acts(world)


def _layout(features: Seeing, world: Ontology) -> Layout:
    sizes = Features(*map(len, features(world, blank_tracker(world))))
    return Layout(sum(sizes), act_domains(world), dialogue_roles(world, sizes))


def _corpus_acts(world: Ontology) -> Bool[Array, " acts"]:
    """The same at every turn. Read-backs, lists, checks and relaxing belong to the guided rules."""
    nothing = no_action(world)
    kinds = "inform", "request", *_BY_DOMAIN, "courtesy"
    return pack(world, nothing._replace(**{kind: ~getattr(nothing, kind) for kind in kinds}))


def _rules(features: Seeing, names: Callable[[Task], list[str]]) -> Rules:
    return Rules(partial(_layout, features), partial(_observe, features), ground, imitate, names)


PAPER = _rules(_paper_state, _paper_names)
BARE = replace(_rules(_state_with_stale, _names_with_stale), curate=curate)
