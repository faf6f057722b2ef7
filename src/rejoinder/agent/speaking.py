"""From the policy's choices in a domain to typed acts, with the live rows' values."""

from collections.abc import Sequence

from rejoinder.agent import replies as agent
from rejoinder.agent.domain_turn import DomainTurn
from rejoinder.agent.policy.features import Choices
from rejoinder.agent.settling import book_by_convention
from rejoinder.agent.sources.base import Row
from rejoinder.dialogue import acts as user
from rejoinder.dialogue.turns import LISTED
from rejoinder.tasks.constraints import Constraint


def speak(part: DomainTurn, chosen: Choices, guided: bool, in_words: bool) -> None:
    state, name, reads_back = part.state, part.domain.name, part.ledger.state.reads_back
    if part.answered:
        facts = [
            slot for slot in chosen.tells if part.domain.has_table and not part.domain.fields[slot].detail
        ]
        _tell(part, [slot for slot in facts if slot in part.requests or not in_words], False, in_words)
    else:
        part.said += [agent.Check(name, w) for slot in chosen.checks for w in state.wishes.get(slot, ())[-1:]]
        if chosen.no_offer or (guided and part.kinds and not state.focus):
            _no_match(part, chosen.relaxes, in_words)
        if in_words and chosen.checks:
            _tell(part, [slot for slot in chosen.tells if slot in part.requests], False, in_words)
        elif state.focus or not guided:
            _describe(part, chosen, in_words)
            _ask_or_book(part, chosen, reads_back)
    if reads_back and state.focus and part.domain.has_table:
        _lead_on(part, state.focus, in_words)


def _no_match(part: DomainTurn, relaxes: Sequence[str], in_words: bool) -> None:
    """A person also gets the nearest rows, and a question that leads out."""
    search, state, domain = part.search, part.state, part.domain
    part.said.append(agent.NoMatch(domain.name, state.constraints))
    if not state.count and (in_words or user.Nearest in part.kinds):
        unheld = search.unheld()
        categories = [
            domain.fields[slot] for slot in unheld if slot in search.informed and slot != search.label
        ]
        categories = [each for each in categories if each.kind in ("text", "list")]
        for each in categories[:1]:
            search.show_values(each)
        all_alike = categories and len(state.constraints) == 1
        if not all_alike and (search.informed or not state.listed or user.Nearest in part.kinds):
            search.show_nearest()
        if in_words and user.Negate not in part.kinds:
            wished = [slot for slot in reversed(state.wishes) if state.wishes[slot]]
            relaxes = [
                *unheld,
                *(slot for slot in (*relaxes, *search.blocking(), *wished) if slot != search.label),
            ]
    for slot in relaxes[:1]:
        if slot in domain.schema.required and not search.has_name():
            part.said.append(agent.Ask(domain.name, slot))
        else:
            part.said += [agent.AskToRelax(domain.name, wish) for wish in state.wishes.get(slot, ())[-1:]]


def _describe(part: DomainTurn, chosen: Choices, in_words: bool) -> None:
    state, domain = part.state, part.domain
    if chosen.lists and not (in_words and state.named):
        part.search.show(limit=LISTED)
    if chosen.counts and not (in_words and (state.named or state.count == 1)):
        part.said.append(agent.Count(domain.name, state.count, state.constraints))
    if domain.has_table:
        _tell(
            part,
            [slot for slot in chosen.tells if not domain.fields[slot].detail],
            chosen.recommends,
            in_words,
        )


def _ask_or_book(part: DomainTurn, chosen: Choices, reads_back: bool) -> None:
    """Where bookings need consent, the ledger asks for the details and reads them back."""
    state, domain, name = part.state, part.domain, part.domain.name
    books = chosen.books or any(slot in domain.schema.answers for slot in chosen.tells)
    if books and domain.details and not reads_back:
        book_by_convention(part)
    elif noted := [
        Constraint(slot, "is", (text,)) for slot in chosen.tells if (text := state.details.get(slot))
    ]:
        part.said.append(agent.Noted(name, tuple(noted)))
    if chosen.no_booking and state.focus and not reads_back:
        part.said.append(agent.Refused(name, part.ledger.draw_up(domain, state.focus, state.details, None)))
    asks = [slot for slot in chosen.asks if not (reads_back and (domain.fields[slot].detail or state.named))]
    part.said += [agent.Ask(name, slot) for slot in asks]
    if chosen.offers_booking and not reads_back:
        part.said.append(agent.OfferBooking(name, part.search.name(state.focus)))


def _tell(part: DomainTurn, slots: list[str], recommends: bool, in_words: bool) -> None:
    """In words a row is named once, with its first fact, and repeating a wish is no fact of a row."""
    state, search = part.state, part.search
    if not (slots and state.focus):
        return
    names_it = search.label in slots and (recommends or search.label not in part.requests)
    if not in_words:
        offers, suggested = names_it, recommends
    elif (
        names_it or state.named or any(slot in part.requests or not state.wishes.get(slot) for slot in slots)
    ):
        named_by_user = search.label in search.informed
        offers = not state.named or (names_it and (named_by_user or user.Suggest in part.kinds))
        suggested = not (search.has_name() or part.requests)
    else:
        return
    if offers:
        search.offer(state.focus, suggested=suggested)
    state.named |= any(slot == search.label or not part.domain.fields[slot].searched for slot in slots)
    cells, entity = state.focus.cells, search.name(state.focus)
    for slot in (slot for slot in slots if not (names_it and slot == search.label)):
        part.said.append(agent.Tell(part.domain.name, entity, slot, cells[slot], slot in part.requests))


def _lead_on(part: DomainTurn, focus: Row, in_words: bool) -> None:
    """A person is shown how they were heard, and is always left something to do."""
    state, search, name = part.state, part.search, part.domain.name
    kinds = {type(act) for act in part.said if act.domain == name}
    picks = user.Suggest in part.kinds
    searching = search.moved or picks or not kinds or part.kinds.keys() == {user.Affirm}
    if searching and not (part.answered or kinds & {agent.Offer, agent.Ask, agent.Check, agent.Listing}):
        if not (state.wishes or state.named or picks or part.drafting.given):
            part.said.append(agent.Remark(name, "help"))
        elif not state.named or search.informed or picks:
            search.offer(focus, suggested=not search.has_name())
    heard = [slot for slot in search.informed if state.wishes.get(slot) and slot != search.label]
    if in_words and heard and not kinds & {agent.Count, agent.ReadBack, agent.Check}:
        if state.named:
            told = {act.slot for act in part.said if isinstance(act, agent.Tell) and act.domain == name}
            part.said += [
                agent.Tell(name, search.name(focus), s, focus.cells[s]) for s in heard if s not in told
            ]
        else:
            noted = agent.Noted(name, tuple(wish for slot in heard for wish in state.wishes[slot]))
            part.said.insert(
                next((n for n, a in enumerate(part.said) if isinstance(a, agent.Listing)), len(part.said)),
                noted,
            )
    is_open = state.named and part.domain.details and not (part.stands() or state.declined or state.draft)
    offer = agent.OfferBooking(name, search.name(focus))
    if is_open and (searching or agent.Free in kinds or offer in part.ledger.state.questions):
        part.said.append(offer)
