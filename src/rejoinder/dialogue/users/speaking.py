"""What an agenda user says: all that is urgent and, while there is room, the next items in the plan."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool

from rejoinder.dialogue.ontology import NONE, DomainInts, DomainMask, FieldMask, pick
from rejoinder.dialogue.turns import UserTurn
from rejoinder.dialogue.users.plan import PHASES, one_of
from rejoinder.dialogue.users.state import Agenda
from rejoinder.dialogue.users.styles import (
    MOST_ACTS,
)
from rejoinder.dialogue.world import World
from rejoinder.learn import chance
from rejoinder.tasks.goals import Goal
from rejoinder.tasks.values import DONT_CARE, UNSET

REPEAT_CHANCE = 0.3


class Urgent(NamedTuple):
    """What the user says at once, ahead of the plan."""

    informs: FieldMask
    declines: DomainMask
    another: DomainMask
    picks: DomainMask
    selects: DomainInts
    affirms: Bool[Array, ""]
    negates: Bool[Array, ""]
    holds_on: Bool[Array, ""]
    """Waits for the outcome of a read-back."""


def speak(
    world: World, goal: Goal, agenda: Agenda, urgent: Urgent, room: Array, seed: chance.Seed
) -> tuple[Agenda, UserTurn]:
    plan, habits = agenda.plan, agenda.style.habits
    unsaid = agenda.unsaid & ~urgent.informs
    request_at = jnp.where(agenda.early, plan.inform_at, plan.request_at)
    field_at = jnp.where(unsaid, plan.inform_at, jnp.where(agenda.unanswered, request_at, jnp.inf))
    offer_at = jnp.where(agenda.awaits_offer, plan.offer_at, jnp.inf)
    booking_at = jnp.where(agenda.awaits_booking, plan.booking_at, jnp.inf)
    due = jnp.concatenate([field_at, offer_at, booking_at])
    has_urgent = urgent.informs.any() | urgent.another.any() | agenda.cancelling.any() | urgent.holds_on
    # Giving the details already asks for the booking; the user asks outright only if none came of it.
    implied = world.any_in_domain(world.detail & (agenda.unsaid | urgent.informs))
    takes_room = jnp.concatenate([field_at, offer_at, jnp.where(implied, jnp.inf, booking_at)])

    # A shopper goes no further until an entity suits them, and asks for one only with nothing else to say.
    browses = agenda.style.shops & agenda.awaits_offer
    waits_at = jnp.where(browses & (urgent.selects == 0), offer_at, jnp.inf).min()
    takes_room = jnp.where(takes_room < waits_at, takes_room, jnp.inf)

    # Keep to one chapter, unless this user moves on. What is urgent belongs to a chapter too.
    chapter = jnp.minimum(due.min(), jnp.where(urgent.informs, plan.inform_at, jnp.inf).min()) // PHASES
    in_chapter = takes_room < PHASES * (chapter + 1 + habits.moves_on)
    used = urgent.informs.sum() + urgent.another.sum()
    chosen = _first(jnp.where(in_chapter, takes_room, jnp.inf), room - used)

    raises = world.any_in_domain(chosen[: world.fields]) | chosen[world.fields :].reshape(2, -1).any(0)
    opens = raises & ~agenda.opened & habits.opens_bare
    chosen_fields = chosen[: world.fields] & ~world.spread(opens)
    picks, books = chosen[world.fields :].reshape(2, -1) & ~opens
    repeats = habits.repeats & chance.bernoulli(chance.fold(seed, 0), REPEAT_CHANCE)
    repeated = repeats & one_of(
        agenda.said & (agenda.want > UNSET) & world.spread(raises), chance.fold(seed, 1)
    )
    informs = urgent.informs | (chosen_fields & unsaid) | repeated
    requests = chosen_fields & ~unsaid

    prods = (offer_at == due.min()) & browses & ~has_urgent & ~urgent.affirms & (urgent.selects == 0)
    shows = prods & agenda.browsing.wants_list
    adds = agenda.adding & (world.any_in_domain(informs) | books | urgent.negates)

    knows_name = pick(world.spread(agenda.named), goal.source) & (agenda.want > UNSET)
    source = jnp.where(habits.refers_back | ~knows_name, goal.source, NONE)
    source = jnp.where(pick(agenda.said, plan.echo_of) & (plan.echo_of != NONE), plan.echo_of, source)
    refers = jnp.where(informs & ~(agenda.said & (agenda.want > UNSET)), source, NONE)
    turn = UserTurn(
        values=jnp.where(
            informs & (refers == NONE), jnp.where(agenda.want > UNSET, agenda.want, DONT_CARE), UNSET
        ),
        refers=refers,
        requests=requests,
        opens=opens,
        picks=(picks & ~browses) | urgent.picks | (prods & ~shows),
        another=urgent.another,
        declines=urgent.declines,
        books=books,
        closes=jnp.isinf(due.min()) & ~has_urgent,
        affirms=urgent.affirms,
        negates=urgent.negates,
        selects=urgent.selects,
        confidence=jnp.ones(world.fields),
        shows=shows,
        adds=adds,
        cancels=agenda.cancelling & ~(urgent.affirms & urgent.holds_on),
    )
    browsing = agenda.browsing._replace(
        withheld=agenda.browsing.withheld & ~informs, wants_list=agenda.browsing.wants_list & ~shows.any()
    )
    return agenda._replace(
        unsaid=agenda.unsaid & ~informs,
        said=agenda.said | informs,
        early=agenda.early & ~requests,
        opened=agenda.opened | raises,
        browsing=browsing,
    ), turn


def _first(priorities: Array, count: Array) -> Array:
    """The `count` lowest finite priorities, for counts up to MOST_ACTS."""
    limit = jnp.float32(-jnp.inf)
    for taken in range(MOST_ACTS):
        limit = jnp.where(taken < count, jnp.where(priorities > limit, priorities, jnp.inf).min(), limit)
    return (priorities <= limit) & jnp.isfinite(priorities)
