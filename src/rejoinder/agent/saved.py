"""Opening a saved conversation, of this format or an earlier one."""

from typing import Any

import msgspec

from rejoinder.agent import format_1
from rejoinder.agent.booking import Hooks
from rejoinder.agent.conversation import Conversation, Setting
from rejoinder.agent.refitting import fitted_to
from rejoinder.agent.replies import ReadBack
from rejoinder.agent.state import FORMAT, ConversationState, DomainState
from rejoinder.errors import RejoinderError


class _Head(msgspec.Struct):
    format: int


class _Format2(msgspec.Struct):
    domains: dict[str, dict[str, Any]] = {}


def restore(setting: Setting, hooks: Hooks, saved: str | bytes) -> Conversation:
    try:
        return Conversation(setting, hooks, fitted_to(setting.task, _state_of(setting, saved)))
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
