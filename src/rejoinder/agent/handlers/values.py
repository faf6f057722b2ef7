"""Values that a user gives: constraints on a search, details of a booking, and references back."""

from msgspec.structs import replace

from rejoinder.agent import events
from rejoinder.agent import replies as agent
from rejoinder.agent.events import Events, owe
from rejoinder.agent.flows.constraints import LOWER, UPPER, read_constraint
from rejoinder.agent.flows.listing import is_category, is_essential
from rejoinder.agent.flows.rows import at_hand, ordered_slots
from rejoinder.agent.flows.search import constrain
from rejoinder.agent.flows.words import as_far_as_met
from rejoinder.agent.handlers import details
from rejoinder.agent.sources.base import Row
from rejoinder.agent.state import ConversationState
from rejoinder.agent.turn import DomainTurn
from rejoinder.dialogue import acts as user
from rejoinder.dialogue.tracking.references import referent
from rejoinder.english import reasons
from rejoinder.english.grammar import means_both
from rejoinder.tasks.constraints import Constraint
from rejoinder.tasks.task import Field
from rejoinder.tasks.values import InvalidValueError

_BROWSING = (user.Show, user.Sort, user.Step, user.Another, user.Suggest, user.Options, user.Aggregate)


def inform(part: DomainTurn, act: user.Inform) -> Events:
    each = part.domain.fields[act.slot]
    if each.detail:
        yield from details.inform(part, each, act)
    elif part.domain.has_table:
        yield from _search_by(part, each, act)
    else:
        yield owe(agent.CannotTell(part.name, " ".join(act.values)))


def _search_by(part: DomainTurn, each: Field, act: user.Inform) -> Events:
    new = read_constraint(each, act, part.source, part.turn.now)
    if part.turn.in_words and _rules_out_nothing(part, each, new):
        yield from (owe(agent.CannotTell(part.name, value)) for value in new.values)
        return
    if part.turn.in_words and (elsewhere := _in_another_column(part, each, new)):
        each, new = part.domain.fields[elsewhere.slot], elsewhere
    if each.column.is_prose:
        new, unused = as_far_as_met(new, part.source)
        yield from (owe(agent.CannotTell(part.name, word)) for word in unused)
    if row := _picked_by_part_of_its_name(part, new):
        new = Constraint(part.label, "is", (part.name_of(row),))
    yield from constrain(part, each, new)


def _picked_by_part_of_its_name(part: DomainTurn, new: Constraint) -> Row | None:
    """ "The Denton one" is the only such row at hand. Whoever is browsing means all that have the word."""
    is_partial = new.slot == part.label and new.operator == "contains" and len(new.values) == 1
    if not (is_partial and part.turn.in_words) or part.has(*_BROWSING):
        return None
    others = [act for act in part.all(user.Inform) if not part.domain.fields[act.slot].detail]
    rows = at_hand(part, new) if len(others) == 1 else []
    return rows[0] if len(rows) == 1 else None


def _in_another_column(part: DomainTurn, each: Field, new: Constraint) -> Constraint | None:
    """Words that no row has as a category may be a row's name, or stand in its description: "pirates"."""
    if new.operator != "is" or not is_category(part, each.slot) or is_essential(part, each.slot):
        return None
    prose = [slot for slot in part.domain.schema.columns if part.domain.fields[slot].column.is_prose]
    in_prose = [replace(new, slot=slot, operator="contains") for slot in prose]
    met = next((wish for wish in (new, replace(new, slot=part.label), *in_prose) if part.count([wish])), new)
    return None if met is new else met


def _rules_out_nothing(part: DomainTurn, each: Field, new: Constraint) -> bool:
    """To exclude words that no row has is no limit, and must not be said to be one."""
    is_of_words = new.operator == "is not" and each.kind in ("text", "list")
    return is_of_words and not part.count([Constraint(new.slot, "any of", new.values)])


def dont_care(part: DomainTurn, act: user.DontCare) -> Events:
    each = part.domain.fields[act.slot]
    if each.detail:
        yield events.DetailGiven(part.name, each.slot, "")
        return
    limits = [old for old in (*part.state.query, *part.state.given_up) if old.slot == each.slot]
    if part.turn.in_words and ordered_slots(part.state.order) == [each.slot] and not limits:
        yield events.Unordered(part.name)
    yield from constrain(part, each, None)
    yield events.GivenUp(part.name, _conceded(part, limits))


def _conceded(part: DomainTurn, limits: list[Constraint]) -> tuple[Constraint, ...]:
    """Whoever only agrees to drop a constraint would still prefer it. To say "any price" takes it back."""
    if part.turn.in_words and not part.has(user.Affirm):
        return ()
    asked = [each.wish for each in part.turn.before.questions if isinstance(each, agent.AskToRelax)]
    return tuple(wish for wish in asked if wish in limits)


def unmatched(part: DomainTurn, act: user.Unmatched) -> Events:
    is_of_the_last_two = part.has(user.Describe) and means_both(act.words) and len(part.state.discussed) > 1
    if not is_of_the_last_two:
        yield owe(agent.CannotTell(part.name, act.words, act.question))


def refer(part: DomainTurn, act: user.Refer) -> Events:
    held = part.state.constraints.get(act.slot, ())
    if act.to in ("", part.name) and any(each.operator in (*LOWER, *UPPER, "between") for each in held):
        yield events.Constrained(part.name, act.slot, held)  # "the same budget" is not the row's price
        return
    if not (value := value_referred_to(part, act)):
        part.turn.diagnostics.append(f"nothing earlier tells what is meant for {part.name}.{act.slot}")
        raise InvalidValueError(reasons.NO_REFERENT)
    yield from inform(part, user.Inform(part.name, act.slot, (value,)))


def value_referred_to(part: DomainTurn, act: user.Refer) -> str:
    """Empty if nothing so far tells."""
    state, each = part.turn.state, part.domain.fields[act.slot]
    topics = [part.turn.task.require(name, "topic") for name in state.domains]
    if source := referent(each, act.to, topics, lambda other: bool(_known_value(state, other))):
        return _known_value(state, source)
    return "" if act.to else _last_booked(state, part.name).get(each.slot) or _known_value(state, each)


def _known_value(state: ConversationState, each: Field) -> str:
    """That of the user's booking, of the row that they know, or of their constraint."""
    part, booked = state.domains[each.domain.name], _last_booked(state, each.domain.name)
    if each.detail:
        return part.details.get(each.slot) or booked.get(each.slot, "")
    if booked and not part.browsing:
        return booked[each.slot]
    if part.focus and part.named:
        return part.focus.cells[each.slot]
    wanted = [held.values[0] for held in part.constraints.get(each.slot, ()) if held.operator == "is"]
    return wanted[0] if wanted else ""


def _last_booked(state: ConversationState, domain: str) -> dict[str, str]:
    standing = state.standing(domain)
    return standing[-1].entity | standing[-1].details if standing else {}
