"""From arrays to acts as four strings."""

from collections.abc import Callable

from rejoinder.dialogue.turns import COURTESIES, DOMAIN_ACTS, Action, SystemTurn, UserTurn
from rejoinder.dialogue.world import NONE, DomainInts
from rejoinder.tasks.corpus import Act
from rejoinder.tasks.task import Field, Task
from rejoinder.tasks.values import DONT_CARE, UNSET

UNKNOWN = "unknown"
ValueText = Callable[[Field, int], str]
"""Gives the words for a value that the user supplied."""


def vocabulary_text(each: Field, code: int) -> str:
    return "dontcare" if code == DONT_CARE else each.vocabulary.text(code)


def reference(row: int) -> str:
    return f"{row:08}"


def write_system(
    task: Task, reply: SystemTurn, counts: DomainInts, text_of: ValueText = vocabulary_text
) -> list[Act]:
    """The acts of a turn of NumPy arrays. A table's values are told as they were written."""
    acts: list[Act] = []
    said = Action(*(part.tolist() for part in reply.acts))  # type: ignore[arg-type]
    values, echoes, rows = reply.values.tolist(), reply.echoes.tolist(), reply.row.tolist()
    for domain in task.domains:
        name, number, fields = domain.name, domain.number, domain.fields.values()
        for intent, refused, details in (
            ("NoOffer", said.no_offer, False),
            ("NoBook", said.no_booking, True),
        ):
            if refused[number]:
                echoed = [f for f in fields if echoes[f.number] != UNSET and f.detail == details]
                acts += [(intent, name, f.wire, text_of(f, echoes[f.number])) for f in echoed]
                acts += [] if echoed else [(intent, name, "none", "none")]
        if said.count[number]:
            acts.append(("Inform", name, "Choice", str(counts[number])))
        booking = domain.schema.booked_intent if said.book[number] else None
        for each in (each for each in fields if values[each.number] != NONE):
            code = values[each.number]
            if each.detail:
                acts.append((booking or "Inform", name, each.wire, text_of(each, code)))
            else:
                intent = "Recommend" if each is domain.label and said.recommend[number] else "Inform"
                acts.append((intent, name, each.wire, UNKNOWN if code == UNSET else each.texts[rows[number]]))
        if booking:
            acts.append((booking, name, "Ref", reference(rows[number])))
        acts += [("Request", name, each.wire, "?") for each in fields if said.request[each.number]]
        if said.offer_booking[number]:
            acts.append(("OfferBook", name, "none", "none"))
    courtesies = zip(COURTESIES, said.courtesy, strict=True)
    return acts + [(intent, "general", "none", "none") for intent, present in courtesies if present]


def write_user(task: Task, turn: UserTurn) -> list[Act]:
    """The acts of a simulated user's turn of NumPy arrays."""
    acts: list[Act] = []
    for domain in task.domains:
        name, number = domain.name, domain.number
        moves = (
            (turn.opens, ("Inform", name, "none", "none")),
            (turn.declines, ("Inform", name, "Notbook", "none")),
            (turn.another, ("Reqalts", name, "none", "none")),
            (turn.picks, ("Inform", name, "Choice", "any")),
            (turn.books, ("Request", name, "Ref", "?")),
        )
        acts += [act for present, act in moves[:3] if present[number]]
        for each in domain.fields.values():
            if turn.refers[each.number] != NONE:
                source = task.fields[turn.refers[each.number]]
                entity = f"the {source.domain.name.lower()}"
                phrase = entity if source is source.domain.label else f"same {each.slot} as {entity}"
                acts.append(("Inform", name, each.wire, phrase))
            elif turn.values[each.number] != UNSET:
                acts.append(("Inform", name, each.wire, vocabulary_text(each, int(turn.values[each.number]))))
        acts += [act for present, act in moves[3:] if present[number]]
        acts += [("Request", name, f.wire, "?") for f in domain.fields.values() if turn.requests[f.number]]
    return acts + [("thank", "general", "none", "none")] * bool(turn.closes)


def act_names(task: Task) -> list[str]:
    """A name for each place in the policy's vector of acts."""
    names = [f"inform {each.name}" for each in task.fields]
    names += [f"request {each.name}" for each in task.fields[: task.informable]]
    names += [f"{kind.replace('_', ' ')} {domain.name}" for kind in DOMAIN_ACTS for domain in task.domains]
    return [*names, *COURTESIES]
