"""Buttons that answer the agent's last reply, and chips that remove or change a constraint."""

from collections.abc import Iterable

import msgspec

from rejoinder.agent import replies as said
from rejoinder.agent.conversation import Conversation
from rejoinder.agent.replies import SystemAct
from rejoinder.dialogue import acts as user
from rejoinder.dialogue.acts import UserAct
from rejoinder.english.grammar import capitalised
from rejoinder.talk.choices import sample_answers
from rejoinder.talk.phrasing import calendar
from rejoinder.talk.phrasing.values import ValueWords
from rejoinder.tasks.constraints import Constraint
from rejoinder.tasks.task import Domain, Field

_YES_OR_NO = (*said.WRITES, said.Check, said.AskToRelax, said.OfferBooking, said.Offer, said.FreeTimes)
_ONE_SIDED = ("at least", "at most", "above", "below")


class QuickReply(msgspec.Struct):
    label: str
    acts: list[UserAct]
    """What it means, for `Chat.say(label, acts)`."""


class Chip(msgspec.Struct):
    """A slot's constraints."""

    label: str
    remove: QuickReply
    choices: list[QuickReply]
    """Other values, and for a bound or an exclusion, the other way round."""
    change: user.Inform
    """The act for any other value, which goes in its `values`."""


def quick_replies(words: ValueWords, conversation: Conversation) -> list[QuickReply]:
    """The answers to the open question, and the rows of a list."""
    lists = [act for act in conversation.last if isinstance(act, said.Listing)]
    rows = _rows(words, lists[-1]) if lists else []
    if not conversation.questions:
        return rows
    question = conversation.questions[-1]
    if rows and isinstance(question, said.Ask | said.Offer | said.OfferBooking | said.Remark):
        return rows
    return [*_answers(words, conversation, question), *rows]


def ways_out(words: ValueWords, conversation: Conversation, has_person: bool) -> list[QuickReply]:
    """For a user who has failed to answer twice."""
    stuck = [act for act in conversation.last if isinstance(act, said.Remark) and act.kind == "stuck"]
    if not stuck:
        return []
    is_choosing = isinstance(conversation.questions[-1], said.Standing | said.UnknownReference)
    buttons = [
        QuickReply(words.fill("stop"), [user.Negate() if is_choosing else user.Decline(stuck[0].domain)])
    ]
    return [*buttons, QuickReply(words.fill("person"), [user.Handoff()])] if has_person else buttons


def yes_and_no(words: ValueWords) -> list[QuickReply]:
    buttons = ("yes", user.Affirm()), ("no", user.Negate())
    return [QuickReply(words.fill(kind).rstrip("."), [act]) for kind, act in buttons]


def chips(words: ValueWords, conversation: Conversation) -> list[Chip]:
    """None once the search has come to a read-back or a booking."""
    domain, awaits_consent = (
        conversation.topic,
        any(isinstance(each, said.WRITES) for each in conversation.questions),
    )
    if not domain or awaits_consent or not conversation.state.domains[domain.name].browsing:
        return []
    by_slot = conversation.state.domains[domain.name].constraints
    return [_chip(words, conversation, domain.fields[slot], held) for slot, held in by_slot.items() if held]


def _chip(words: ValueWords, conversation: Conversation, each: Field, held: tuple[Constraint, ...]) -> Chip:
    name, last = each.domain.name, held[-1]
    operator = last.operator if last.operator in _ONE_SIDED else None
    others = [value for value in sample_answers(each, conversation) if value not in last.values]
    changes = [*_opposites(last), *(Constraint(each.slot, operator or "is", (value,)) for value in others)]
    remove = _any_value(words, each)
    choices = [
        QuickReply(
            _label(words, each.domain, [new]), [user.Inform(name, each.slot, new.values, new.operator)]
        )
        for new in changes
    ]
    return Chip(_label(words, each.domain, held), remove, choices, user.Inform(name, each.slot, (), operator))


def _opposites(constraint: Constraint) -> list[Constraint]:
    """A direction is the easiest thing to misread."""
    pairs = {"at least": "at most", "above": "below", "is not": "any of", "lacks": "contains"}
    other = (pairs | {"at most": "at least", "below": "above"}).get(constraint.operator)
    return [Constraint(constraint.slot, other, constraint.values)] if other else []  # type: ignore[arg-type]


def _label(words: ValueWords, domain: Domain, constraints: Iterable[Constraint]) -> str:
    return capitalised(words.wishes(domain, constraints))


def _any_value(words: ValueWords, each: Field) -> QuickReply:
    label = words.fill("remove", each.domain, slot=words.name_of(each))
    return QuickReply(label, [user.DontCare(each.domain.name, each.slot)])


def _rows(words: ValueWords, listing: said.Listing) -> list[QuickReply]:
    domain = words.task.require(listing.domain, "list")
    return _numbered(domain.name, [words.entity(domain, row.entity) for row in listing.rows], listing.first)


def _numbered(domain: str, labels: Iterable[str], first: int = 1) -> list[QuickReply]:
    return [QuickReply(capitalised(label), [user.Select(domain, n)]) for n, label in enumerate(labels, first)]


def _answers(words: ValueWords, conversation: Conversation, question: SystemAct) -> list[QuickReply]:
    domain = words.task.find(question.domain)
    match question:
        case said.Standing():
            return _numbered(question.domain, map(words.booking, question.bookings))
        case said.Refused() if domain:
            return _numbered(
                domain.name, [words.cells(domain, each, exact=True) for each in question.alternatives]
            )
        case said.FreeTimes() if domain and len(question.times) > 1:
            more = (
                [QuickReply(words.fill("more"), [user.Show(domain.name, more=True)])] if question.more else []
            )
            return [*_numbered(domain.name, calendar.labels(words, domain, question)), *more]
        case said.Ask() if domain:
            return _values(words, conversation, domain.fields[question.slot])
        case said.Remark(kind="ask_domain"):
            return [
                QuickReply(capitalised(words.filled("{a_domain}", d)), [user.Open(d.name)])
                for d in words.task.domains
            ]
    return yes_and_no(words) if isinstance(question, _YES_OR_NO) else []


def _values(words: ValueWords, conversation: Conversation, each: Field) -> list[QuickReply]:
    name = each.domain.name
    buttons = [
        QuickReply(capitalised(words.shown(each, value)), [user.Inform(name, each.slot, (value,))])
        for value in sample_answers(each, conversation)
    ]
    is_optional = each.searched and each.slot not in each.domain.schema.required
    return [*buttons, _any_value(words, each)] if is_optional else buttons
