"""What a turn's acts leave unsaid: their domain, and what a yes, a no or a choice stands for."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from msgspec.structs import replace

from rejoinder.agent import replies as agent
from rejoinder.agent.booking import Booking
from rejoinder.agent.flows.identification import bookings_described
from rejoinder.agent.flows.rows import PAGE
from rejoinder.agent.replies import SystemAct
from rejoinder.agent.turn import ABOUT_BOOKINGS, GENERAL_ACTS, DomainTurn, Turn
from rejoinder.dialogue import acts as user
from rejoinder.dialogue.acts import UserAct
from rejoinder.dialogue.formats.wire import REFERENCE, in_domain
from rejoinder.tasks.task import Domain

Item = TypeVar("Item")

COURTESIES = (user.Affirm, user.Negate, user.Thank, user.Greet, user.Bye)
QUESTIONS = (user.Request, user.Verify, user.Compare, user.Total, user.Describe)
_MOVES_ON = (
    user.Another, user.Show, user.Sort, user.Step, user.Nearest, user.Compare, user.Select, user.Decline,
    user.Cancel,
)  # fmt: skip


def placed(turn: Turn, acts: Sequence[UserAct]) -> Iterator[UserAct]:
    """Each act with its domain, if one can be told. A bare "do not book" holds for all that are in play."""
    for act in acts:
        if act.domain or isinstance(act, GENERAL_ACTS):
            yield act
            continue
        in_play = sorted({other.domain for other in (*acts, *turn.before.questions)} - {""})
        if isinstance(act, user.Decline) and in_play:
            yield from map(user.Decline, in_play)
        elif domain := _domain_meant(turn, act, acts):
            yield in_domain(domain, act, turn.diagnostics)
        else:
            yield act


def spelled_out(turn: Turn, acts: list[UserAct]) -> list[UserAct]:
    """The turn with the acts that its short answer stands for. No such act is consent."""
    questions = turn.before.questions
    match questions[-1:]:
        case [agent.Standing(which="cancel" | "amend") as question]:
            return _with_booking_picked(turn, question, acts)
        case [agent.Refused() as question] if chosen := _with_alternative(question, acts):
            return chosen
        case [agent.FreeTimes() as question]:
            acts = _as_answers_to(turn, question, acts)
    kinds = set(map(type, acts))
    yes, no = user.Affirm in kinds, user.Negate in kinds
    if yes == no:
        return acts
    meaning = _yes if yes else _no
    return [*(act for question in questions for act in meaning(turn, question, acts)), *acts]


def with_shared_details(turn: Turn, acts: list[UserAct]) -> list[UserAct]:
    """In "book the table and the room for Friday", Friday is the day of both. They are read back."""
    booked = {act.domain for act in acts if isinstance(act, user.Book) and act.domain}
    if len(booked) < 2:
        return acts
    informs = [act for act in acts if isinstance(act, user.Inform) and act.domain in booked]
    domains = [turn.task.require(name, "act") for name in sorted(booked)]
    return [*acts, *(act for domain in domains for act in _borrowed(domain, informs))]


def _borrowed(domain: Domain, informs: Sequence[user.Inform]) -> list[user.Inform]:
    """A time is each booking's own."""
    given = {act.slot for act in informs if act.domain == domain.name}
    lacking = {each.slot for each in domain.details if each.kind != "time"} - given
    latest = {act.slot: act for act in informs if act.slot in lacking}
    return [replace(act, domain=domain.name, confidence=0.0) for act in latest.values()]


def as_meant(turn: Turn, domain: Domain) -> list[UserAct]:
    """With no entity in view, "is there parking?" is a constraint. Beside a booking, a name is none."""
    own = [act for act in turn.acts if act.domain == domain.name]
    if not any(isinstance(act, QUESTIONS) for act in own):
        return turn.acts
    part, others = turn.about(domain.name), [act for act in turn.acts if act not in own]
    if _is_beside_a_booking(part):
        return [*_with_names_as_subjects(own, part.label), *others]
    return turn.acts if _has_a_subject(part) else [*(_as_constraint(domain, act) for act in own), *others]


def _is_beside_a_booking(part: DomainTurn) -> bool:
    in_play = part.state.named if part.state.draft else bool(part.standing)
    return in_play and not part.has(user.Book, user.Amend, user.Adjust)


def _has_a_subject(part: DomainTurn) -> bool:
    names_one = any(act.slot == part.label for act in part.all(user.Inform))
    if part.domain.schema.owner:  # the caller's own rows
        return True
    return bool(
        part.known_row or part.state.listed or part.state.compared or names_one or _is_stuck_on_a_name(part)
    )


def _is_stuck_on_a_name(part: DomainTurn) -> bool:
    """The row that the user named misses another of their constraints, and is still what "it" means."""
    return part.has_name and not part.state.focus


def _as_constraint(domain: Domain, act: UserAct) -> UserAct:
    if isinstance(act, user.Verify) and not (act.of or domain.fields[act.slot].detail):
        return user.Inform(act.domain, act.slot, act.values, act.operator)
    return act


def _with_names_as_subjects(acts: list[UserAct], label: str) -> list[UserAct]:
    """A turn of nothing but names and questions, with each question about those names."""
    informs = [act for act in acts if isinstance(act, user.Inform)]
    if not (any(map(_is_question, acts)) and all(_is_name(act, label) for act in informs)):
        return acts
    names = tuple(name for act in informs for name in act.values)
    return [_about(act, names) for act in acts if act not in informs]


def _is_question(act: UserAct) -> bool:
    return isinstance(act, QUESTIONS) and getattr(act, "slot", "") != REFERENCE


def _about(act: UserAct, names: tuple[str, ...]) -> UserAct:
    return replace(act, of=getattr(act, "of", ()) or names) if _is_question(act) else act


def _is_name(act: user.Inform, label: str) -> bool:
    return act.slot == label and act.operator in (None, "is", "any of")


def _domain_meant(turn: Turn, act: UserAct, acts: Sequence[UserAct]) -> Domain | None:
    """That of the turn's other acts, of the booking to change, the topic, or the only one with the slot."""
    names = [other.domain for other in acts if other.domain and not isinstance(other, GENERAL_ACTS)]
    names += _domain_to_change(turn, acts)
    slot = getattr(act, "slot", "")
    if domain := turn.task.find(names[0] if names else turn.before.topic):
        return _or_linked(turn, domain, slot)
    able = [domain for domain in turn.task.domains if not slot or domain.find(slot)]
    return able[0] if len(able) == 1 else None


def _or_linked(turn: Turn, domain: Domain, slot: str) -> Domain:
    """A slot that the domain lacks may be one of a row that it links to."""
    linked = [turn.task.require(name, "links") for name in domain.schema.links.values()]
    return next((each for each in (domain, *linked) if each.find(slot)), domain)


def _domain_to_change(turn: Turn, acts: Sequence[UserAct]) -> list[str]:
    state, change = turn.state, _first(acts, user.Amend) or _first(acts, user.Adjust)
    reference = getattr(change, "reference", "")
    described = [act for act in acts if isinstance(act, user.Identify)]
    if not change or (state.topic in state.open_drafts() and not (reference or described)):
        return []
    meant = bookings_described(turn, state.bookings, reference, described) or state.bookings
    return [meant[-1].domain] if meant else []


def _with_booking_picked(turn: Turn, question: agent.Standing, acts: list[UserAct]) -> list[UserAct]:
    """An answer to "which one do you mean?", followed by the acts that were waiting for it."""
    rest, meant = _picked(turn, question, acts)
    if len(rest) == len(acts):
        is_amending = question.which == "amend" and any(isinstance(act, user.Amend) for act in acts)
        return [*acts, *turn.before.waiting] if is_amending else acts
    domain, key = (meant[0].domain, meant[0].key) if len(meant) == 1 else (question.domain, "")
    intent = user.Cancel(domain, key) if question.which == "cancel" else user.Amend(domain, key)
    return [intent, *(act for act in rest if not isinstance(act, type(intent))), *turn.before.waiting]


def _picked(turn: Turn, question: agent.Standing, acts: list[UserAct]) -> tuple[list[UserAct], list[Booking]]:
    """The acts that are no part of the answer, and the bookings that the answer fits."""
    if chosen := _first(acts, user.Select):
        booking = _at(question.bookings, chosen.place)
        return _without(acts, [chosen]), [booking] if booking else []
    described = [act for act in acts if isinstance(act, user.Inform | user.Identify | user.Open)]
    meant = bookings_described(turn, question.bookings, "", described)
    if not meant or getattr(_first(acts, user.Cancel), "all", False):
        return acts, []
    return _without(acts, described), meant


def _with_alternative(question: agent.Refused, acts: list[UserAct]) -> list[UserAct]:
    """The turn with the details of the alternative that it chooses. Empty if it chooses none."""
    chosen = _first(acts, user.Select)
    takes_the_only = len(question.alternatives) == 1 and any(isinstance(act, user.Affirm) for act in acts)
    details = _at(question.alternatives, chosen.place if chosen else int(takes_the_only))
    informs = [user.Inform(question.domain, slot, (value,)) for slot, value in (details or {}).items()]
    return [*informs, *_without(acts, [chosen])] if informs else []


def _first(acts: Sequence[UserAct], kind: type[Item]) -> Item | None:
    return next((act for act in acts if isinstance(act, kind)), None)


def _without(acts: Sequence[UserAct], used: Sequence[UserAct | None]) -> list[UserAct]:
    return [act for act in acts if act not in used]


def _as_answers_to(turn: Turn, shown: agent.FreeTimes, acts: list[UserAct]) -> list[UserAct]:
    if any(isinstance(act, ABOUT_BOOKINGS) for act in acts):
        return acts
    return [_as_answer_to(turn, shown, act) for act in acts]


def _as_answer_to(turn: Turn, shown: agent.FreeTimes, act: UserAct) -> UserAct:
    """ "The 10:30 one" is no standing booking here, and a number beyond the list is an hour: "10"."""
    domain = turn.task.require(shown.domain, "act")
    clock = domain.schema.timing.time
    match act:
        case user.Identify(slot=slot, value=value):
            return in_domain(domain, user.Inform(domain.name, slot, (value,)), turn.diagnostics)
        case user.Select(place=place) if clock and place > max(len(shown.times), PAGE):
            return user.Inform(domain.name, clock, (str(place),))
    return act


def _yes(turn: Turn, question: SystemAct, acts: list[UserAct]) -> Iterator[UserAct]:
    domain, moves_on = question.domain, any(isinstance(act, _MOVES_ON) for act in acts)
    match question:
        case agent.OfferBooking() | agent.Remark(kind="ask_change") if not moves_on:
            yield user.Book(domain, confidence=0.0)
        case agent.AskToRelax(wish=wish) if not _gives_a_value(acts, wish.slot):
            yield user.DontCare(domain, wish.slot)
        case agent.Check(wish=wish) if wish not in turn.before.domains[domain].query:  # a name, respelled
            yield user.Inform(domain, wish.slot, wish.values, wish.operator)
        case agent.Ask() if _takes_the_suggestion(turn, question, acts):
            yield user.Book(domain, confidence=0.0)
        case agent.Ask(slot=slot) if _asks_whether(turn, question):
            yield user.Inform(domain, slot, ("yes",))


def _takes_the_suggestion(turn: Turn, question: agent.Ask, acts: list[UserAct]) -> bool:
    """After "I suggest the Mill. Which area?" a yes is to the Mill. So is a yes that goes on to book it."""
    fields = turn.task.require(question.domain, "ask").fields
    was_offered = any(
        isinstance(act, agent.Offer) and act.domain == question.domain for act in turn.before.last
    )
    if (
        not (turn.in_words and was_offered and fields[question.slot].domain.details)
        or fields[question.slot].detail
    ):
        return False
    if any(isinstance(act, user.Book) for act in acts):
        return True
    return all(isinstance(act, COURTESIES) for act in acts) and not _asks_whether(turn, question)


def _gives_a_value(acts: Sequence[UserAct], slot: str) -> bool:
    return any(isinstance(act, user.Inform) and act.slot == slot for act in acts)


def _no(turn: Turn, question: SystemAct, acts: list[UserAct]) -> Iterator[UserAct]:
    if not all(isinstance(act, COURTESIES) for act in acts):
        return
    closes = any(isinstance(act, user.Thank | user.Bye) for act in acts)
    match question:
        case agent.OfferBooking() | agent.DeskFailed(cancelling=False) | agent.Remark(kind="ask_change"):
            yield user.Decline(question.domain)
        case agent.ReadBack() | agent.Ask() | agent.FreeTimes() if closes:
            yield user.Decline(question.domain)
        case agent.Offer() if not closes:
            yield user.Another(question.domain)
        case agent.Ask():
            yield from _no_to_a_slot(turn, question)
        case agent.Remark(kind="reqmore"):
            yield user.Bye()


def _no_to_a_slot(turn: Turn, question: agent.Ask) -> Iterator[UserAct]:
    if turn.task.require(question.domain, "ask").fields[question.slot].searched:
        yield user.DontCare(question.domain, question.slot)
    elif _asks_whether(turn, question):
        yield user.Inform(question.domain, question.slot, ("no",))


def _asks_whether(turn: Turn, question: agent.Ask) -> bool:
    each = turn.task.require(question.domain, "ask").fields[question.slot]
    return len(turn.before.questions) == 1 and each.kind == "yes or no"


def _at(items: Sequence[Item], place: int) -> Item | None:
    return items[place - (place > 0)] if 0 < abs(place) <= len(items) else None
