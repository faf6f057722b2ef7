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
    blocking = blocking_slots(part)

    def reluctance(slot: str) -> tuple[bool, ...]:
        """To give up what is not in the way would find nothing."""
        return (
            _holds_the_party(part, slot),
            slot not in blocking,
            slot == part.label,
            is_essential(part, slot),
        )

    return sorted(
        (slot for slot in (*chosen, *blocking, *latest) if not _is_insisted_on(part, slot)), key=reluctance
    )


def _is_insisted_on(part: DomainTurn, slot: str) -> bool:
    """The user has just given the same value again, after hearing that nothing matches."""
    failed = [
        act for act in part.turn.before.last if isinstance(act, agent.NoMatch) and act.domain == part.name
    ]
    earlier = [(each.operator, each.values) for act in failed for each in act.wishes if each.slot == slot]
    held = [(each.operator, each.values) for each in part.state.constraints.get(slot, ())]
    return slot in part.informed and held == earlier


def _holds_the_party(part: DomainTurn, slot: str) -> bool:
    """A party would rather give up a row's name than leave someone behind."""
    fits = party_and_room(part.domain)
    return fits is not None and fits[1].slot == slot and fits[0].slot in part.details
