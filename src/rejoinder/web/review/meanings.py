"""What a customer may mean, in an owner's words: the choices that the tables offer, and acts spelt out."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from rejoinder.agent.agent import Agent
from rejoinder.agent.sources.base import SourceDownError
from rejoinder.dialogue import acts as user
from rejoinder.dialogue.acts import UserAct
from rejoinder.dialogue.formats.wire import read_acts
from rejoinder.talk.lessons.meanings import field_of
from rejoinder.tasks.constraints import Constraint
from rejoinder.tasks.corpus import Act
from rejoinder.tasks.task import Domain, Field, Task
from rejoinder.tasks.values import spaced
from rejoinder.web.messages import Message
from rejoinder.web.outcomes import constraint_words

MOST_VALUES = 300
_SAYINGS: dict[type, str] = {
    user.Open: "is looking for one",
    user.DontCare: "any {slot} will do",
    user.Request: "asks for the {slot}",
    user.Verify: "asks about the {slot}",
    user.Total: "asks for the {slot} in all",
    user.Aggregate: "asks for a figure about all that match",
    user.Refer: "the same {slot} as before",
    user.Options: "asks which {slot} there is",
    user.Unmatched: "“{words}” was not used",
    user.Show: "wants a list",
    user.Select: "picks number {place}",
    user.Suggest: "wants a suggestion",
    user.Another: "wants another",
    user.Describe: "wants to hear more",
    user.Book: "wants to book",
    user.Amend: "wants to change a booking",
    user.Cancel: "wants to cancel",
    user.Recall: "asks what is booked",
    user.Availability: "asks what is free",
    user.Decline: "does not want to book",
    user.Affirm: "yes",
    user.Negate: "no",
    user.Greet: "hello",
    user.Thank: "thanks",
    user.Bye: "goodbye",
    user.Restart: "wants to start again",
    user.Handoff: "wants a person",
    user.OffTopic: "something else altogether",
}
_GENERAL = {
    user.Another: "another one",
    user.Show: "list them",
    user.Cancel: "cancel",
    user.Amend: "change my booking",
    user.Recall: "what have I booked",
    user.Handoff: "talk to a person",
    user.Affirm: "",
    user.Negate: "",
    user.Thank: "thanks",
    user.Bye: "goodbye",
    user.OffTopic: "",
}
"""With words that the reader takes for each."""


class Choice(Message):
    group: str
    label: str
    act: Act
    words: str
    """Plain words for it, with {} for the value. Empty if no phrase can stand for it."""
    values: list[str] | None = None
    """If the act needs a value, some that it may have."""


def choices(agent: Agent) -> list[Choice]:
    general = [
        Choice(group="", label=_SAYINGS[kind], act=(kind.__name__, "general", "none", "none"), words=words)
        for kind, words in _GENERAL.items()
    ]
    return [*(choice for domain in agent.task.domains for choice in _choices_in(agent, domain)), *general]


def in_plain_words(task: Task, acts: Sequence[Act]) -> list[str]:
    return [
        f"{spaced(act.domain)}: {_saying(task, act)}" if act.domain else _saying(task, act)
        for act in read_acts(task, acts)[0]
    ]


def _choices_in(agent: Agent, domain: Domain) -> Iterator[Choice]:
    def choice(label: str, intent: str, slot: str, value: str, words: str) -> Choice:
        act = intent, domain.name, slot, value
        return Choice(group=spaced(domain.name), label=label, act=act, words=words)

    yield choice(_SAYINGS[user.Open], "Inform", "none", "none", spaced(domain.name))
    for each in (*domain.searched, *domain.details):
        wish = choice(f"{spaced(each.slot)} is…", "Inform", each.slot, "", _wording(each))
        wish.values = _values(agent, each)
        yield wish
    for each in domain.fields.values():
        if not each.detail and each is not domain.label:
            label = _SAYINGS[user.Request].format(slot=_noun_for(each))
            yield choice(label, "Request", each.slot, "?", spaced(each.slot))
    if domain.details:
        yield choice(_SAYINGS[user.Book], "Book", "none", "none", "book")


def _noun_for(each: Field) -> str:
    """The "departure time", where the column is called "leaves"."""
    nouns = (alias for alias in each.domain.schema.aliases.get(each.slot, []) if each.kind in alias.split())
    return next(nouns, spaced(each.slot))


def _wording(each: Field) -> str:
    name = spaced(each.slot)
    return {"number": f"{{}} {name}", "yes or no": f"{name} {{}}"}.get(each.kind, "{}")


def _values(agent: Agent, each: Field) -> list[str]:
    """Rows that belong to customers are not listed."""
    if each.detail or each.domain.schema.owner:
        return each.listed
    with suppress(SourceDownError):
        return sorted(agent.sources[each.domain.name].values(each.slot, MOST_VALUES))
    return []


def _saying(task: Task, act: UserAct) -> str:
    slot = _noun_for(each) if (each := field_of(task, act)) else ""
    if isinstance(act, user.Inform):
        domain = task.find(act.domain)
        usual = domain.schema.compare.get(act.slot, "equal") if domain else "equal"
        operator = act.operator or ("is" if usual == "equal" else usual)
        return constraint_words(Constraint(act.slot, operator, act.values))
    if isinstance(act, user.Sort | user.Step | user.Compare):
        degree = "a higher" if act.descending else "a lower"
        return f"wants {degree if isinstance(act, user.Step) else _extreme(act.descending)} {slot}"
    saying = _SAYINGS.get(type(act), f"{type(act).__name__.lower()} {{slot}}")
    return saying.format(slot=slot, words=getattr(act, "words", ""), place=getattr(act, "place", 0)).strip()


def _extreme(descending: bool) -> str:
    return "the highest" if descending else "the lowest"
