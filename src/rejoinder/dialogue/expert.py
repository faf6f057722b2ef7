"""A scripted expert for any task. It demonstrates where a task has no logged dialogues."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool

from rejoinder.dialogue.situation import assess, truthful_acts
from rejoinder.dialogue.tracker import Tracker
from rejoinder.dialogue.turns import COURTESIES, Action, pack
from rejoinder.dialogue.world import NONE, World
from rejoinder.tasks.values import UNSET

MANY = 4


def expert_action(world: World, tracker: Tracker) -> Bool[Array, " acts"]:
    """Narrow a wide search with one question, offer an entity, answer, and book with a read-back.

    Like a policy it sees the tracker alone.
    """
    now = assess(world, tracker)
    true = truthful_acts(world, tracker, now)
    asked = world.any_in_domain(tracker.pending)
    booking = tracker.wants_booking | world.any_in_domain(world.detail & (tracker.belief > UNSET))
    named = world.any_in_domain(world.label & (tracker.told != NONE))

    unknown = true.request & world.searched & ~world.label
    precedes = jnp.tril(world.domain_of[:, None] == world.domain_of, -1).astype(jnp.float32)
    first_unknown = unknown & (precedes @ unknown.astype(jnp.float32) == 0)
    narrows = (tracker.count > MANY) & ~(asked | booking | named | tracker.wants_offer | tracker.closing)
    narrows &= world.any_in_domain(unknown)
    question = first_unknown & world.spread(narrows)

    desk = ~world.has_table & (tracker.booked == NONE)
    desk_answers = desk & now.has_details
    needs_details = (booking | desk) & ~desk_answers
    label_is_fact = world.any_in_domain(world.label & world.requestable)
    offers = tracker.wants_offer | (~named & ~narrows & ~label_is_fact & ~tracker.closing)
    done = (asked & (tracker.count > 0)).any() | true.book.any() | (desk_answers & now.live).any()
    courtesy = jnp.where(tracker.closing, np.isin(COURTESIES, "bye"), done & np.isin(COURTESIES, "reqmore"))
    action = Action(
        inform=tracker.pending
        | world.spread(desk_answers)
        | (world.spread(true.book) & (tracker.belief > UNSET)),
        request=question | (world.missing_details(tracker.belief) & world.spread(needs_details)),
        count=narrows,
        recommend=offers,
        read_back=jnp.zeros_like(true.read_back),
        no_offer=true.no_offer,
        offer_booking=~narrows & ~asked & ~booking & ~named & ~tracker.closing,
        book=true.book,
        no_booking=true.no_booking,
        courtesy=courtesy,
    )
    return pack(world, action) & pack(world, true)
