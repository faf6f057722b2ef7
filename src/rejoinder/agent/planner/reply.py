"""Putting a reply together from what is owed: statements first, and then one question."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from rejoinder.agent import events
from rejoinder.agent import replies as agent
from rejoinder.agent.replies import SystemAct, Urgency, urgency
from rejoinder.agent.resolution import QUESTIONS
from rejoinder.agent.turn import DomainTurn, Turn
from rejoinder.dialogue import acts as user
from rejoinder.tasks.constraints import Constraint

MOST_ASKINGS = 2
"""Of one question in a row. Then it is dropped or, if it must have an answer, put as a choice."""
_FACTS = (agent.Tell, agent.Verdict, agent.Sum)
_OPTIONAL = (agent.OfferBooking, agent.Check, agent.AskToRelax)


def statements_of(turn: Turn) -> list[SystemAct]:
    return once([act for act in turn.owed if not urgency(act)])


def most_urgent(turn: Turn) -> list[SystemAct]:
    """All read-backs, or else the questions of one kind, so that a yes can mean only one thing."""
    owed = turn.owed
    most = max(map(urgency, owed), default=Urgency.NONE)
    questions = once([act for act in owed if urgency(act) == most > Urgency.NONE])
    if most == Urgency.CONSENT:  # one yes should not both cancel and book
        return [question for question in questions if agent.is_cancelling(question)] or questions
    return questions[:1] if turn.in_words or most > Urgency.WISH else questions


def with_constraints_shown(turn: Turn, statements: Sequence[SystemAct]) -> Iterator[SystemAct]:
    """Rows come after the constraints that they were searched by, and new or confirmed ones are shown."""
    shown = {act.domain for act in statements if _tells_constraints(act)}
    for act in statements:
        if act.domain not in shown and _is_search_result(turn, act):
            shown.add(act.domain)
            yield from _constraints(turn, act.domain, or_all=not isinstance(act, _FACTS))
        yield act
    for name, part in turn.raised.items():
        has_news = bool(part.informed) or bool(part.logged(events.Confirmed))
        if name not in shown and has_news and not part.owes(agent.ReadBack, agent.Booked):
            yield from _constraints(turn, name)


def replied(turn: Turn, statements: Sequence[SystemAct], questions: Sequence[SystemAct]) -> events.Replied:
    if turn.has(user.Pause) and not questions:
        return events.Replied("", tuple(statements), turn.state.questions, turn.before.repeats, paused=True)
    offers = [act for act in statements if isinstance(act, agent.Offer) and act.suggested]
    return events.Replied("", (*statements, *questions), tuple(questions or offers[-1:]), 0)


def without_nagging(turn: Turn, reply: events.Replied) -> events.Replied:
    """No question is put three times."""
    asked = [act for act in reply.questions if urgency(act) > Urgency.ANYTHING_ELSE]
    if reply.paused or not _is_repeat(turn, asked):
        return reply
    repeats = turn.before.repeats + (not _is_progress(turn))
    if repeats < MOST_ASKINGS:
        return replace(reply, repeats=repeats)
    return _in_another_way(replace(reply, repeats=repeats), asked)


def _in_another_way(reply: events.Replied, asked: Sequence[SystemAct]) -> events.Replied:
    """An offer to book goes unsaid, and can still be taken up."""
    statements = tuple(act for act in reply.acts if act not in asked)
    if all(isinstance(act, _OPTIONAL) for act in asked):
        offers = tuple(act for act in asked if isinstance(act, agent.OfferBooking))
        return replace(reply, acts=statements or (agent.Remark("", "reqmore"),), questions=offers)
    return replace(reply, acts=(*statements, agent.Remark(asked[0].domain, "stuck"), *asked))


def once(acts: Sequence[SystemAct]) -> list[SystemAct]:
    return [act for place, act in enumerate(acts) if act not in acts[:place]]


def _is_repeat(turn: Turn, asked: Sequence[SystemAct]) -> bool:
    if not asked or turn.has(user.Repeat) or turn.before.paused:
        return False
    return list(map(_gist, asked)) == list(map(_gist, turn.before.questions))


def _gist(question: SystemAct) -> object:
    return (type(question), question.booking.key) if isinstance(question, agent.WRITES) else question


def _is_progress(turn: Turn) -> bool:
    """A user who gives another slot, turns to another row or asks about this one has not failed to answer."""
    is_for_a_slot = any(isinstance(act, agent.Ask) for act in turn.before.questions)
    if is_for_a_slot and any(part.moved or part.has(*QUESTIONS) for part in turn.raised.values()):
        return True
    before = turn.before.domains
    return any(
        name in before and part.state.details != before[name].details for name, part in turn.raised.items()
    )


def _tells_constraints(act: SystemAct) -> bool:
    is_among_matches = isinstance(act, agent.Values) and bool(act.wishes)
    return is_among_matches or isinstance(act, agent.Count | agent.NoMatch | agent.Figure)


def _is_search_result(turn: Turn, act: SystemAct) -> bool:
    """A row that the user picked is none."""
    if isinstance(act, agent.Offer):
        return not turn.about(act.domain).state.pinned
    if isinstance(act, _FACTS):
        part = turn.about(act.domain)
        return bool(part.informed) and not part.owes(agent.ReadBack, agent.Booked)
    return isinstance(act, agent.Listing | agent.NoMore)


def _constraints(turn: Turn, name: str, or_all: bool = False) -> Iterator[agent.Noted]:
    """A name that picks out one row is said as that row's name. `or_all` also says that there are none."""
    part = turn.about(name)
    held = tuple(each for each in part.state.query if not _is_the_rows_name(part, each))
    if held or (or_all and part.domain.has_table and not (part.state.query or part.domain.schema.owner)):
        yield agent.Noted(name, held)


def _is_the_rows_name(part: DomainTurn, wish: Constraint) -> bool:
    """Part of a name, such as a make of car, is a constraint like any other if it leaves a choice."""
    if wish.slot != part.label or part.state.count > 1:
        return False
    return wish.operator == "is" or part.count([wish]) <= 1
