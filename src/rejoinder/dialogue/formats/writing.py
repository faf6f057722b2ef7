"""From arrays to acts."""

from itertools import groupby
from typing import Any

from rejoinder.dialogue import acts as user
from rejoinder.dialogue.acts import UserAct
from rejoinder.dialogue.formats.wire import REFERENCE, write_acts
from rejoinder.dialogue.ontology import NONE, DomainInts
from rejoinder.dialogue.turns import COURTESIES, DOMAIN_ACTS, DOUBTS, Action, SystemTurn, UserTurn
from rejoinder.tasks.corpus import Act
from rejoinder.tasks.tables.index import PLAIN, wish_parts
from rejoinder.tasks.tables.operators import constraint_of, wish_text
from rejoinder.tasks.task import Domain, Field, Task
from rejoinder.tasks.values import DONT_CARE, UNSET

UNKNOWN = "unknown"
_UNCLEAR = "..."


def reference(row: int) -> str:
    return f"{row:08}"


def write_system(task: Task, reply: SystemTurn, counts: DomainInts) -> list[Act]:
    """The acts of a turn of NumPy arrays. A table's values are told as they were written."""
    acts: list[Act] = []
    said = Action(*(part.tolist() for part in reply.acts))
    values, echoes, rows = reply.values.tolist(), reply.echoes.tolist(), reply.row.tolist()
    for domain in task.domains:
        name, number, fields = domain.name, domain.number, domain.fields.values()
        for intent, refused, details in (
            ("NoOffer", said.no_offer, False),
            ("NoBook", said.no_booking, True),
        ):
            if refused[number]:
                echoed = [f for f in fields if echoes[f.number] != UNSET and f.detail == details]
                acts += [(intent, name, f.wire, wish_text(f, echoes[f.number])) for f in echoed]
                acts += [] if echoed else [(intent, name, "none", "none")]
        if said.count[number]:
            acts.append(("Inform", name, "Choice", str(counts[number])))
        booking = domain.schema.booked_intent if said.book[number] else None
        for each in (each for each in fields if values[each.number] != NONE):
            code = values[each.number]
            if each.detail:
                acts.append((booking or "Inform", name, each.wire, wish_text(each, code)))
            else:
                intent = "Recommend" if each is domain.label and said.recommend[number] else "Inform"
                acts.append((intent, name, each.wire, UNKNOWN if code == UNSET else each.texts[rows[number]]))
        if booking:
            acts.append((booking, name, "Ref", reference(rows[number])))
        acts += [("Request", name, each.wire, "?") for each in fields if said.request[each.number]]
        if said.offer_booking[number]:
            acts.append(("OfferBook", name, "none", "none"))
        acts += _questions(domain, reply)
    courtesies = zip(COURTESIES, said.courtesy, strict=True)
    return acts + [(intent, "general", "none", "none") for intent, present in courtesies if present]


def _questions(domain: Domain, reply: SystemTurn) -> list[Act]:
    """A list, and what the user can answer with yes or no."""
    name, number, label = domain.name, domain.number, domain.label
    acts: list[Act] = []
    if label and reply.lists[number]:
        acts += [
            ("List", name, label.wire, label.texts[row]) for row in reply.listed[:, number] if row != NONE
        ]
    if label and reply.proposed[number]:
        acts.append(("Confirm", name, label.wire, label.texts[reply.row[number]]))
    for each in domain.fields.values():
        asked = {"Confirm": each.detail and reply.proposed[number], "Check": reply.checks[each.number]}
        for intent, present in (asked | {"AskToRelax": reply.relaxes[each.number]}).items():
            if present and reply.echoes[each.number] != UNSET:
                acts.append((intent, name, each.wire, wish_text(each, int(reply.echoes[each.number]))))
    moves = {"Replaces": reply.replaces, "ConfirmCancel": reply.cancelling, "Cancelled": reply.cancelled}
    return acts + [(intent, name, "none", "none") for intent, present in moves.items() if present[number]]


def user_acts(task: Task, turn: UserTurn) -> list[UserAct]:
    """The typed acts of a simulated user's turn, of NumPy arrays and `in_full`."""
    acts: list[UserAct] = [
        act for act, said in ((user.Affirm(), turn.affirms), (user.Negate(), turn.negates)) if said
    ]
    for domain in task.domains:
        name, number = domain.name, domain.number
        moves: tuple[tuple[Any, UserAct], ...] = (
            (turn.opens, user.Open(name)),
            (turn.declines, user.Decline(name)),
            (turn.another, user.Another(name)),
            (turn.selects, user.Select(name, int(turn.selects[number]))),
            (turn.cancels, user.Cancel(name)),
            (turn.adds, user.Book(name, additional=True)),
        )
        acts += [act for present, act in moves if present[number]]
        acts += filter(None, (_value_act(task, each, turn) for each in domain.fields.values()))
        moves = (
            (turn.picks, user.Suggest(name)),
            (turn.shows, user.Show(name)),
            (turn.books, user.Request(name, REFERENCE)),
        )
        acts += [act for present, act in moves if present[number]]
        acts += [user.Request(name, f.slot) for f in domain.fields.values() if turn.requests[f.number]]
    if turn.unclear and acts and acts[-1].domain:
        acts.append(user.Unmatched(acts[-1].domain, _UNCLEAR))
    if turn.closes:
        acts.append(user.Thank())
    return acts


def _value_act(task: Task, each: Field, turn: UserTurn) -> UserAct | None:
    name, wish = each.domain.name, int(turn.values[each.number])
    if turn.refers[each.number] != NONE:
        return user.Refer(name, each.slot, task.fields[turn.refers[each.number]].domain.name)
    if wish <= UNSET:
        return user.DontCare(name, each.slot) if wish == DONT_CARE else None
    if not (constraint := constraint_of(each, wish)):
        return user.Sort(name, each.slot, descending=each.domain.schema.compare[each.slot] == "at least")
    operator = None if wish_parts(wish)[0] == PLAIN else constraint.operator
    confidence = float(turn.confidence[each.number])
    return user.Inform(name, each.slot, constraint.values, operator, confidence=confidence)


def write_user(task: Task, turn: UserTurn) -> list[Act]:
    return write_acts(task, user_acts(task, turn))


def format_acts(acts: list[Act]) -> str:
    """Acts as `inform hotel(area=east, stars=4)`."""
    groups = []
    for (intent, domain), same in groupby(acts, lambda act: (act[0].lower(), act[1].lower())):
        slots = [
            s.lower() + (f"={v}" if v not in ("?", "none") else "") for _, _, s, v in same if s != "none"
        ]
        groups.append(intent if domain == "general" else f"{intent} {domain}({', '.join(slots)})")
    return "  ".join(groups) or "(nothing)"


def act_names(task: Task) -> list[str]:
    """A name for each place in the policy's vector of acts."""
    names = [f"inform {each.name}" for each in task.fields]
    names += [f"request {each.name}" for each in task.fields[: task.informable]]
    names += [f"{kind.replace('_', ' ')} {domain.name}" for kind in DOMAIN_ACTS for domain in task.domains]
    names += [*COURTESIES, "list", *(f"check under {doubt:g}" for doubt in DOUBTS)]
    places = max(1, *(len(domain.searched) for domain in task.domains))
    return names + [f"relax wish {place + 1}" for place in range(places)] + ["check new wishes"]
