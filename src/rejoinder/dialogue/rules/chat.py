"""The limits that a chat puts on a policy. The simulator has them too wherever it plays the reader's errors,
so that a policy learns only what it can use, and what each question really costs."""

import numpy as np

from rejoinder.dialogue.ontology import NONE, FieldMask, Ontology
from rejoinder.dialogue.tracking.tracker import Tracker
from rejoinder.dialogue.turns import DOUBTFUL, SURE, Action
from rejoinder.tasks.values import UNSET


def checkable(tracker: Tracker) -> FieldMask:
    """A chat checks only what has just been said, and was not read with confidence."""
    return ~tracker.in_chat | (tracker.informed & (tracker.confidence < SURE))


def askable(world: Ontology, tracker: Tracker) -> FieldMask:
    """A chat asks for no name, and for no optional wish of a user who waits for a row or has taken one."""
    given = tracker.belief > UNSET
    is_named = world.any_in_domain(world.label & (tracker.told != NONE))
    goes_on = tracker.wants_booking | world.any_in_domain(tracker.pending | (world.detail & given))
    is_past = tracker.wants_offer | tracker.wants_list | world.any_in_domain(world.label & given)
    is_past |= is_named & goes_on
    return ~tracker.in_chat | ~world.searched | world.required | ~(world.label | world.spread(is_past))


def one_check(world: Ontology, tracker: Tracker, acts: Action, checks: FieldMask) -> FieldMask:
    """The most doubtful wish, unless a booking is read back. A very doubtful one is checked unasked."""
    xp = world.xp
    new = world.searched & tracker.informed & (tracker.belief > UNSET)
    open_to_doubt = (checks | (new & (tracker.confidence < DOUBTFUL))) & ~acts.book.any()
    least = xp.where(open_to_doubt, tracker.confidence, np.float32(1)).min()
    return xp.where(tracker.in_chat, first_of(world, open_to_doubt & (tracker.confidence == least)), checks)


def one_request(
    world: Ontology, tracker: Tracker, asks: FieldMask, needed: FieldMask, may_ask: np.ndarray
) -> FieldMask:
    """What is needed comes first. `may_ask` is false where the turn has another question."""
    xp = world.xp
    foremost = xp.where((asks & needed).any(), asks & needed, asks)
    return xp.where(tracker.in_chat, first_of(world, foremost) & may_ask, asks)


def first_of(world: Ontology, mask: FieldMask) -> FieldMask:
    return mask & (world.xp.arange(world.fields) == mask.argmax())
