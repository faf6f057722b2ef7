"""From the policy's acts to a turn with values. These guarantees hold for every policy:

- Only truthful acts are said, and every value is the table's or the user's.
- A fact that was told, and no longer holds, is told again.
- An entity is named before or with the first fact about it, and when it is booked.
- A count of matches comes with the name of one.
- Required slots are asked for, and so are the missing details of a booking that the user asks for.
- If the user will not give a required slot, the value assumed for it is told with the first fact.
- A turn has one kind of yes-or-no question: a check, or else a wish to relax, or else a booking.
- A list takes the place of all that would be said of one entity.
- The turn is never empty.
- In a chat, new values are always repeated, and there is one question of any kind (see chat.py).
"""

import numpy as np

from rejoinder.arrays.shapes import Array, Bool, Float
from rejoinder.dialogue.ontology import NONE, FieldMask, Ontology, pick
from rejoinder.dialogue.rules import chat
from rejoinder.dialogue.rules.observation import Situation, assess, insists, observe, truthful_acts
from rejoinder.dialogue.tracking.tracker import Tracker
from rejoinder.dialogue.turns import COURTESIES, Action, SystemTurn, pack, silent_system, unpack
from rejoinder.tasks.values import UNSET

_REQMORE, _BYE = np.isin(COURTESIES, "reqmore"), np.isin(COURTESIES, "bye")


def ground(world: Ontology, tracker: Tracker, chosen: Bool[Array, " acts"]) -> SystemTurn:
    xp = world.xp
    now = assess(world, tracker)
    true = truthful_acts(world, tracker, now)
    acts = unpack(world, chosen & pack(world, true))
    acts, checks, relaxes = _one_question(world, tracker, now, acts)
    lists, needed = now.on_topic & acts.show, true.request & _needed(world, tracker)
    may_ask = ~((checks | relaxes).any() | (acts.book | lists).any())
    acts = acts._replace(
        request=chat.one_request(world, tracker, acts.request | needed, needed, may_ask),
        read_back=acts.read_back | tracker.in_chat,
        **{kind: getattr(acts, kind) & ~lists for kind in ("count", "recommend", "offer_booking")},
    )
    tells = (acts.inform & ~acts.request) | now.stale | (world.spread(acts.read_back) & now.unconfirmed)
    tells |= now.tellable & _introductions(world, tracker, acts, tells)
    tells &= world.detail | ~world.spread(lists)
    asks = acts.request & ~tells
    awaits_answer = (asks | checks | relaxes).any() | lists.any()
    courtesy = acts.courtesy & ~(_REQMORE & (awaits_answer | (acts.courtesy & _BYE).any()))
    acts = acts._replace(
        inform=tells, request=asks, read_back=xp.zeros_like(acts.read_back), courtesy=courtesy
    )
    acts = acts._replace(courtesy=acts.courtesy | (_REQMORE & ~pack(world, acts).any()))
    echoed = xp.where(world.detail, world.spread(acts.no_booking), world.spread(acts.no_offer))
    return silent_system(world)._replace(
        acts=acts,
        values=xp.where(tells, tracker.current, NONE),
        echoes=xp.where((echoed | checks) & (tracker.belief > UNSET), tracker.belief, UNSET),
        row=tracker.focus,
        subject=xp.where(tracker.count > 0, pick(tracker.current, world.label_of), UNSET),
        lists=lists,
        listed=xp.where(lists, tracker.listed, NONE),
        checks=checks,
        relaxes=relaxes,
    )


def imitate(world: Ontology, tracker: Tracker, said: Action) -> Bool[Array, " acts"]:
    """The allowed acts among those that were said, less the informs that grounding would add."""
    unconfirmed = assess(world, tracker).unconfirmed
    reads_back = world.any_in_domain(unconfirmed) & ~world.any_in_domain(unconfirmed & ~said.inform)
    covered = (unconfirmed & world.spread(reads_back)) | (world.label & world.spread(said.recommend))
    chosen = pack(world, said._replace(inform=said.inform & ~covered, read_back=reads_back))
    return chosen & observe(world, tracker).mask


def _one_question(
    world: Ontology, tracker: Tracker, now: Situation, acts: Action
) -> tuple[Action, FieldMask, FieldMask]:
    """The acts, with at most one thing for a yes to mean; the wishes to check; and the wish to relax."""
    xp = world.xp
    checks = (now.doubtful & acts.check[:, None]).any(0) | (now.unchecked & acts.check_new)
    checks = chat.one_check(world, tracker, acts, checks & now.checkable)
    places = xp.arange(len(acts.relax))
    relax = (places == xp.where(acts.relax, places, len(places)).min()) & ~checks.any()
    may_book = ~checks.any() & ~relax.any()
    acts = acts._replace(
        no_offer=acts.no_offer | (now.on_topic & relax.any()),
        offer_booking=acts.offer_booking & may_book,
        book=acts.book & may_book,
        relax=relax,
    )
    return acts, checks, now.relaxable & (world.at_place & relax[:, None]).any(0)


def _needed(world: Ontology, tracker: Tracker) -> FieldMask:
    """The required slots of the domains just raised, and the details of a booking that was asked for."""
    wants_booking = tracker.wants_booking | (world.any_in_domain(tracker.pending) & ~world.has_table)
    details = world.missing_details(tracker.belief) & world.spread(wants_booking)
    return (details | (world.required & ~insists(tracker))) & world.spread(tracker.mentioned)


def _introductions(world: Ontology, tracker: Tracker, acts: Action, tells: FieldMask) -> FieldMask:
    """What must come with this turn for the user to know which entity it is about.

    That is its label, and its value of any required slot that the user has left open. A label that users
    ask for when they want it, such as a train's id, is left to the policy.
    """
    facts = tells & (tracker.belief <= UNSET) & (tracker.pending | ~world.searched)
    introduces = world.spread(acts.book | world.any_in_domain(facts)) & (tracker.told == NONE)
    unprompted = (introduces | world.spread(acts.count)) & ~world.requestable
    assumed = introduces & world.required & (tracker.belief == UNSET)
    return (world.label & (world.spread(acts.recommend) | unprompted)) | assumed


def fault(world: Ontology, tracker: Tracker, reply: SystemTurn) -> Float[Array, ""]:
    """Facts that nobody asked for, and the domains with a question ignored or a new value not read back.

    This reads the tracker alone: neither the goal nor the score.
    """
    tells = reply.acts.inform
    volunteered = tells & ~tracker.pending & (tracker.belief <= UNSET) & (tracker.told == NONE)
    chatter = (
        volunteered & world.requestable & world.spread(world.has_table)
    )  # a desk's answers are the point
    now = assess(world, tracker)
    unchecked = now.unconfirmed & ~tells & (reply.echoes == UNSET) & ~world.spread(reply.lists)
    ignored = tracker.pending & now.tellable & ~tells & ~(reply.acts.request | reply.checks).any()
    return sum(part.sum() for part in (chatter, world.any_in_domain(unchecked), world.any_in_domain(ignored)))
