"""What a yes or a no does, beyond the acts that it stands for (resolution.py) and consent (approval.py)."""

from rejoinder.agent import events
from rejoinder.agent import replies as agent
from rejoinder.agent.events import Events, owe
from rejoinder.agent.flows.booking import enter
from rejoinder.agent.flows.resuming import start_amendment
from rejoinder.agent.flows.search import withdraw
from rejoinder.agent.replies import SystemAct
from rejoinder.agent.turn import DomainTurn, Turn
from rejoinder.dialogue import acts as user


def affirm(turn: Turn, act: user.Affirm) -> Events:
    for check in _open_checks(turn):
        yield events.Confirmed(check.domain, check.wish.slot)
    part = turn.about(turn.state.topic) if turn.state.topic else None
    if part and part.state.focus and _accepts_a_row(part):
        yield events.Chosen(part.name, part.state.focus)
        yield owe(agent.Offer(part.name, part.name_of(part.state.focus), suggested=False))


def _accepts_a_row(part: DomainTurn) -> bool:
    """Where nothing can be booked, a yes to the row in view is the end of the search."""
    turn = part.turn
    is_bare = all(isinstance(act, user.Affirm | user.Thank) for act in turn.acts)
    is_to_the_row = all(isinstance(question, agent.Offer) for question in turn.state.questions)
    return is_bare and is_to_the_row and part.state.named and not (part.domain.details or turn.state.bookings)


def deny_check(part: DomainTurn, act: user.Negate) -> Events:
    """Only a no ends a constraint that was checked. Of several, it is unclear which it means."""
    checks = _open_checks(part.turn)
    if len(checks) != 1 or checks[0].domain != part.name:
        return
    slot = checks[0].wish.slot
    is_replaced = part.turn.in_words and any(each.slot == slot for each in part.all(user.Inform))
    yield from [events.Unconstrained(part.name, (slot,))] if is_replaced else withdraw(part, [slot])
    yield from _bring_back(part, slot)
    yield events.Moved(part.name)
    if not part.has(user.Inform, user.DontCare, user.Decline):
        yield events.Blocked(part.name)
        yield owe(agent.Ask(part.name, slot))


def _bring_back(part: DomainTurn, misread: str) -> Events:
    """What a misreading pushed out of the search holds again."""
    said = [act for act in part.turn.before.last if isinstance(act, agent.Withdrawn)]
    withdrawn = [wish for act in said if act.domain == part.name for wish in act.wishes]
    pushed_out = [wish for wish in withdrawn if wish in part.state.given_up]
    given = [act.slot for act in part.acts if isinstance(act, user.Inform | user.DontCare)]
    settled = {misread, *given, *part.state.constraints}
    for slot in dict.fromkeys(wish.slot for wish in pushed_out if wish.slot not in settled):
        yield events.Constrained(part.name, slot, tuple(wish for wish in pushed_out if wish.slot == slot))


def negate(turn: Turn, act: user.Negate) -> Events:
    """A no to a read-back, or to the news of a booking, with nothing put in its place."""
    if turn.has(user.Cancel):
        return
    for question in turn.state.questions:
        yield from _refuse(turn, question)
    if turn.state.questions or turn.raised or turn.owed or turn.has(user.Thank, user.Bye):
        return
    for news in turn.before.last:
        if isinstance(news, agent.Booked):
            yield from start_amendment(turn, news.booking)
            yield from _ask_what_is_wrong(turn.about(news.domain))


def _refuse(turn: Turn, question: SystemAct) -> Events:
    if isinstance(question, agent.ReadBack):
        part = turn.about(question.domain)
        if part.state.draft and not _changes_draft(part):
            yield from _ask_what_is_wrong(part)
    elif isinstance(question, agent.ReadBackCancel) and (doubt := turn.state.doubt_about(question.booking)):
        yield owe(doubt)
    elif isinstance(question, agent.ReadBackCancel | agent.Standing) and not turn.has(user.Amend):
        yield owe(agent.Remark(question.domain, "kept"))


def _changes_draft(part: DomainTurn) -> bool:
    return bool(part.moved or part.given or part.refused or part.has(user.Decline, user.Adjust, user.Book))


def _ask_what_is_wrong(part: DomainTurn) -> Events:
    yield enter(part, "on hold")
    yield owe(agent.Remark(part.name, "ask_change"))


def _open_checks(turn: Turn) -> list[agent.Check]:
    """Those of constraints that are in force."""
    checks = [question for question in turn.state.questions if isinstance(question, agent.Check)]
    return [check for check in checks if check.wish in turn.about(check.domain).state.query]
