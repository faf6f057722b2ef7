"""Shoppers: agenda users who do not recite their goal. Their rates are explained in docs/dialogues.md."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from rejoinder.dialogue.ontology import NONE, DomainInts, FieldCodes, FieldMask
from rejoinder.dialogue.tracking.query import search
from rejoinder.dialogue.turns import SystemTurn
from rejoinder.dialogue.users.plan import one_of
from rejoinder.dialogue.users.styles import Style
from rejoinder.dialogue.world import World
from rejoinder.learn import chance
from rejoinder.tasks.goals import ABSENT, ADDS, AMENDS, CANCELS, Goal
from rejoinder.tasks.tables.index import BEST, NOT, PAIR, PAIR_LIMIT, wish_code
from rejoinder.tasks.values import UNSET

# Counted in SGD's and MultiWOZ's training dialogues.
VOLUNTEERS = 0.18
"""Each wish beyond the first, unasked."""
NOTICES = 0.26
"""That a wish was misheard, without being asked about it. This is the mean: shoppers differ in attention."""
GIVES_WAY = 0.73
"""On hearing that nothing matches, without being asked to."""
TAKES_NEAR_MISS = 0.81
"""Would do without a wish that cannot be met, where others have a second choice."""
AMENDS_BOOKING = 0.2
# Assumed, as no corpus shows them.
ADDS_BOOKING = CANCELS_BOOKING = 0.1
EXCLUDES = WIDENS = 0.15
"""Each wish: "anything but diesel" or a bound the other way; "Thai or Chinese" or a range."""
WANTS_BEST = ASKS_FOR_LIST = 0.25
STAMINA = 8, 16
"""The weariness at which a shopper leaves. A turn adds 1, and each needless question in it QUESTION_WEAR.
The terser the shopper, the less of it they have."""
QUESTION_WEAR = 0.5


class Browsing(NamedTuple):
    withheld: FieldMask
    """Wishes that come out only when asked for, or when a row offends them."""
    attentive: FieldMask
    """The values that this user would notice to be wrong unprompted."""
    wants_list: Bool[Array, ""]
    weariness: Float[Array, ""]
    """Since the last offer, answer or booking that they accepted."""
    stamina: Float[Array, ""]


def shopping_goal(world: World, goal: Goal, seed: chance.Seed) -> Goal:
    """The goal with operators among its wishes, and a sequel to some bookings. It keeps a solution."""
    seeds = chance.split(seed, 3)
    fails_first = world.searched & (goal.first != goal.want)
    near_miss = fails_first & ~world.required & chance.bernoulli(seeds[0], TAKES_NEAR_MISS)
    fixed = world.any_in_domain(fails_first | (world.label & (goal.want > UNSET))) | (goal.order == ABSENT)
    free = world.searched & ~world.label & ~world.required & ~goal.asks & ~world.spread(fixed)
    want = _with_operators(world, goal.want, free, seeds[1])
    goal = goal._replace(want=jnp.where(near_miss, UNSET, want), first=jnp.where(free, want, goal.first))
    return _with_sequel(world, goal, seeds[2])


def _with_operators(world: World, want: FieldCodes, free: FieldMask, seed: chance.Seed) -> FieldCodes:
    """Either one wish for the best, or wishes of other kinds that one solution of the goal still meets."""
    seeds = chance.split(seed, 4)
    best = one_of(free & world.ordered, seeds[0]) & chance.bernoulli(seeds[1], WANTS_BEST)
    nowhere = jnp.zeros(world.domains, jnp.int32)
    solution = search(world, jnp.where(best, wish_code(BEST, 1), want), nowhere, nowhere > 0).rows[0]
    cells = world.cells(solution)

    other = world.other_values(want, chance.uniform(seeds[2], world.fields))
    lots, low, high = (
        chance.uniform(seeds[3], world.fields),
        jnp.minimum(want, other),
        jnp.maximum(want, other),
    )
    varied = jnp.where(lots < EXCLUDES, wish_code(NOT, other), wish_code(PAIR, low, high))
    varies = (want > UNSET) & (lots < EXCLUDES + WIDENS) & (world.choice_count > 2) & (high < PAIR_LIMIT)
    varies &= free & world.meets(cells, varied) & ~world.spread(world.any_in_domain(best))
    changed = jnp.where(best, wish_code(BEST, cells), jnp.where(varies, varied, want))
    return jnp.where(world.spread(solution != NONE), changed, want)


def _with_sequel(world: World, goal: Goal, seed: chance.Seed) -> Goal:
    seeds = chance.split(seed, 3)
    desk_is_full = world.any_in_domain(world.detail & (goal.first != goal.want))
    details = world.detail & (goal.want > UNSET) & (world.choice_count > 1)
    detail = one_of(details & world.spread(world.bookable & ~desk_is_full), seeds[0])
    limits = jnp.cumsum(jnp.array([AMENDS_BOOKING, ADDS_BOOKING, CANCELS_BOOKING]))
    sequel = jnp.select(list(chance.uniform(seeds[1]) < limits), [AMENDS, ADDS, CANCELS])
    other = world.other_values(goal.want, chance.uniform(seeds[2], world.fields))
    return goal._replace(
        sequel=jnp.where(world.any_in_domain(detail), sequel, 0),
        earlier=jnp.where(detail & ((sequel == AMENDS) | (sequel == ADDS)), other, UNSET),
    )


def start_browsing(
    world: World, wishes: FieldMask, order: Array, style: Style, notices: Array, seed: chance.Seed
) -> Browsing:
    """Of `wishes`, a shopper keeps back most of those that do not come first in their domain."""
    seeds, shops = chance.split(seed, 4), style.shops
    attention = chance.share(seeds[3], notices)
    calm = (1 - jnp.log2(style.terseness)) / 2  # from 0 to 1
    first = world.spread(jnp.where(world.member & wishes, order, jnp.inf).min(1))
    return Browsing(
        withheld=shops & wishes & (order > first) & ~chance.bernoulli(seeds[0], VOLUNTEERS, world.fields),
        attentive=~shops | chance.bernoulli(seeds[1], attention, world.fields),
        wants_list=shops & chance.bernoulli(seeds[2], ASKS_FOR_LIST),
        weariness=jnp.float32(0),
        stamina=STAMINA[0] + (STAMINA[1] - STAMINA[0]) * calm,
    )


def choose_from_list(world: World, want: FieldCodes, minded: FieldMask, reply: SystemTurn) -> DomainInts:
    """The place of the first listed row that offends none of the `minded` wishes, or 0."""
    chosen = jnp.zeros(world.domains, jnp.int32)
    for place, rows in reversed(list(enumerate(reply.listed, 1))):
        offends = world.any_in_domain(minded & world.searched & ~world.meets(world.cells(rows), want))
        chosen = jnp.where((rows != NONE) & ~offends, place, chosen)
    return chosen


def wear(browsing: Browsing, want: FieldCodes, reply: SystemTurn, served: Array) -> Browsing:
    needless = (reply.acts.request & (want == UNSET)) | (reply.checks & (reply.echoes == want))
    burden = 1 + QUESTION_WEAR * needless.sum()
    return browsing._replace(weariness=jnp.where(served, 0, browsing.weariness + burden))
