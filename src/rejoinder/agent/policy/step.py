"""The policy's part of a live turn, on arrays: the simulator's own tracker, observation and grounding."""

from collections.abc import Callable
from functools import partial, reduce
from operator import or_
from typing import Any, NamedTuple

import numpy as np

from rejoinder.agent.policy.coding import CodedChoices, CodedFlags, CodedValues, GeneralFlags
from rejoinder.arrays.shapes import Array, Bool
from rejoinder.arrays.specialising import as_one_step, specialise
from rejoinder.dialogue.ontology import NONE, DomainMask, FieldMask, Ontology, pick
from rejoinder.dialogue.rules.registry import GUIDED, Rules
from rejoinder.dialogue.tracking.tracker import Lookup, Tracker, blank_tracker, note, take_in
from rejoinder.dialogue.turns import SystemTurn, act_domains, pack, silent_user, unpack
from rejoinder.learn.deployed import Deployed
from rejoinder.learn.observation import Observation

Flag = Bool[Array, ""]
Script = Callable[[Tracker], np.ndarray]
"""It chooses in the policy's place. It sees the tracker, and not the observation."""


class Step(NamedTuple):
    tracker: Tracker
    choices: CodedChoices
    speaks_of: DomainMask
    """The domains with some choice."""
    courtesies: Bool[Array, " courtesies"]
    seen: Observation
    action: Bool[Array, " acts"]


def specialised_step(
    world: Ontology, rules: Rules, policy: Deployed, script: Script | None = None
) -> Callable[..., Step]:
    """`step` from its fourth argument on, for arrays in compact form."""
    return specialise(partial(step, world, rules, policy, script=script), *blank_arguments(world))


def blank_arguments(world: Ontology) -> tuple[Any, ...]:
    tracker = blank_tracker(world)
    values = CodedValues(*(getattr(tracker, name) for name in CodedValues._fields))
    flags = CodedFlags(*[tracker.informed] * 6, *[tracker.mentioned] * 10)
    return tracker, values, flags, GeneralFlags(*[tracker.closing] * 4), tracker.closing


def step(
    world: Ontology,
    rules: Rules,
    policy: Deployed,
    tracker: Tracker,
    values: CodedValues,
    flags: CodedFlags,
    general: GeneralFlags,
    in_words: Flag,
    script: Script | None = None,
) -> Step:
    tracker = _hear(world, tracker, values, flags, general)
    seen = rules.observe(world, tracker)
    if script:
        action = as_one_step(lambda *parts: script(Tracker(*parts)), *tracker)
    else:
        action = as_one_step(lambda features, mask: policy.act(Observation(features, mask)), *seen)
    domains = np.array(act_domains(world))
    said = action & ~(pick(flags.answered, domains) & (domains != NONE))
    if rules is GUIDED:  # a person's question is always answered
        acts = unpack(world, said)
        show = acts.show & ~pick(flags.answered, tracker.topic)
        said = pack(world, acts._replace(inform=acts.inform | tracker.pending, show=show))
    reply = rules.ground(world, tracker, said)
    # In words a fact is of a named row, so it is not told again of the next one.
    retold = in_words & (tracker.told != NONE) & ~(tracker.pending | tracker.informed | world.label)
    choices, speaks_of = _choices(world, reply, (reply.values != NONE) & ~retold)
    reply = reply._replace(values=np.where(flags.told, tracker.current, reply.values))
    return Step(note(world, tracker, reply), choices, speaks_of, reply.acts.courtesy, seen, action)


def _hear(
    world: Ontology,
    tracker: Tracker,
    values: CodedValues,
    flags: CodedFlags,
    general: GeneralFlags,
) -> Tracker:
    turn = silent_user(world)._replace(
        requests=flags.requested,
        opens=flags.mentioned,
        picks=flags.wants_offer,
        another=flags.wants_another,
        shows=flags.wants_list,
        books=flags.wants_booking,
        confidence=values.confidence,
        **general._asdict(),
    )
    blocking = flags.blocking | (tracker.blocking & ~world.spread(flags.raised))
    full = flags.full | (tracker.full & ~flags.raised)
    found = Lookup(flags.informed, values.belief, values.count, values.focus, values.current, blocking)
    as_before = ~world.spread(flags.searched)
    found = found._replace(
        splits=flags.splits | (tracker.splits & as_before), halves=flags.halves | (tracker.halves & as_before)
    )
    tracker = take_in(world, tracker, turn, found)
    declined = tracker.declined | flags.declined
    return tracker._replace(declined=declined, full=full, wants_booking=tracker.wants_booking & ~declined)


def _choices(world: Ontology, reply: SystemTurn, tells: FieldMask) -> tuple[CodedChoices, DomainMask]:
    acts = reply.acts
    of_fields = tells, acts.request, reply.checks, reply.relaxes
    of_domains = acts.count, acts.recommend, reply.lists, acts.no_offer
    of_booking = acts.offer_booking, acts.book, acts.no_booking
    speaks_of = reduce(or_, (*of_domains, *of_booking), world.any_in_domain(reduce(or_, of_fields)))
    return CodedChoices(of_fields, (*of_domains, *of_booking)), speaks_of
