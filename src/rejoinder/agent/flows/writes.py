"""The answer to a read-back: opening the gate, and the writes that need no look at a table."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from rejoinder.agent import events
from rejoinder.agent import replies as agent
from rejoinder.agent.approval import Gate
from rejoinder.agent.events import Events, owe
from rejoinder.agent.flows import ledger
from rejoinder.agent.flows.booking import commit
from rejoinder.agent.flows.identification import bookings_described
from rejoinder.agent.turn import Turn
from rejoinder.dialogue import acts as user
from rejoinder.dialogue.acts import UserAct

_BARE_YES = (user.Affirm, user.Book, user.Thank, user.Greet, user.Bye)
_SPENT = (user.Affirm, user.Book, user.Cancel, user.Inform, user.Identify)


def read_backs(turn: Turn) -> list[agent.Write]:
    """None once another conversation has changed what stands, as the user has yet to hear of that."""
    shown = [question for question in turn.before.questions if isinstance(question, agent.WRITES)]
    has_lapsed = bool(shown) and bool(turn.logged(events.BookingLapsed))
    return [] if has_lapsed else shown


def gate_for(turn: Turn, acts: Sequence[UserAct]) -> Gate:
    """Only the reply just before counts, and asking for a further booking is no yes to this one."""
    shown = [question for question in read_backs(turn) if _is_described(turn, question, acts)]
    if not shown or turn.before.paused:
        return Gate()
    if any(isinstance(act, user.Book) and (act.additional or act.back) for act in acts):
        return Gate()
    return Gate([ledger.proposal_of(turn, question) for question in shown], acts)


def write_at_once(turn: Turn, attempted: Collection[str]) -> Events:
    """Act on a yes to a cancellation, or to a booking that the backend has had before.

    `attempted` are keys that a hook was called with and did not answer.
    """
    written: list[str] = []
    for question in read_backs(turn):
        is_retry = question.booking.key in attempted or isinstance(question, agent.DeskFailed)
        if _can_write_at_once(turn, question, is_retry):
            yield from _write(turn, question)
            written.append(question.domain)
        elif is_retry:
            doubt = agent.InDoubt(question.domain, question.booking, agent.is_cancelling(question))
            yield events.Doubted(question.domain, doubt)
            yield owe(doubt)
    if written:
        yield events.Used(
            "", tuple(a for a in turn.acts if isinstance(a, _SPENT) and a.domain in ("", *written))
        )


def ask_once_more(turn: Turn) -> Events:
    """A cancellation that got something short of a plain yes. The booking flow asks for its own."""
    if turn.has(user.Affirm) and not (turn.has(user.Negate, user.Cancel, user.Amend) or turn.raised):
        for question in turn.state.questions:
            if isinstance(question, agent.ReadBackCancel):
                yield owe(replace(question, differs=False, again=not turn.before.paused))


def _can_write_at_once(turn: Turn, question: agent.Write, is_retry: bool) -> bool:
    own = [act for act in turn.acts if act.domain in ("", question.domain)]
    is_bare_retry = is_retry and all(isinstance(act, _BARE_YES) for act in own)
    is_approved = turn.gate.is_approved(ledger.proposal_of(turn, question))
    return is_approved and (agent.is_cancelling(question) or is_bare_retry)


def _write(turn: Turn, question: agent.Write) -> Events:
    if agent.is_cancelling(question):
        return ledger.cancel(turn, question.booking)
    return commit(turn.about(question.domain), question.booking)


def _is_described(turn: Turn, question: agent.Write, acts: Sequence[UserAct]) -> bool:
    """A yes that goes on to describe another booking is no yes to cancelling this one."""
    if not agent.is_cancelling(question):
        return True
    if any(isinstance(act, user.Select) or getattr(act, "all", False) for act in acts):
        return False
    described = [act for act in acts if isinstance(act, user.Inform | user.Identify)]
    reference = "".join(act.reference for act in acts if isinstance(act, user.Cancel))
    return bool(bookings_described(turn, [question.booking], reference, described))
