"""Hand-made policies for any task: the expert that demonstrates where there are no logs, and the script."""

from typing import Any, NamedTuple

import numpy as np

from rejoinder.arrays.shapes import Array, Bool
from rejoinder.dialogue.environment.errors import READER, Noise
from rejoinder.dialogue.ontology import NONE, DomainMask, FieldMask, Ontology
from rejoinder.dialogue.rules.observation import assess, truthful_acts
from rejoinder.dialogue.tracking.tracker import Tracker
from rejoinder.dialogue.turns import COURTESIES, DOUBTS, Action, pack, unpack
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
    """A confidence. At 1, it also checks every other wish once."""
    lists_up_to: Any
    """Matches that it would list in place of offering one."""
    counts: Any
    """Whether it says how many match when it asks, which names one of them."""
    relaxes: Any
    asks_again: Any
    """The fruitless turns in a row at which it drops a question that went unanswered."""
    least_after_gap: Any
    """As `least_wishes`, once a turn on the topic was not understood."""
    most_burden: Any
    """The tracker's burden from which it asks only what it must."""
    halving_first: Any
    """Whether it prefers the questions that would halve the matches."""
    names: Any
    """Whether it names a row even where the label is a fact that users ask for."""
    asks_for_name: Any
    """Whether the label is among its questions, after a turn that was not understood."""


EXPERT = Manner(16, 1, 0, 2, 40, 0.95, 0, 1, 1, 2, 1, 99, 1, 0, 0)
SCRIPT = Manner(10**9, 2, 2, 3, 40, 1, 0, 1, 1, 1, 2, 99, 0, 1, 1)
"""The control: the best manner that `tune_script` found for shoppers at noise 0.3."""
SCRIPT_FOR_READER = Manner(64, 2, 0, 3, 40, 0.6, 0, 1, 1, 9, 3, 20, 1, 0, 0)
"""The same with the reader's errors."""


def script_for(noise: Noise) -> Manner:
    return SCRIPT_FOR_READER if noise == READER else SCRIPT


def expert_action(world: Ontology, tracker: Tracker, manner: Manner = EXPERT) -> Bool[Array, " acts"]:
    """Check what is doubtful, narrow a wide search, offer or list, answer, and put the booking forward.

    Like a policy it sees the tracker alone.
    """
    xp, now = world.xp, assess(world, tracker)
    true = truthful_acts(world, tracker, now)
    asked = world.any_in_domain(tracker.pending)
    booking = tracker.wants_booking | world.any_in_domain(world.detail & (tracker.belief > UNSET))
    named = world.any_in_domain(world.label & (tracker.told != NONE))
    check = true.check & (manner.checks_under + 1e-6 >= DOUBTS)

    may_be_by_name = world.spread(tracker.has_gap) & (manner.asks_for_name > 0)
    unknown = true.request & world.searched & (~world.label | may_be_by_name)
    too_few = _knows_too_few(world, tracker, manner)
    narrows = (tracker.count > manner.many) & ~(asked | booking | named | tracker.wants_offer)
    narrows = (narrows & ~tracker.wants_list) | (too_few & (tracker.booked == NONE) & (tracker.idle < 2))
    unanswered = unknown & unpack(world, tracker.last_acts).request & (manner.asks_again > tracker.idle)
    narrows &= world.any_in_domain(unknown) & ~tracker.closing & (tracker.lingering < manner.patience)
    narrows &= tracker.burden < manner.most_burden

    desk = ~world.has_table & (tracker.booked == NONE)
    desk_answers = desk & now.has_details
    needs_details = (booking | desk) & ~desk_answers
    label_is_fact = world.any_in_domain(world.label & world.requestable) & (manner.names == 0)
    unnamed = ~named & ~narrows & ~label_is_fact & ~tracker.closing
    searching = unnamed | world.any_in_domain(world.label & now.stale)
    lists = searching & now.on_topic & (tracker.count <= manner.lists_up_to) & (tracker.idle == 0)
    done = (asked & (tracker.count > 0)).any() | true.book.any() | (desk_answers & now.live).any()
    courtesy = xp.where(tracker.closing, np.isin(COURTESIES, "bye"), done & np.isin(COURTESIES, "reqmore"))
    action = Action(
        inform=tracker.pending
        | world.spread(desk_answers)
        | (world.spread(true.book) & (tracker.belief > UNSET)),
        request=unanswered
        | (_next_questions(world, tracker, manner, unknown) & world.spread(narrows))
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
        check_new=true.check_new & (manner.checks_under >= 1),
    )
    return pack(world, action) & pack(world, true)


def _knows_too_few(world: Ontology, tracker: Tracker, manner: Manner) -> DomainMask:
    xp, known = world.xp, world.searched & (tracker.belief > UNSET)
    least = xp.where(tracker.poor_line, manner.least_on_poor_line, manner.least_wishes)
    least = xp.maximum(least, tracker.has_gap * manner.least_after_gap)
    return (world.count_in_domain(known) < least) & ~world.any_in_domain(world.label & known)


def _next_questions(world: Ontology, tracker: Tracker, manner: Manner, unknown: FieldMask) -> FieldMask:
    """The first so many of each domain."""
    xp = world.xp
    precedes = xp.tril(world.domain_of[:, None] == world.domain_of, -1).astype(np.float32)
    preferred = unknown & tracker.halves & (manner.halving_first > 0)
    among_others = precedes @ (unknown & ~preferred).astype(np.float32)
    among_others += world.spread(world.count_in_domain(preferred))
    place = xp.where(preferred, precedes @ preferred.astype(np.float32), among_others)
    return unknown & (place < manner.questions)
