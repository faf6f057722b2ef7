"""From the policy's acts to a turn with values. These guarantees hold for every policy:

- Only truthful acts are said, and every value is the table's or the user's.
- A fact that was told, and no longer holds, is told again.
- An entity is named before or with the first fact about it, and when it is booked.
- The turn is never empty.
"""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from rejoinder.dialogue.situation import assess, truthful_acts
from rejoinder.dialogue.tracker import Tracker
from rejoinder.dialogue.turns import COURTESIES, SystemTurn, pack, unpack
from rejoinder.dialogue.world import NONE, World, pick
from rejoinder.tasks.values import UNSET

_REQMORE = np.isin(COURTESIES, "reqmore")


def ground(world: World, tracker: Tracker, chosen: Bool[Array, " acts"]) -> SystemTurn:
    now = assess(world, tracker)
    acts = unpack(world, chosen & pack(world, truthful_acts(world, tracker, now)))
    tells = acts.inform | now.stale | (world.spread(acts.read_back) & now.unconfirmed)
    known = tracker.belief > UNSET
    singles_out = acts.book | world.any_in_domain(tells & ~known & (tracker.pending | ~world.searched))
    # A label that users ask for when they want it (a train's id) is left to the policy.
    introduces = world.spread(singles_out) & (tracker.told == NONE) & ~world.requestable
    tells |= world.label & (introduces | world.spread(acts.recommend))

    acts = acts._replace(inform=tells, read_back=jnp.zeros_like(acts.read_back))
    acts = acts._replace(courtesy=acts.courtesy | (_REQMORE & ~pack(world, acts).any()))
    echoed = jnp.where(world.detail, world.spread(acts.no_booking), world.spread(acts.no_offer))
    return SystemTurn(
        acts=acts,
        values=jnp.where(tells, tracker.current, NONE),
        echoes=jnp.where(echoed & known, tracker.belief, UNSET),
        row=tracker.focus,
        subject=jnp.where(tracker.count > 0, pick(tracker.current, world.label_of), UNSET),
    )


def fault(world: World, tracker: Tracker, reply: SystemTurn) -> Float[Array, ""]:
    """Facts that nobody asked for, plus answers and bookings that rest on values never read back.

    This reads the tracker alone: neither the goal nor the score.
    """
    tells = reply.acts.inform
    unasked = (
        tells & world.requestable & ~tracker.pending & (tracker.belief <= UNSET) & (tracker.told == NONE)
    )
    desk_answers = tells & ~world.detail & ~world.spread(world.has_table)
    commits = reply.acts.book | world.any_in_domain((tells & tracker.pending) | desk_answers)
    unchecked = commits & world.any_in_domain(assess(world, tracker).unconfirmed & ~tells)
    return ((unasked & ~desk_answers).sum() + unchecked.sum()).astype(jnp.float32)
