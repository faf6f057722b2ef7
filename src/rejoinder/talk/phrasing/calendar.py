"""Words for free times, for why a time is not free, and for finding an earlier booking."""

from collections.abc import Iterator

from rejoinder.agent import replies as said
from rejoinder.english.grammar import capitalised, listed, numbered
from rejoinder.talk.phrasing.values import ValueWords
from rejoinder.tasks.task import Domain


def free_times(words: ValueWords, domain: Domain, act: said.FreeTimes) -> Iterator[str]:
    """What the times share is said once, above the list."""
    first, shared = act.times[0], words.cells(domain, _shared(act), exact=True)
    if _is_of_one_row(act):
        name = words.entity(domain, first.entity)
        yield capitalised(words.fill("free_times", domain, len(act.times), name=name, wishes=shared))
    else:
        yield words.fill("free_rows", domain, wishes=shared)
    if len(act.times) > 1:
        prices = ["" if _is_of_one_row(act) else words.cells(domain, each.facts) for each in act.times]
        lines = zip(labels(words, domain, act), prices, strict=True)
        yield numbered([", ".join(filter(None, line)) for line in lines])


def labels(words: ValueWords, domain: Domain, act: said.FreeTimes) -> list[str]:
    """What tells each of the times from the others."""
    shared, found = _shared(act), []
    for each in act.times:
        name = "" if _is_of_one_row(act) else words.entity(domain, each.entity)
        own = {slot: value for slot, value in each.details.items() if slot not in shared}
        found.append(f"{name} {words.cells(domain, own, exact=True)}".strip())
    return found


def unavailable(words: ValueWords, domain: Domain, act: said.Unavailable) -> str:
    name, limit = words.entity(domain, act.entity), str(act.limit)
    match act.why:
        case "no other":
            return words.fill("no_other_time", domain)
        case "too many":
            name = name if act.entity else words.filled("{a_domain}", domain)
            return words.fill(
                "too_many", domain, slot=words.name_of(domain.fields[act.slot]), most=limit, name=name
            )
        case "too short":
            return words.fill(
                "stay_too_short" if domain.schema.timing.is_stay else "too_short", domain, limit, least=limit
            )
        case "too long":
            return words.fill("stay_too_long", domain, most=limit)
    kind = act.why if act.entity else f"all_{act.why}"
    return words.fill(kind, domain, name=name, wishes=words.wishes(domain, act.when, exact=True))


def question(words: ValueWords, domain: Domain | None, act: said.FreeTimes | said.UnknownReference) -> str:
    if isinstance(act, said.FreeTimes):
        several = "choose_time_or_more" if act.more else "choose_time"
        return words.fill("accept" if len(act.times) == 1 else several, domain)
    if not act.reference:
        return words.fill("ask_reference", domain)
    slots = [words.name_of(domain.fields[slot]) for slot in act.contacts] if domain else []
    return words.fill("ask_proof" if slots else "ask_reference_again", domain, slots=listed(slots, "or"))


def stated(act: said.FreeTimes | said.Unavailable) -> Iterator[tuple[str, str, tuple[str, ...]]]:
    """The domain, slot and values of the details that its words show."""
    if isinstance(act, said.Unavailable):
        return ((act.domain, each.slot, each.values) for each in act.when)
    return ((act.domain, slot, (value,)) for each in act.times for slot, value in each.details.items())


def _shared(act: said.FreeTimes) -> dict[str, str]:
    details = act.times[0].details
    return {
        slot: value
        for slot, value in details.items()
        if all(each.details[slot] == value for each in act.times)
    }


def _is_of_one_row(act: said.FreeTimes) -> bool:
    return len({each.row_key for each in act.times}) == 1
