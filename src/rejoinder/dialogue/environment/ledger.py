"""The simulated booking desk and its ledger. The policy only puts a booking forward; these rules make it.

They are part of the world: the agent learns their answers, never the goal.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool

from rejoinder.dialogue.ontology import NONE, DomainInts, DomainMask, FieldCodes
from rejoinder.dialogue.tracking.tracker import Tracker
from rejoinder.dialogue.turns import SystemTurn, UserTurn
from rejoinder.dialogue.world import World
from rejoinder.tasks.goals import Goal
from rejoinder.tasks.values import UNSET


class Standing(NamedTuple):
    """The bookings that stand. Of each domain's, the last two are kept in full."""

    count: DomainInts
    row: DomainInts
    details: FieldCodes
    earlier_row: DomainInts
    earlier_details: FieldCodes

    @classmethod
    def of(cls, tracker: Tracker) -> "Standing":
        """As if all that the agent put forward was booked at once, each in place of the one before."""
        row, details = tracker.booked, tracker.booked_with
        return cls((row != NONE).astype(row.dtype), row, details, row * 0 + NONE, details * UNSET)


class Ledger(NamedTuple):
    standing: Standing
    reads_back: Bool[Array, ""]
    """Bookings and cancellations await a yes. Otherwise they are made at once, as in the corpora."""
    proposed: DomainMask
    adding: DomainMask
    """The next booking goes beside the one that stands, and not in its place."""
    cancelling: DomainMask
    made: DomainMask
    """In answer to the user's last turn, as is `cancelled`."""
    cancelled: DomainMask


def blank_ledger(tracker: Tracker, reads_back: Bool[Array, ""]) -> Ledger:
    return Ledger(Standing.of(tracker), reads_back, *[jnp.zeros_like(tracker.full)] * 5)


def consult_desk(world: World, tracker: Tracker, goal: Goal) -> Tracker:
    """Mark as full the bookings whose details are complete and are the goal's first choice."""
    taken = world.detail & (goal.first != goal.want) & (tracker.belief == goal.first)
    missing = world.missing_details(tracker.belief)
    return tracker._replace(full=world.bookable & world.any_in_domain(taken) & ~world.any_in_domain(missing))


def announce(
    world: World, ledger: Ledger, tracker: Tracker, reply: SystemTurn, forward: DomainMask
) -> tuple[Ledger, SystemTurn]:
    """The agent's turn, which puts bookings `forward` and which `tracker` has noted, as the user hears it.

    A read-back is repeated until it is answered, but waits while the agent asks another yes-or-no question.
    """
    at_once = forward & ~ledger.reads_back
    ledger = _book(world, ledger, tracker, at_once)
    ledger = ledger._replace(proposed=ledger.proposed | (forward & ledger.reads_back))
    may_ask = ~(reply.checks | reply.relaxes).any()
    proposed, made = ledger.proposed & may_ask, ledger.made | at_once
    return ledger, reply._replace(
        acts=reply.acts._replace(book=made & world.has_table),
        echoes=jnp.where(
            world.detail & world.spread(proposed), jnp.maximum(tracker.booked_with, UNSET), reply.echoes
        ),
        row=jnp.where(proposed | made, tracker.booked, reply.row),
        proposed=proposed,
        replaces=proposed & (ledger.standing.count > 0) & ~ledger.adding,
        cancelling=ledger.cancelling & may_ask,
        cancelled=ledger.cancelled,
    )


def settle(world: World, ledger: Ledger, tracker: Tracker, reply: SystemTurn, heard: UserTurn) -> Ledger:
    """Take the user's answer, which `tracker` has heard. Only a yes that changes nothing is agreement."""
    yes, no = heard.affirms & ~heard.negates, heard.negates
    moved = heard.another | heard.declines | heard.cancels | (heard.selects > 0)
    lapsed = moved | world.any_in_domain(tracker.changed) | (reply.proposed & no)
    agreed = reply.proposed & yes & ~lapsed
    standing = (ledger := _book(world, ledger, tracker, agreed)).standing
    asks_to_cancel = heard.cancels & ledger.reads_back & (standing.count > 0)
    cancelled = (reply.cancelling & yes) | (heard.cancels & ~asks_to_cancel)
    return ledger._replace(
        standing=standing._replace(
            count=jnp.maximum(standing.count - cancelled, 0),
            row=jnp.where(cancelled, jnp.where(standing.count > 1, standing.earlier_row, NONE), standing.row),
            details=jnp.where(world.spread(cancelled), standing.earlier_details, standing.details),
        ),
        proposed=ledger.proposed & ~agreed & ~lapsed,
        adding=ledger.adding | heard.adds,
        cancelling=(asks_to_cancel | (ledger.cancelling & ~(reply.cancelling & no))) & ~cancelled,
        made=agreed,
        cancelled=cancelled,
    )


def _book(world: World, ledger: Ledger, tracker: Tracker, books: DomainMask) -> Ledger:
    was = ledger.standing
    beside = books & (ledger.adding | (was.count == 0))
    standing = Standing(
        count=was.count + beside,
        row=jnp.where(books, tracker.booked, was.row),
        details=jnp.where(world.spread(books), tracker.booked_with, was.details),
        earlier_row=jnp.where(beside, was.row, was.earlier_row),
        earlier_details=jnp.where(world.spread(beside), was.details, was.earlier_details),
    )
    return ledger._replace(standing=standing, adding=ledger.adding & ~books)
