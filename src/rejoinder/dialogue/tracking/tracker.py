"""The state tracker: all that the agent knows. The simulator, the replay and the live agent share it."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from rejoinder.dialogue.tracking.query import Found, search
from rejoinder.dialogue.turns import DOUBTS, LISTED, SystemTurn, UserTurn, no_action, pack
from rejoinder.dialogue.world import NONE, DomainInts, DomainMask, FieldCodes, FieldMask, World, pick
from rejoinder.tasks.values import DONT_CARE, UNSET

_PAST_THE_END = 2**28
_IDLE_CYCLE = 4


class Tracker(NamedTuple):
    belief: FieldCodes
    """What the user was heard to want: a code, DONT_CARE or UNSET."""
    informed: FieldMask
    """Given in the user's last turn."""
    changed: FieldMask
    """Given a new value in that turn."""
    pending: FieldMask
    """Requested and not yet told."""
    current: FieldCodes
    """What an inform would tell now: a cell of the entity in focus, or a believed booking detail."""
    told: FieldCodes
    """The last value told, or NONE."""
    booked_with: FieldCodes
    """The details of the booking that was last put forward."""

    count: DomainInts  # type: ignore[assignment]
    """Rows that fit the belief."""
    focus: DomainInts
    """The row under discussion, or NONE."""
    spoken: DomainInts
    """The row that facts were last told of, or NONE."""
    booked: DomainInts
    """The row of the booking that was last put forward, or NONE."""
    mentioned: DomainMask
    """In the user's last turn."""
    wants_offer: DomainMask
    wants_booking: DomainMask
    """Asked for, or asked for again, since the last one was made."""
    declined: DomainMask
    full: DomainMask
    """The booking desk has no room for the believed details."""

    topic: Int[Array, ""]
    closing: Bool[Array, ""]
    corrected: Bool[Array, ""]
    """The user's last turn changed a value."""
    idle: Int[Array, ""]
    """User turns in a row that added nothing."""
    last_acts: Bool[Array, " acts"]
    spent: Bool[Array, " acts"]
    """Acts said to no effect since the user last added something."""

    confidence: Float[Array, " fields"]
    checked: FieldMask
    """Asked about in the agent's last turn, as is `relaxing`."""
    relaxing: FieldMask
    firm: FieldMask
    """Wishes that the user would not give up, since they last changed any."""
    blocking: FieldMask
    """Where nothing matches, the wishes without any one of which something would."""
    listed: Int[Array, "listed domains"]
    """The rows that a list would show."""
    wants_list: DomainMask
    affirmed: Bool[Array, ""]
    negated: Bool[Array, ""]
    poor_line: Bool[Array, ""]
    """Some value was heard with little confidence."""
    lingering: Int[Array, ""]
    """User turns since the topic changed."""


def blank_tracker(world: World) -> Tracker:
    codes, rows = jnp.zeros(world.fields, jnp.int32), jnp.full(world.domains, NONE, jnp.int32)
    fields, domains = jnp.zeros(world.fields, bool), jnp.zeros(world.domains, bool)
    acts, no, zero = jnp.asarray(pack(world, no_action(world))), jnp.zeros((), bool), jnp.zeros((), jnp.int32)
    return Tracker(
        belief=codes, informed=fields, changed=fields, pending=fields,
        current=codes, told=codes + NONE, booked_with=codes,
        count=rows - NONE, focus=rows, spoken=rows, booked=rows, mentioned=domains, wants_offer=domains,
        wants_booking=domains, declined=domains, full=domains,
        topic=zero + NONE, closing=no, corrected=no, idle=zero, last_acts=acts, spent=acts,
        confidence=jnp.ones(world.fields, jnp.float32), checked=fields, relaxing=fields, firm=fields,
        blocking=fields, listed=jnp.stack([rows] * LISTED), wants_list=domains,
        affirmed=no, negated=no, poor_line=no, lingering=zero,
    )  # fmt: skip


class Lookup(NamedTuple):
    """The wishes after a user's turn, and what the tables hold for them."""

    informed: FieldMask
    belief: FieldCodes
    count: DomainInts  # type: ignore[assignment]
    focus: DomainInts
    current: FieldCodes
    blocking: Any = None
    """As in `Tracker`, as is `listed`. A source may leave them out."""
    listed: Any = None


def hear(world: World, tracker: Tracker, turn: UserTurn) -> Tracker:
    """Take in a user's turn, with the task's own index as the source of rows."""
    values = jnp.where(turn.refers == NONE, turn.values, pick(_referents(tracker), turn.refers))
    informed = (values != UNSET) & (world.searched | world.detail)
    denied = tracker.checked & turn.negates & (tracker.checked.sum() == 1)  # of several, it is unclear which
    belief = jnp.where(tracker.relaxing & turn.affirms, DONT_CARE, jnp.where(denied, UNSET, tracker.belief))
    belief = jnp.where(informed, values, belief)
    # Naming an entity replaces what was said before in the search for one.
    renamed = world.any_in_domain(world.unique & (belief > UNSET) & (belief != tracker.belief))
    belief = jnp.where(world.spread(renamed) & world.searched & ~informed, UNSET, belief)
    count, rows, blocking = _refocus(world, tracker, belief, turn)
    current = jnp.where(world.detail, belief, world.cells(rows[0]))
    return take_in(world, tracker, turn, Lookup(informed, belief, count, rows[0], current, blocking, rows))


def take_in(world: World, tracker: Tracker, turn: UserTurn, found: Lookup) -> Tracker:
    """Take in a user's turn and a source's answer to it. Codes are only compared for equality here."""
    informed, belief, count, focus, current, blocking, listed = found
    selects, books, declines = turn.selects > 0, turn.books | turn.adds, turn.declines | turn.cancels
    changed = belief != tracker.belief
    requests = turn.requests & (~world.detail | (belief > UNSET))
    moves = turn.opens | turn.picks | turn.another | turn.shows | selects | declines | books
    mentioned = moves | world.any_in_domain(informed | turn.requests | (turn.refers != NONE))
    topic = _topic(tracker.topic, mentioned)
    gave_details = world.any_in_domain(world.detail & informed & (belief > UNSET))
    declined = (tracker.declined | declines) & ~(gave_details | books)

    gives_way = world.any_in_domain(tracker.relaxing) & turn.affirms
    news = changed.any() | (requests & ~tracker.pending & (tracker.told == NONE)).any()
    news |= (turn.another | selects).any() | turn.affirms | turn.negates
    idle = jnp.where(news | (topic != tracker.topic) | (turn.closes != tracker.closing), 0, tracker.idle + 1)
    return tracker._replace(
        belief=belief,
        informed=informed,
        changed=changed,
        pending=tracker.pending | requests,
        current=current,
        count=count,
        focus=focus,
        mentioned=mentioned,
        wants_offer=(tracker.wants_offer | turn.picks | turn.another | selects | gives_way) & world.has_table,
        wants_booking=(tracker.wants_booking | books) & world.bookable & ~declined,
        declined=declined,
        topic=topic,
        closing=turn.closes,
        corrected=(changed & (tracker.belief != UNSET)).any(),
        idle=idle,
        # Forget now and then, so that the agent never runs out of things to say. It may ask again what
        # went unheard.
        spent=(idle > ~mentioned.any()) & (tracker.last_acts | (tracker.spent & (idle % _IDLE_CYCLE > 0))),
        confidence=_confidence(tracker, turn, informed, changed),
        firm=(tracker.firm | (tracker.relaxing & turn.negates)) & ~changed.any(),
        blocking=tracker.blocking if blocking is None else blocking,
        listed=tracker.listed if listed is None else listed,
        wants_list=turn.shows & world.has_table,
        affirmed=turn.affirms,
        negated=turn.negates,
        poor_line=tracker.poor_line | (informed & (turn.confidence < DOUBTS[1])).any(),
        lingering=jnp.where(topic == tracker.topic, tracker.lingering + 1, 0),
    )


def note(world: World, tracker: Tracker, reply: SystemTurn) -> Tracker:
    """Take in the agent's own turn."""
    tells = reply.values != NONE
    describes = world.any_in_domain(tells & ~world.detail)
    books = puts_forward(world, tracker, reply)
    return tracker._replace(
        pending=tracker.pending & ~tells,
        told=jnp.where(tells, reply.values, tracker.told),
        booked_with=jnp.where(world.spread(books) & world.detail, tracker.belief, tracker.booked_with),
        spoken=jnp.where(describes, reply.row, tracker.spoken),
        booked=jnp.where(books, reply.row, tracker.booked),
        wants_offer=tracker.wants_offer & ~world.any_in_domain(tells & world.label),
        wants_booking=tracker.wants_booking & ~books,
        last_acts=pack(world, reply.acts),
        checked=reply.checks,
        relaxing=reply.relaxes,
    )


def puts_forward(world: World, tracker: Tracker, reply: SystemTurn) -> DomainMask:
    """Where there is no table, giving the desk's answers for new details is the booking."""
    describes = world.any_in_domain((reply.values != NONE) & ~world.detail)
    is_new = (tracker.booked == NONE) | world.any_in_domain(
        world.detail & (tracker.belief != tracker.booked_with)
    )
    return jnp.where(world.has_table, reply.acts.book, describes & is_new)


def _confidence(tracker: Tracker, turn: UserTurn, informed: FieldMask, changed: FieldMask) -> Array:
    """Hearing a value again multiplies the doubts, and a yes to a check ends them."""
    doubt = jnp.where(changed, 1, jnp.where(tracker.checked & turn.affirms, 0, 1 - tracker.confidence))
    return 1 - jnp.where(informed, doubt * (1 - turn.confidence), doubt * ~changed)


def _referents(tracker: Tracker) -> FieldCodes:
    """What each field means when a user refers back to it: their own value, or else the entity's."""
    return jnp.where(tracker.belief > UNSET, tracker.belief, tracker.current)


def _topic(before: Array, mentioned: DomainMask) -> Array:
    """The domain that the user has moved to, or else the one that they were on."""
    moved_to = mentioned & (jnp.arange(len(mentioned)) != before)
    return jnp.where(moved_to.any(), jax.lax.argmax(moved_to, 0, jnp.int32), before)


def _refocus(world: World, tracker: Tracker, belief: FieldCodes, turn: UserTurn) -> Found:
    """Find the matches. An entity that was introduced stays in focus for as long as it fits."""
    another = turn.another
    introduced = world.any_in_domain(
        (tracker.told != NONE) & (world.label | ~(world.searched | world.detail))
    )
    fits = ~world.any_in_domain(world.searched & ~world.meets(tracker.current, belief))
    keeps = (
        (introduced | (tracker.booked != NONE) | another | tracker.wants_offer)
        & fits
        & (tracker.focus != NONE)
    )
    # Someone who must arrive by a time wants the last such row of a timetable, not the first.
    backwards = world.any_in_domain(world.deadline & (belief > UNSET)) & ~another
    backwards &= ~world.any_in_domain(world.ordered & ~world.deadline & (belief > UNSET))
    start = jnp.where(keeps, tracker.focus + another, _PAST_THE_END)
    for place, rows in enumerate(tracker.listed, 1):
        start = jnp.where(turn.selects == place, rows, start)
    return search(world, belief, start, backwards)
