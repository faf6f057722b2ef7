"""What is said in passing, beside the answer to a question, undoes nothing that was settled."""

from contextlib import suppress

from rejoinder.agent import replies as said
from rejoinder.agent.conversation import Conversation
from rejoinder.dialogue import acts as user
from rejoinder.dialogue.acts import UserAct
from rejoinder.english.time_cues import is_vague_time
from rejoinder.english.values import read_value
from rejoinder.tasks.task import Field
from rejoinder.tasks.values import InvalidValueError, loose

_SURE = 0.9
"""The confidence that a value said in passing needs, to change a detail that is settled."""


def unless_in_passing(
    act: UserAct, question: said.Ask, conversation: Conversation, acts: list[UserAct]
) -> UserAct:
    """In "May 8th. I am a stubborn Taurus" the question is answered, and the rest renames nobody."""
    if not isinstance(act, user.Inform) or act.domain != question.domain or act.slot == question.slot:
        return act
    is_answered = any(isinstance(other, user.Inform) and other.slot == question.slot for other in acts)
    each = conversation.task.require(act.domain, "act").fields[act.slot]
    if is_answered and act.values and _unsettles(each, act, conversation):
        return user.Unmatched(act.domain, act.values[0])
    return act


def _unsettles(each: Field, act: user.Inform, conversation: Conversation) -> bool:
    """Whether it would replace a name, or is doubtful and would change a detail that was given."""
    if _replaces_a_name(each, act.values[0], conversation):
        return True
    if act.confidence >= _SURE and not is_vague_time(act.values[0]):
        return False
    held = conversation.state.domains[act.domain].details.get(each.slot)
    with suppress(InvalidValueError):
        return bool(held) and read_value(each, act.values[0], conversation.now()) != held
    return False


def _replaces_a_name(each: Field, value: str, conversation: Conversation) -> bool:
    """That of a person, or that of the row by one that the table lacks."""
    state = conversation.state.domains[each.domain.name]
    if each.detail:
        return each.kind == "person" and loose(state.details.get(each.slot) or value) != loose(value)
    return each is each.domain.label and bool(state.draft and state.named) and not each.column.spelling(value)
