"""The next step where nothing matches: the nearest rows, and a question that leads out."""

from collections.abc import Sequence

from rejoinder.agent import replies as agent
from rejoinder.agent.events import Events, owe
from rejoinder.agent.flows.listing import is_category, is_essential, show_nearest, show_values
from rejoinder.agent.flows.search import blocking_slots, unmet_slots
from rejoinder.agent.turn import DomainTurn
from rejoinder.dialogue import acts as user
from rejoinder.english.slots import party_and_room


def no_match(part: DomainTurn, relaxes: Sequence[str]) -> Events:
    """`relaxes` are the slots that the policy would ask the user to give up."""
    state, unmet = part.state, unmet_slots(part)
    yield owe(agent.NoMatch(part.name, state.query))
    unknown = [slot for slot in unmet if slot in part.informed and is_category(part, slot)]
    for slot in unknown[:1]:
        yield from show_values(part, part.domain.fields[slot])
    if _needs_nearest(part):
        yield from show_nearest(part)
    if not part.has(user.Negate):
        yield from ask_to_relax(part, [*unmet, *_easiest_to_relax(part, relaxes)])


def ask_to_relax(part: DomainTurn, slots: Sequence[str]) -> Events:
    """The first of these. A required slot needs another value instead."""
    for slot in slots[:1]:
        if slot in part.domain.schema.required and not part.has_name:
            yield owe(agent.Ask(part.name, slot))
        else:
            yield from (
                owe(agent.AskToRelax(part.name, each)) for each in part.state.constraints.get(slot, ())[-1:]
            )


def _seeks_words(part: DomainTurn) -> bool:
    return any(part.domain.fields[each.slot].column.is_prose for each in part.state.query)


def _needs_nearest(part: DomainTurn) -> bool:
    """Where the only constraint is an unknown category, all rows are as near."""
    if part.has(user.Nearest):
        return True
    query = part.state.query
    all_are_as_near = len(query) == 1 and (is_category(part, query[0].slot) or _seeks_words(part))
    return not all_are_as_near and (bool(part.informed) or not part.state.listed)


def _easiest_to_relax(part: DomainTurn, chosen: Sequence[str]) -> list[str]:
    latest = [each.slot for each in reversed(part.state.query)]
    asked = [each.wish for each in part.turn.before.questions if isinstance(each, agent.AskToRelax)]
    insisted = [wish.slot for wish in asked if wish.slot in part.informed and wish in part.state.query]
    slots = [slot for slot in (*chosen, *blocking_slots(part), *latest) if slot not in insisted]
    return sorted(
        slots, key=lambda slot: (_holds_the_party(part, slot), slot == part.label, is_essential(part, slot))
    )


def _holds_the_party(part: DomainTurn, slot: str) -> bool:
    """A party would rather give up a row's name than leave someone behind."""
    fits = party_and_room(part.domain)
    return fits is not None and fits[1].slot == slot and fits[0].slot in part.details
