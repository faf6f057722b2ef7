"""What follows from the tracker's state: the acts that are open to the agent, and what its policy sees."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from rejoinder.dialogue.roles import Features, dialogue_roles
from rejoinder.dialogue.tracker import Tracker, blank_tracker
from rejoinder.dialogue.turns import COURTESIES, DOMAIN_ACTS, Action, action_space, pack, unpack
from rejoinder.dialogue.world import NONE, DomainMask, FieldMask, World, pick
from rejoinder.learn.environment import Observation, Spec
from rejoinder.tasks.values import UNSET

HORIZON = 40
_COUNT_BANDS = np.array([0, 1, 4, 16])
_FAREWELLS = np.isin(COURTESIES, ["welcome", "bye"])


class Situation(NamedTuple):
    tellable: FieldMask
    unconfirmed: FieldMask
    """Values that the user gave and has not heard back."""
    stale: FieldMask
    """Told earlier, and no longer so."""
    has_details: DomainMask
    """No booking detail is missing."""
    booking_stands: DomainMask
    """There is a booking, and it is for the entity and the details now believed."""
    can_book: DomainMask
    live: DomainMask
    """Under discussion, or with business outstanding."""


def assess(world: World, tracker: Tracker) -> Situation:
    has_match, known = tracker.count > 0, tracker.belief > UNSET
    has_facts = has_match & (world.has_table | ~tracker.full)
    tellable = jnp.where(world.detail, known, world.spread(has_facts))
    differs = tellable & (tracker.told != tracker.current)
    has_details = ~world.any_in_domain(world.detail & (tracker.belief == UNSET))
    altered = world.any_in_domain(world.detail & (tracker.belief != tracker.booked_with))
    stands = (tracker.booked != NONE) & (tracker.booked == tracker.focus) & ~altered
    # A desk's answers were for the details of that time.
    stale = (tracker.told != NONE) & (
        differs | (~world.detail & world.spread(altered & has_facts & ~world.has_table))
    )
    asked_for = tracker.wants_booking | world.any_in_domain(world.detail & known)
    ready = world.bookable & has_details & has_match & asked_for & ~tracker.declined & ~tracker.full
    can_book = ready & (~stands | tracker.wants_booking)
    on_topic = jnp.arange(world.domains) == tracker.topic
    outstanding = can_book | tracker.wants_offer | world.any_in_domain(tracker.pending)
    live = on_topic | tracker.mentioned | outstanding
    return Situation(tellable, differs & known, stale, has_details, stands, can_book, live)


def truthful_acts(world: World, tracker: Tracker, now: Situation) -> Action:
    """The acts that would be true and in place. Nothing else can be said, whatever the policy."""
    found = now.live & (tracker.count > 0)
    may_book = found & ~tracker.declined
    may_ask = jnp.where(world.detail, world.spread(may_book), world.searched & world.spread(found))
    return Action(
        inform=now.tellable & world.spread(now.live),
        request=may_ask & (tracker.belief == UNSET),
        count=found & world.has_table,
        recommend=found & world.has_table,
        read_back=found & world.any_in_domain(now.unconfirmed),
        no_offer=now.live & (tracker.count == 0),
        offer_booking=may_book & world.bookable & (tracker.booked == NONE) & ~now.has_details,
        book=now.can_book,
        no_booking=found & tracker.full,
        courtesy=tracker.closing | ~_FAREWELLS,
    )


def _see(world: World, tracker: Tracker) -> tuple[Features, Array]:
    now = assess(world, tracker)
    true = truthful_acts(world, tracker, now)
    # After a user's turn that added nothing, the agent must try something new. It may still give
    # what the user is waiting for, and can always ask how else to help.
    owed = Action(*map(jnp.zeros_like, true))._replace(
        inform=tracker.pending,
        recommend=tracker.wants_offer,
        no_offer=true.no_offer,
        book=true.book,
        no_booking=true.no_booking,
        courtesy=jnp.asarray(np.isin(COURTESIES, ["reqmore", "bye"])),
    )
    mask = pack(world, true) & (~tracker.spent | pack(world, owed))

    last = unpack(world, tracker.last_acts)
    named = world.any_in_domain(world.label & (tracker.told != NONE) & ~now.stale)
    by_domain = [now.can_book, true.no_offer, true.no_booking, true.read_back, tracker.wants_offer]
    # The topic's state is shown in one place for all domains, so that what is learned carries over.
    of_topic = [named, now.has_details, now.booking_stands, tracker.wants_booking, tracker.declined]
    of_topic += [world.any_in_domain(last.request), *(getattr(last, kind) for kind in DOMAIN_ACTS)]
    general = [tracker.closing, tracker.corrected, tracker.idle > 0, tracker.idle > 1, tracker.pending.any()]
    features = Features(
        informed=tracker.informed[: world.informable],
        known=tracker.belief[: world.informable] != UNSET,
        pending=tracker.pending,
        told=tracker.told != NONE,
        by_domain=jnp.concatenate(by_domain),
        topic=jnp.arange(world.domains) == tracker.topic,
        mentioned=tracker.mentioned,
        general=jnp.concatenate(
            [
                pick(jnp.stack(of_topic, 1), tracker.topic),
                pick(tracker.count, tracker.topic) > _COUNT_BANDS,
                last.courtesy,
                jnp.stack(general),
            ]
        ),
    )
    return features, mask


def observe(world: World, tracker: Tracker) -> Observation:
    """The policy sees no value, so a table may change under it."""
    features, mask = _see(world, tracker)
    return Observation(jnp.concatenate(features), mask)


def dialogue_spec(world: World) -> Spec:
    sizes = Features(*map(len, jax.eval_shape(_first_features, world)))
    return Spec(sum(sizes), action_space(world), HORIZON, dialogue_roles(world, sizes))


def _first_features(world: World) -> Features:
    return _see(world, blank_tracker(world))[0]
