"""Asking for a booking's reference, or for proof of whose it is. What the user wanted done waits for it."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from rejoinder.agent import events
from rejoinder.agent import replies as agent
from rejoinder.agent.events import Events, owe
from rejoinder.agent.turn import ABOUT_BOOKINGS, Turn
from rejoinder.dialogue import acts as user
from rejoinder.dialogue.acts import UserAct
from rejoinder.english.values import read_email, read_phone
from rejoinder.tasks.task import Field
from rejoinder.tasks.values import InvalidValueError

_ASIDES = (user.Greet, user.Pause, user.Help, user.Repeat, user.OffTopic, user.Affirm)
_CLOSINGS = (user.Thank, user.Bye, user.Negate, user.Handoff)
_VALUES = (user.Inform, user.Identify, user.Unmatched, user.Adjust, user.Until)


def ask(turn: Turn, acts: Sequence[UserAct], reference: str) -> Events:
    """One reply serves a reference that is unknown and one that needs proof, so it tells neither."""
    contacts = [each for each in _contact_fields(turn) if each.detail]
    domain = contacts[0].domain.name if contacts else ""
    slots = tuple(each.slot for each in contacts if each.domain.name == domain)
    yield events.Postponed("", tuple(_without(acts, (*_ASIDES, *_CLOSINGS))))
    yield owe(agent.UnknownReference(domain, reference, slots, asks=True))


def with_waiting(turn: Turn, acts: list[UserAct]) -> list[UserAct]:
    """An answer to that question, with the acts that waited for it. Any other turn is left as it is."""
    asked = [each for each in turn.before.questions if isinstance(each, agent.UnknownReference)]
    if not (asked and turn.before.waiting):
        return acts
    content = _without(acts, (*_ASIDES, *_CLOSINGS, user.Open))
    if not content:
        turn.apply(_unanswered(turn, acts, asked[0]))
    elif all(_may_answer(turn, act) for act in content):
        return _answered(turn, content, asked[0].reference)
    return acts


def contacts_in(turn: Turn, acts: Sequence[UserAct]) -> dict[UserAct, str]:
    """Whatever slot a reader has put a phone number or an email address in."""
    found: dict[UserAct, str] = {}
    for act in acts:
        text = _loose_text(turn, act)
        with suppress(InvalidValueError):
            found[act] = read_email(text) if "@" in text else read_phone(text)
    return found


def _unanswered(turn: Turn, acts: Sequence[UserAct], asked: agent.UnknownReference) -> Events:
    if any(isinstance(act, _CLOSINGS) for act in acts):
        yield events.QuestionsDropped("")
    else:
        yield events.Postponed("", turn.before.waiting)
        yield owe(asked)


def _may_answer(turn: Turn, act: UserAct) -> bool:
    """A new search is a change of subject. A name is not, as it may be the booking's."""
    domain = turn.task.find(act.domain)
    each = domain.find(act.slot) if domain and isinstance(act, user.Inform) else None
    is_search = each is not None and each.searched and each is not each.domain.label
    return isinstance(act, (*_VALUES, *ABOUT_BOOKINGS)) and not is_search


def _answered(turn: Turn, content: list[UserAct], reference: str) -> list[UserAct]:
    """The proof comes last, where the next one takes its place."""
    waiting, proofs = list(turn.before.waiting), contacts_in(turn, content)
    if proofs and contacts_in(turn, waiting[-1:]):
        waiting.pop()
    if any(isinstance(act, user.Amend | user.Cancel) for act in content):  # they now want something else
        waiting = _without(waiting, ABOUT_BOOKINGS)
    rest = [_as_recall(turn, act) for act in content if act not in proofs]
    return [
        *_with_reference([*waiting, *_without(rest, (user.Recall,))], _reference_in(rest) or reference),
        *proofs,
    ]


def _as_recall(turn: Turn, act: UserAct) -> UserAct:
    """A lone word with a digit, or in capitals, is the reference that was asked for."""
    word = _loose_text(turn, act)
    is_code = len(word) > 2 and " " not in word and (word.isupper() or any(map(str.isdigit, word)))
    return user.Recall("", word) if is_code else act


def _reference_in(acts: Sequence[UserAct]) -> str:
    return next((act.reference for act in acts if isinstance(act, ABOUT_BOOKINGS) and act.reference), "")


def _with_reference(acts: Sequence[UserAct], reference: str) -> list[UserAct]:
    return [replace(act, reference=reference) if isinstance(act, ABOUT_BOOKINGS) else act for act in acts]


def _without(acts: Sequence[UserAct], kinds: tuple[type, ...]) -> list[UserAct]:
    return [act for act in acts if not isinstance(act, kinds)]


def _contact_fields(turn: Turn) -> list[Field]:
    return [each for each in turn.task.fields if each.kind in ("phone", "email")]


def _loose_text(turn: Turn, act: UserAct) -> str:
    """Words that a reader could not place, or has taken for a phone number or an email address."""
    match act:
        case user.Unmatched(words=text):
            return text
        case user.Identify(slot=slot, value=text) | user.Inform(slot=slot, values=(text, *_)):
            return text if any(each.slot == slot for each in _contact_fields(turn)) else ""
    return ""
