"""The state tracker: all that the agent knows. The simulator, the replay and the live agent share it."""

from typing import Any, NamedTuple

import numpy as np

from rejoinder.arrays.shapes import Array, Bool, Float, Int
from rejoinder.dialogue.ontology import NONE, DomainInts, DomainMask, FieldCodes, FieldMask, Ontology
from rejoinder.dialogue.turns import DOUBTS, LISTED, SystemTurn, UserTurn, no_action, pack
from rejoinder.tasks.values import UNSET

_IDLE_CYCLE = 4
_UNCORRECTED = 0.15
"""What is left of the doubt about a value that was checked, and got neither a yes nor a correction."""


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

    count: DomainInts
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

    was_checked: FieldMask
    """At its present value."""
    was_asked: FieldMask
    splits: FieldMask
    """Some match differs here from the row in focus, so the answer to a question could matter."""
    halves: FieldMask
    """At least half of the matches do."""
    unclear: Bool[Array, ""]
    """Some of the user's last turn was not understood, or nothing at all was heard."""
    has_gap: DomainMask
    """So it was with a turn that may have been about this domain."""
    corrects: Bool[Array, ""]
    """The user has changed a wish without being asked about it."""
    talkative: Bool[Array, ""]
    """The user has given several values in one turn."""
    burden: Int[Array, ""]
    """Since the user last got an answer or a booking: two for each turn, and one for each question."""
    in_chat: Bool[Array, ""]
    """The user types, so the limits of rules/chat.py hold."""


def blank_tracker(world: Ontology) -> Tracker:
    xp = world.xp
    codes, rows = xp.zeros(world.fields, np.int32), xp.full(world.domains, NONE, np.int32)
    fields, domains = xp.zeros(world.fields, bool), xp.zeros(world.domains, bool)
    acts, no, zero = xp.asarray(pack(world, no_action(world))), xp.zeros((), bool), xp.zeros((), np.int32)
    return Tracker(
        belief=codes, informed=fields, changed=fields, pending=fields,
        current=codes, told=codes + NONE, booked_with=codes,
        count=rows - NONE, focus=rows, spoken=rows, booked=rows, mentioned=domains, wants_offer=domains,
        wants_booking=domains, declined=domains, full=domains,
        topic=zero + NONE, closing=no, corrected=no, idle=zero, last_acts=acts, spent=acts,
        confidence=xp.ones(world.fields, np.float32), checked=fields, relaxing=fields, firm=fields,
        blocking=fields, listed=xp.stack([rows] * LISTED), wants_list=domains,
        affirmed=no, negated=no, poor_line=no, lingering=zero,
        was_checked=fields, was_asked=fields, splits=~fields, halves=fields, unclear=no, has_gap=domains,
        corrects=no, talkative=no, burden=zero, in_chat=no,
    )  # fmt: skip


class Lookup(NamedTuple):
    """The wishes after a user's turn, and what the tables hold for them."""

    informed: FieldMask
    belief: FieldCodes
    count: DomainInts
    focus: DomainInts
    current: FieldCodes
    blocking: Any = None
    """As in `Tracker`, as are the rest. A source may leave them out."""
    listed: Any = None
    splits: Any = None
    halves: Any = None


def splitting(alike: Any, matches: Any) -> tuple[Any, Any]:
    """`splits` and `halves`, from how many of the matches have the cell of the row in focus."""
    return alike < matches, 2 * alike <= matches


def take_in(world: Ontology, tracker: Tracker, turn: UserTurn, found: Lookup) -> Tracker:
    """Take in a user's turn and a source's answer to it. Codes are only compared for equality here."""
    xp = world.xp
    informed, belief, count, focus, current, *_ = found
    selects, books, declines = turn.selects > 0, turn.books | turn.adds, turn.declines | turn.cancels
    changed = belief != tracker.belief
    requests = turn.requests & (~world.detail | (belief > UNSET))
    moves = turn.opens | turn.picks | turn.another | turn.shows | selects | declines | books
    mentioned = moves | world.any_in_domain(informed | turn.requests | (turn.refers != NONE))
    topic = _topic(world, tracker.topic, mentioned)
    gave_details = world.any_in_domain(world.detail & informed & (belief > UNSET))
    declined = (tracker.declined | declines) & ~(gave_details | books)

    gives_way = world.any_in_domain(tracker.relaxing) & turn.affirms
    news = changed.any() | (requests & ~tracker.pending & (tracker.told == NONE)).any()
    news |= (turn.another | selects).any() | turn.affirms | turn.negates
    idle = xp.where(news | (topic != tracker.topic) | (turn.closes != tracker.closing), 0, tracker.idle + 1)
    return _remember(world, tracker, turn, found, mentioned)._replace(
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
        confidence=_confidence(world, tracker, turn, informed, changed),
        firm=(tracker.firm | (tracker.relaxing & turn.negates)) & ~changed.any(),
        wants_list=turn.shows & world.has_table,
        affirmed=turn.affirms,
        negated=turn.negates,
        poor_line=tracker.poor_line | (informed & (turn.confidence < DOUBTS[1])).any(),
        lingering=xp.where(topic == tracker.topic, tracker.lingering + 1, 0),
    )


def _remember(
    world: Ontology, tracker: Tracker, turn: UserTurn, found: Lookup, mentioned: DomainMask
) -> Tracker:
    """What the source adds, and what the turn shows of the line and of the user."""
    xp = world.xp
    added = {name: getattr(found, name) for name in Lookup._field_defaults}
    changed = found.belief != tracker.belief
    unclear = turn.unclear | ~(mentioned.any() | turn.affirms | turn.negates | turn.closes)
    on_topic = xp.arange(world.domains) == tracker.topic
    gaps = (mentioned & (unclear | tracker.unclear)) | (on_topic & unclear & ~mentioned.any())
    unprompted = world.searched & changed & found.informed & (tracker.belief > UNSET) & ~tracker.checked
    return tracker._replace(
        was_checked=tracker.was_checked & ~changed,
        unclear=unclear,
        burden=tracker.burden + 2,
        has_gap=tracker.has_gap | gaps,
        corrects=tracker.corrects | unprompted.any(),
        talkative=tracker.talkative | (found.informed.sum() > 1),
        **{name: part for name, part in added.items() if part is not None},
    )


def note(world: Ontology, tracker: Tracker, reply: SystemTurn) -> Tracker:
    """Take in the agent's own turn."""
    xp = world.xp
    tells = reply.values != NONE
    describes = world.any_in_domain(tells & ~world.detail)
    books = puts_forward(world, tracker, reply)
    serves = (tracker.pending & tells).any() | books.any()
    questions = ((reply.acts.request & world.searched) | reply.checks).sum().astype(np.int32)
    return tracker._replace(
        pending=tracker.pending & ~tells,
        told=xp.where(tells, reply.values, tracker.told),
        booked_with=xp.where(world.spread(books) & world.detail, tracker.belief, tracker.booked_with),
        spoken=xp.where(describes, reply.row, tracker.spoken),
        booked=xp.where(books, reply.row, tracker.booked),
        wants_offer=tracker.wants_offer & ~world.any_in_domain(tells & world.label),
        wants_booking=tracker.wants_booking & ~books,
        last_acts=pack(world, reply.acts),
        checked=reply.checks,
        relaxing=reply.relaxes,
        was_checked=tracker.was_checked | reply.checks,
        was_asked=tracker.was_asked | reply.acts.request,
        burden=xp.where(serves, 0, tracker.burden + questions),
    )


def puts_forward(world: Ontology, tracker: Tracker, reply: SystemTurn) -> DomainMask:
    """Where there is no table, giving the desk's answers for new details is the booking."""
    describes = world.any_in_domain((reply.values != NONE) & ~world.detail)
    is_new = (tracker.booked == NONE) | world.any_in_domain(
        world.detail & (tracker.belief != tracker.booked_with)
    )
    return world.xp.where(world.has_table, reply.acts.book, describes & is_new)


def _confidence(
    world: Ontology, tracker: Tracker, turn: UserTurn, informed: FieldMask, changed: FieldMask
) -> Array:
    """Hearing a value again multiplies the doubts, and a yes to a check ends them.

    A checked value that was not corrected is probably right, unless there was a no that explains nothing.
    """
    xp = world.xp
    is_disputed = turn.negates & ~(tracker.checked & changed).any()
    left = xp.where(turn.affirms, 0, xp.where(is_disputed, 1, np.float32(_UNCORRECTED)))
    doubt = xp.where(changed, 1, xp.where(tracker.checked, left, 1) * (1 - tracker.confidence))
    return 1 - xp.where(informed, doubt * (1 - turn.confidence), doubt * ~changed)


def _topic(world: Ontology, before: Array, mentioned: DomainMask) -> Array:
    """The domain that the user has moved to, or else the one that they were on."""
    xp = world.xp
    moved_to = mentioned & (xp.arange(len(mentioned)) != before)
    return xp.where(moved_to.any(), moved_to.argmax().astype(np.int32), before)
