"""Opening a saved conversation, of this format or an earlier one."""

from typing import Any

import msgspec

from rejoinder.agent import format_1
from rejoinder.agent.booking import Hooks
from rejoinder.agent.conversation import Conversation, Setting
from rejoinder.agent.replies import ReadBack
from rejoinder.agent.state import FORMAT, ConversationState, DomainState
from rejoinder.errors import RejoinderError
from rejoinder.tasks.task import Task


class _Head(msgspec.Struct):
    format: int


class _Format2(msgspec.Struct):
    domains: dict[str, dict[str, Any]] = {}


def restore(setting: Setting, hooks: Hooks, saved: str | bytes) -> Conversation:
    try:
        state = _state_of(setting, saved)
        _require_task(setting.task, state)
        return Conversation(setting, hooks, state)
    except (msgspec.DecodeError, OverflowError, UnicodeError) as error:
        raise RejoinderError(f"not a saved conversation: {error}.") from None
    except RecursionError:
        raise RejoinderError("not a saved conversation: its JSON is nested too deeply.") from None


def _state_of(setting: Setting, saved: str | bytes) -> ConversationState:
    if (format := msgspec.json.decode(saved, type=_Head).format) > FORMAT:
        raise RejoinderError(
            f"the conversation was saved in format {format}; this release reads up to {FORMAT}. "
            "Upgrade Rejoinder."
        )
    if format == FORMAT:
        return msgspec.json.decode(saved, type=ConversationState)
    return _from_format_2(saved) if format == 2 else format_1.state_of(setting, saved)


def _from_format_2(saved: str | bytes) -> ConversationState:
    """It called a domain's constraints its wishes, and a draft had flags in place of a stage."""
    state = msgspec.json.decode(saved, type=ConversationState)
    read_back = {question.domain for question in state.questions if isinstance(question, ReadBack)}
    for name, old in msgspec.json.decode(saved, type=_Format2).domains.items():
        part = old | {"constraints": old.get("wishes", {})}
        if (draft := old.get("draft")) is not None:
            stage = "on hold" if draft.get("held") else "confirming" if name in read_back else "filling"
            part["draft"] = draft | {"stage": stage}
        state.domains[name] = msgspec.convert(part, DomainState)
    state.format = FORMAT
    return state


def _require_task(task: Task, state: ConversationState) -> None:
    parts = (*state.domains.items(), *state.suspended)
    used = [(name, [*p.constraints, *p.details, *(p.focus.cells if p.focus else ())]) for name, p in parts]
    used += [(booking.domain, list(booking.details)) for booking in state.bookings]
    for name, slots in used:
        if name not in task.schema.domains or not task.require(name, "").fields.keys() >= set(slots):
            raise RejoinderError(
                f"the saved conversation is of another task: {task.name} has no such {name!r}."
            )
