"""The scores of a dialogue, from its goal and the record of what the system said. See docs/scores.md."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from rejoinder.dialogue.environment.ledger import Standing
from rejoinder.dialogue.ontology import NONE, DomainMask, pick
from rejoinder.dialogue.tracking.tracker import Tracker
from rejoinder.dialogue.world import World
from rejoinder.tasks.goals import ABSENT, ADDS, CANCELS, Goal
from rejoinder.tasks.values import UNSET


class Faults(NamedTuple):
    """Why a dialogue falls short of strict success, by domain."""

    unanswered: DomainMask
    not_booked: DomainMask
    no_entity: DomainMask
    """Nothing was said of any entity."""
    wrong_entity: DomainMask
    wrong_values: DomainMask
    wrong_details: DomainMask
    unwanted_booking: DomainMask
    """More bookings stand than the user wants."""


class Score(NamedTuple):
    hits: Int[Array, ""]
    misses: Int[Array, ""]
    false_alarms: Int[Array, ""]
    bookings: Int[Array, ""]
    """That the goal needs."""
    matched: Float[Array, ""]
    """Summed over those bookings, the share of the goal's constraints that the booked entity meets."""
    unwanted: Int[Array, ""]
    """Standing bookings that the user does not want: of a wrong entity, with wrong details, or at all."""
    success: Bool[Array, ""]
    strict_success: Bool[Array, ""]
    faults: Faults


def score(
    world: World, goal: Goal, record: Tracker, completed: Bool[Array, ""], standing: Standing | None = None
) -> Score:
    """Of `record`, only what the system said counts: `told`, `spoken` and, unless the `standing` bookings
    are given, `booked` and `booked_with`."""
    standing = standing or Standing.of(record)
    told, booked = record.told != NONE, standing.count > 0
    wanted = (goal.want > UNSET) | (goal.source != ABSENT)
    missed = goal.asks & ~told

    entity = jnp.where(booked, standing.row, record.spoken)
    cells = world.cells(entity)
    broken = world.searched & ~world.meets(cells, goal.want)
    needs_booking = world.any_in_domain(world.detail & wanted) & (goal.sequel != CANCELS)
    matchable = needs_booking & world.has_table
    constraints = jnp.maximum(world.count_in_domain(world.searched & wanted), 1)
    match = jnp.where(matchable & booked, 1 - world.count_in_domain(broken) / constraints, 0)
    success = ~missed.any() & ~(matchable & (match < 1)).any()

    in_goal, has_entity = goal.order != ABSENT, entity != NONE
    details = jnp.where(goal.source == ABSENT, goal.want, pick(cells, goal.source))
    earlier = jnp.where(goal.earlier > UNSET, goal.earlier, details)
    needs_two = goal.sequel == ADDS
    needed = needs_booking.astype(jnp.int32) + needs_two
    # Telling a desk's answers to someone who never raised it books nothing.
    count = standing.count * (in_goal | world.has_table)
    wrong_entity = has_entity & world.any_in_domain(broken)
    wrong_last = booked & world.any_in_domain(world.detail & wanted & (standing.details != details))
    wrong_earlier = world.any_in_domain(world.detail & wanted & (standing.earlier_details != earlier))
    wrong_earlier = needs_two & (count > 1) & (wrong_earlier | (standing.earlier_row != standing.row))
    right = (jnp.minimum(count, needed) - wrong_last - wrong_earlier) * ~wrong_entity
    faults = Faults(
        unanswered=world.any_in_domain(missed),
        not_booked=count < needed,
        no_entity=in_goal & ~has_entity & (goal.sequel != CANCELS),
        wrong_entity=wrong_entity,
        wrong_values=in_goal & world.any_in_domain(told & ~world.detail & (record.told != cells)),
        wrong_details=wrong_last | wrong_earlier,
        unwanted_booking=count > needed,
    )
    return Score(
        hits=(goal.asks & told).sum(),
        misses=missed.sum(),
        false_alarms=(told & world.requestable & ~goal.asks & ~wanted).sum(),
        bookings=matchable.sum(),
        matched=match.sum(),
        unwanted=(count - jnp.maximum(right, 0)).sum(),
        success=success,
        strict_success=success & completed & ~jnp.stack(faults).any(),
        faults=faults,
    )


def f1(hits: float, misses: float, false_alarms: float) -> float:
    return float(2 * hits / (2 * hits + misses + false_alarms)) if hits + misses + false_alarms else 1.0


def summarise(scores: Score, turns: np.ndarray) -> dict[str, float]:
    """The figures of a batch of dialogues. Inform F1 and match are pooled over all of them."""
    hits, misses, false_alarms, bookings, matched = (np.asarray(part).sum().item() for part in scores[:5])
    return {
        "dialogues": len(turns),
        "turns": float(turns.mean()),
        "match": matched / bookings if bookings else 1.0,
        "inform_f1": f1(hits, misses, false_alarms),
        "success": float(np.asarray(scores.success).mean()),
        "strict_success": float(np.asarray(scores.strict_success).mean()),
        "unwanted_bookings": float(np.asarray(scores.unwanted).mean()),
    }
