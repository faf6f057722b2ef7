"""What a turn's acts leave to the conversation: their domain, and the values that they refer back to."""

from collections.abc import Iterator, Sequence

from rejoinder.agent.state import ConversationState
from rejoinder.dialogue import acts as user
from rejoinder.dialogue.acts import UserAct
from rejoinder.dialogue.formats.wire import in_domain
from rejoinder.dialogue.tracking.references import referent
from rejoinder.tasks.task import Domain, Field, Task
from rejoinder.tasks.values import parse_time

GENERAL_ACTS = (
    user.Affirm, user.Negate, user.Greet, user.Thank, user.Bye, user.Pause, user.Help, user.Handoff,
    user.OffTopic, user.Repeat, user.Restart, user.Recall, user.Cancel,
)  # fmt: skip
"""These need no domain."""


def placed(
    task: Task, state: ConversationState, acts: Sequence[UserAct], diagnostics: list[str]
) -> Iterator[UserAct]:
    """Each act with its domain, if one can be told. A bare "do not book" holds for all that are in play."""
    for act in acts:
        if act.domain or isinstance(act, GENERAL_ACTS):
            yield act
            continue
        in_play = sorted({other.domain for other in (*acts, *state.questions)} - {""})
        if isinstance(act, user.Decline) and in_play:
            yield from map(user.Decline, in_play)
        else:
            domain = _domain_meant(task, state, act, acts)
            yield in_domain(domain, act, diagnostics) if domain else act


def resolved(task: Task, state: ConversationState, each: Field, to: str) -> str:
    """The value that a reference gives a field. Empty if nothing so far tells."""
    topics = [task.require(name, "topic") for name in state.domains]
    if source := referent(each, to, topics, lambda other: bool(_value(state, other))):
        return _value(state, source)
    if to:
        return f"the {to.lower()}" if each.slot in each.domain.schema.takes else ""
    return _last_booked(state, each.domain).get(each.slot, "")


def time_given(task: Task, state: ConversationState, domain: Domain) -> int | None:
    """The latest time of this domain or of a place that it goes to. It settles am or pm."""
    related = {domain.name}.union(*domain.schema.takes.values())
    given = [(booking.domain, booking.details) for booking in state.bookings]
    given += [(name, part.details) for name, part in state.domains.items()]
    for name, details in reversed(given):
        for slot, text in details.items() if name in related else ():
            if text and task.require(name, "time").fields[slot].kind == "time":
                return parse_time(text)
    return None


def _domain_meant(
    task: Task, state: ConversationState, act: UserAct, acts: Sequence[UserAct]
) -> Domain | None:
    """That of the turn's other acts, of the booking to change, the topic, or the only one with the slot."""
    names = [other.domain for other in acts if other.domain]
    drafting = state.topic and state.domains[state.topic].draft
    if isinstance(act, user.Amend | user.Adjust) and state.bookings and not drafting:
        names.append(state.bookings[-1].domain)
    if domain := task.find(names[0] if names else state.topic):
        return domain
    slot = getattr(act, "slot", "")
    able = [domain for domain in task.domains if not slot or domain.find(slot)]
    return able[0] if len(able) == 1 else None


def _value(state: ConversationState, each: Field) -> str:
    """What a field means when the user refers back to it: their booking's, their row's, or their wish."""
    part, booked = state.domains[each.domain.name], _last_booked(state, each.domain)
    if each.detail:
        return part.details.get(each.slot) or booked.get(each.slot, "")
    if booked and not part.browsing:
        return booked[each.slot]
    cell = part.focus.cells[each.slot] if part.focus else ""
    wished = [wish.values[0] for wish in part.wishes.get(each.slot, ()) if wish.operator == "is"]
    return cell if part.named or not wished else wished[0]


def _last_booked(state: ConversationState, domain: Domain) -> dict[str, str]:
    booking = next((booking for booking in reversed(state.bookings) if booking.domain == domain.name), None)
    return booking.entity | booking.details if booking else {}
