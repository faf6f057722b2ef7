"""What the learned user reads and says. It never sees a value: slots are tagged against its goal."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool

from rejoinder.dialogue.ontology import NONE, DomainMask, FieldMask
from rejoinder.dialogue.turns import SystemTurn, UserTurn
from rejoinder.dialogue.world import World
from rejoinder.tasks.goals import ABSENT, Goal
from rejoinder.tasks.values import DONT_CARE, UNSET

Tokens = Bool[Array, "*batch tokens"]
"""A set of tagged acts: a `Speech`, end to end."""


class Speech(NamedTuple):
    first: FieldMask
    """Gives the goal's value: its first choice, if it has two."""
    fallback: FieldMask
    dont_care: FieldMask
    requests: FieldMask
    opens: DomainMask
    picks: DomainMask
    another: DomainMask
    declines: DomainMask
    books: DomainMask


FIELD_KINDS = 4
MOVES = Speech._fields[FIELD_KINDS:]


class Progress(NamedTuple):
    """What has been said so far, by either side."""

    said: FieldMask
    fell_back: FieldMask
    asked: FieldMask
    told: FieldMask
    raised: DomainMask
    topic: DomainMask
    booked: DomainMask


class Cues(NamedTuple):
    """The network's input for one turn."""

    goal: Bool[Array, " goal"]
    reply: Bool[Array, " reply"]
    """The system's turn."""
    by_field: Bool[Array, "field_cues fields"]
    by_domain: Bool[Array, "domain_cues domains"]
    overall: Bool[Array, " overall"]
    """The cues of the domain under discussion, and those of any domain."""
    sayable: Tokens
    """The acts that the goal can fill in."""


def no_progress(world: World) -> Progress:
    return Progress(*jnp.zeros((4, world.fields), bool), *jnp.zeros((3, world.domains), bool))


def listen(world: World, goal: Goal, progress: Progress, reply: SystemTurn) -> tuple[Progress, Cues]:
    """Take in the system's turn, whose slots are tagged right, wrong, requested or irrelevant."""
    acts, in_domain = reply.acts, world.any_in_domain
    progress = progress._replace(told=progress.told | acts.inform, booked=progress.booked | acts.book)
    held, can = jnp.where(progress.fell_back, goal.want, goal.first), _sayable(world, goal)
    wrong = (reply.values != NONE) & ~world.meets(reply.values, held)
    right, requested = acts.inform & (held > UNSET) & ~wrong, acts.inform & goal.asks
    tags = [right, wrong, requested, acts.inform & ~(right | wrong | requested), acts.request]
    moves = [acts.count, acts.recommend, acts.no_offer, acts.offer_booking, acts.book, acts.no_booking]

    unsaid, unanswered = can.first & ~progress.said, goal.asks & ~progress.told
    in_reserve = can.fallback & ~progress.fell_back
    wants_booking = world.bookable & in_domain(world.detail & can.first)
    left = [
        in_domain(part & kind) for part in (unsaid, in_reserve) for kind in (world.searched, world.detail)
    ]
    left += [in_domain(unanswered), in_domain(unanswered & ~progress.asked), wants_booking & ~progress.booked]
    in_goal = goal.order != ABSENT
    waiting = in_goal & ~progress.raised
    is_next = waiting & (goal.order == jnp.where(waiting, goal.order, world.domains).min())
    by_domain = [*left, *moves, in_goal, is_next, wants_booking, progress.raised, progress.topic]
    by_domain += [in_domain(tag) for tag in (wrong, acts.inform, acts.request)]
    by_field = [*tags, can.first, goal.asks, unsaid, unanswered, in_reserve, progress.said, progress.asked]
    by_field += [progress.told, world.detail, world.label]
    domain_cues = jnp.stack(by_domain)
    return progress, Cues(
        goal=jnp.concatenate([can.first, can.fallback, goal.asks, goal.order == 0]),
        reply=jnp.concatenate([*tags, *moves, acts.courtesy]),
        by_field=jnp.stack(by_field),
        by_domain=domain_cues,
        overall=jnp.concatenate([(domain_cues & progress.topic).any(1), domain_cues.any(1)]),
        sayable=jnp.concatenate(can),
    )


def remember(world: World, progress: Progress, tokens: Tokens) -> Progress:
    """Take in the user's own turn."""
    speech = _speech(world, tokens)
    informs = speech.first | speech.fallback | speech.dont_care
    mentioned = world.any_in_domain(informs | speech.requests) | jnp.stack(speech[FIELD_KINDS:]).any(0)
    return progress._replace(
        said=progress.said | informs,
        fell_back=(progress.fell_back & ~speech.first) | speech.fallback,
        asked=progress.asked | speech.requests,
        raised=progress.raised | mentioned,
        topic=jnp.where(mentioned.any(), mentioned, progress.topic),
    )


def fill(world: World, goal: Goal, tokens: Tokens, closes: Bool[Array, ""]) -> UserTurn:
    """The turn that tagged acts stand for, with values from the goal."""
    speech = _speech(world, tokens)
    value = jnp.where(speech.fallback, goal.want, jnp.where(speech.first, goal.first, UNSET))
    refers = jnp.where(speech.first, goal.source, NONE)
    informs = (speech.first | speech.fallback | speech.dont_care) & (refers == NONE)
    values = jnp.where(informs & (value == UNSET), DONT_CARE, value)
    return UserTurn(values, refers, speech.requests, **_moves(speech), closes=closes)


def tag(world: World, goal: Goal, turn: UserTurn) -> Tokens:
    """A logged turn as tagged acts. Some may not be sayable: people also name what is not in their goal."""
    informs, indifferent = (turn.values != UNSET) | (turn.refers != NONE), turn.values == DONT_CARE
    falls_back = (goal.first != goal.want) & (jnp.maximum(turn.values, UNSET) == goal.want) & informs
    moves = _moves(turn) | {"opens": turn.opens & ~world.any_in_domain(informs | turn.requests)}
    first = informs & ~falls_back & ~indifferent
    return jnp.concatenate(Speech(first, falls_back, indifferent & ~falls_back, turn.requests, **moves))


def _sayable(world: World, goal: Goal) -> Speech:
    has_value = (goal.first > UNSET) | (goal.source != ABSENT)
    indifferent = (world.searched | world.detail) & ~has_value & (goal.want == UNSET)
    any_move = jnp.ones((len(MOVES), world.domains), bool)
    return Speech(has_value, goal.first != goal.want, indifferent, jnp.ones_like(has_value), *any_move)


def _speech(world: World, tokens: Tokens) -> Speech:
    by_field, by_domain = jnp.split(tokens, [FIELD_KINDS * world.fields])
    return Speech(*jnp.split(by_field, FIELD_KINDS), *jnp.split(by_domain, len(MOVES)))


def _moves(turn: Speech | UserTurn) -> dict[str, DomainMask]:
    return {name: getattr(turn, name) for name in MOVES}
