"""When a turn starts or carries on a draft, and whether that is a new booking or a change to one."""

from rejoinder.agent import events
from rejoinder.agent import replies as agent
from rejoinder.agent.booking import Booking
from rejoinder.agent.events import Events, owe
from rejoinder.agent.flows.booking import return_to
from rejoinder.agent.flows.form import missing_slots
from rejoinder.agent.state import Draft
from rejoinder.agent.turn import DomainTurn
from rejoinder.dialogue import acts as user
from rejoinder.dialogue.formats.wire import REFERENCE


def open_draft(part: DomainTurn) -> Events:
    """After the handlers. `Amend` has opened its own draft by then."""
    if not part.domain.details or part.has(user.Decline, user.Availability):
        return
    if part.moved:
        yield events.Declined(part.name, False)
    if _wants_draft(part):
        yield from _carry_on(part)
    elif asks_reference(part):
        yield owe(agent.Standing(part.name, tuple(part.standing)))


def asks_reference(part: DomainTurn) -> bool:
    return any(act.slot == REFERENCE for act in part.all(user.Request))


def wants_booking(part: DomainTurn) -> bool:
    return (
        bool(part.domain.details)
        and not part.has(user.Decline)
        and (part.has(user.Book) or asks_reference(part))
    )


def is_inquiry(part: DomainTurn) -> bool:
    """Whether the turn's details are part of a question, and so change nothing that was settled."""
    if part.has(user.Availability):
        return True
    if part.has(user.Book, user.Amend, user.Adjust):
        return False
    is_beside_a_booking = bool(part.standing) and not part.state.draft
    asks_beside = is_beside_a_booking and any(act.question for act in part.all(user.Unmatched))
    return asks_beside or part.has(user.Total, user.Verify)


def changes_details(part: DomainTurn) -> bool:
    return bool(part.given or part.refused or part.has(user.Adjust)) and not is_inquiry(part)


def _wants_draft(part: DomainTurn) -> bool:
    if part.has(user.Book) or changes_details(part):
        return True
    if part.state.draft:
        return part.moved or asks_reference(part) or _asks_the_desk(part)
    if asks_reference(part):
        return part.moved or not part.standing
    return not (part.domain.has_table or part.standing)  # there is nothing else to do in such a domain


def _asks_the_desk(part: DomainTurn) -> bool:
    """A taxi's car is known only once it is booked, so to ask for it takes the booking up again."""
    return agent.Remark(part.name, "once_booked") in part.turn.owed and not part.has(user.Negate)


def _carry_on(part: DomainTurn) -> Events:
    draft = part.state.draft
    if not draft and (target := _implied_target(part)):
        draft = Draft(replaces=target.key)
        if not part.moved:
            yield from return_to(part, target)
    draft = draft or Draft()
    is_asked = draft.asked or part.has(user.Book) or asks_reference(part)
    yield events.Drafted(part.name, Draft("choosing", draft.replaces, is_asked, _guessed(part, draft)))
    yield events.Declined(part.name, False)


def _guessed(part: DomainTurn, draft: Draft) -> tuple[str, ...]:
    earlier = [slot for slot in draft.guessed if slot not in part.given]
    return (*earlier, *(event.slot for event in part.logged(events.DetailGiven) if event.guessed))


def _implied_target(part: DomainTurn) -> Booking | None:
    """The booking that new details would change. In doubt, a whole new booking gives none up."""
    here = part.booked_here
    if alike := [booking for booking in here if part.state.details.items() <= booking.details.items()]:
        return alike[-1]
    if not part.standing or _is_whole_new_booking(part):
        return None
    if here:
        return here[-1]
    return None if part.has(user.Book) or part.state.browsing else part.standing[-1]


def _is_whole_new_booking(part: DomainTurn) -> bool:
    is_whole = len(part.given) > 1 and not missing_slots(part.domain, part.given)
    return is_whole and (part.has(user.Book) or not part.domain.has_table)
