"""Hand-made policies for any task: the expert that demonstrates where there are no logs, and the script."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool

from rejoinder.dialogue.ontology import NONE
from rejoinder.dialogue.rules.observation import assess, truthful_acts
from rejoinder.dialogue.tracking.tracker import Tracker
from rejoinder.dialogue.turns import COURTESIES, DOUBTS, Action, pack, unpack
from rejoinder.dialogue.world import World
from rejoinder.tasks.values import UNSET


class Manner(NamedTuple):
    """The choices of a script. They are arrays to its program, so that tuning them compiles nothing."""

    many: Any
    """It narrows a search that has more matches than this."""
    questions: Any
    """That it asks in one turn."""
    least_wishes: Any
    """Until it knows this many, it asks even a user who wants an offer or an answer."""
    least_on_poor_line: Any
    patience: Any
    """The turn on a topic from which it stops narrowing."""
    checks_under: Any
    """A confidence."""
    lists_up_to: Any
    """Matches that it would list in place of offering one."""
    counts: Any
    """Whether it says how many match when it asks, which names one of them."""
    relaxes: Any
    asks_again: Any
    """The fruitless turns in a row at which it drops a question that went unanswered."""


EXPERT = Manner(16, 1, 0, 2, 40, 0.95, 0, 1, 1, 2)
SCRIPT = Manner(64, 1, 2, 2, 40, 0.95, 0, 1, 1, 2)
"""The control: the best manner that `tune_script` found for shoppers on a noisy line."""


def expert_action(world: World, tracker: Tracker, manner: Manner = EXPERT) -> Bool[Array, " acts"]:
    """Check what is doubtful, narrow a wide search, offer or list, answer, and put the booking forward.

    Like a policy it sees the tracker alone.
    """
    now = assess(world, tracker)
    true = truthful_acts(world, tracker, now)
    asked = world.any_in_domain(tracker.pending)
    booking = tracker.wants_booking | world.any_in_domain(world.detail & (tracker.belief > UNSET))
    named = world.any_in_domain(world.label & (tracker.told != NONE))
    check = true.check & (manner.checks_under + 1e-6 >= DOUBTS)

    unknown = true.request & world.searched & ~world.label
    precedes = jnp.tril(world.domain_of[:, None] == world.domain_of, -1).astype(jnp.float32)
    next_unknown = unknown & (precedes @ unknown.astype(jnp.float32) < manner.questions)
    by_name = world.any_in_domain(world.label & (tracker.belief > UNSET))
    least = jnp.where(tracker.poor_line, manner.least_on_poor_line, manner.least_wishes)
    too_few = (world.count_in_domain(world.searched & (tracker.belief > UNSET)) < least) & ~by_name
    narrows = (tracker.count > manner.many) & ~(asked | booking | named | tracker.wants_offer)
    narrows = (narrows & ~tracker.wants_list) | (too_few & (tracker.booked == NONE) & (tracker.idle < 2))
    unanswered = unknown & unpack(world, tracker.last_acts).request & (manner.asks_again > tracker.idle)
    narrows &= world.any_in_domain(unknown) & ~tracker.closing & (tracker.lingering < manner.patience)

    desk = ~world.has_table & (tracker.booked == NONE)
    desk_answers = desk & now.has_details
    needs_details = (booking | desk) & ~desk_answers
    label_is_fact = world.any_in_domain(world.label & world.requestable)
    unnamed = ~named & ~narrows & ~label_is_fact & ~tracker.closing
    searching = unnamed | world.any_in_domain(world.label & now.stale)
    lists = searching & now.on_topic & (tracker.count <= manner.lists_up_to) & (tracker.idle == 0)
    done = (asked & (tracker.count > 0)).any() | true.book.any() | (desk_answers & now.live).any()
    courtesy = jnp.where(tracker.closing, np.isin(COURTESIES, "bye"), done & np.isin(COURTESIES, "reqmore"))
    action = Action(
        inform=tracker.pending
        | world.spread(desk_answers)
        | (world.spread(true.book) & (tracker.belief > UNSET)),
        request=unanswered
        | (next_unknown & world.spread(narrows))
        | (world.missing_details(tracker.belief) & world.spread(needs_details)),
        count=narrows & (manner.counts > 0),
        recommend=tracker.wants_offer | unnamed,
        read_back=true.read_back,
        no_offer=true.no_offer,
        offer_booking=~narrows & ~asked & ~booking & ~named & ~tracker.closing,
        book=true.book,
        no_booking=true.no_booking,
        courtesy=courtesy,
        show=(lists | tracker.wants_list).any(keepdims=True),
        check=check,
        relax=true.relax & (manner.relaxes > 0),
    )
    return pack(world, action) & pack(world, true)
