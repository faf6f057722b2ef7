"""From the acts of a logged dialogue to arrays."""

from collections.abc import Iterable

from rejoinder.dialogue import acts as user
from rejoinder.dialogue.acts import UserAct
from rejoinder.dialogue.formats.wire import REFERENCE, in_domain, read_acts
from rejoinder.dialogue.ontology import NONE
from rejoinder.dialogue.tracking.references import referent
from rejoinder.dialogue.turns import COURTESIES, Action, UserTurn
from rejoinder.errors import RejoinderError
from rejoinder.tasks.constraints import Constraint
from rejoinder.tasks.corpus import Act
from rejoinder.tasks.tables.index import BEST, wish_code
from rejoinder.tasks.tables.operators import clauses_of
from rejoinder.tasks.task import Domain, Field, Task
from rejoinder.tasks.values import DONT_CARE, key_of, loose

_TELLING = {"inform", "recommend", "offerbook", "offerbooked"}
"""Intents whose slots count as told in Inform F1."""
_SYSTEM_MOVES = {
    "nooffer": "no_offer",
    "nobook": "no_booking",
    "offerbook": "offer_booking",
    "book": "book",
    "offerbooked": "book",
    "confirm": "book",
}
_USER_MOVES: dict[type, str] = {
    user.Suggest: "picks",
    user.Another: "another",
    user.Decline: "declines",
    user.Book: "books",
    user.Show: "shows",
    user.Cancel: "cancels",
}
_GENERAL: dict[type, str] = {
    user.Thank: "closes",
    user.Bye: "closes",
    user.Affirm: "affirms",
    user.Negate: "negates",
}


class LogCoder:
    """Codes one dialogue, turn by turn."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self._given: set[Field] = set()
        self._novel: dict[str, int] = {}
        """Values that the task does not know, numbered so that a change of one is noticed."""
        self._topics: list[Domain] = []
        """The domains that were raised, the latest last."""
        self._offered: list[int] = []
        """The domains in which the system's last turn offered to book, as `_proposed` those it read back."""
        self._proposed: list[int] = []

    def read_user(self, acts: Iterable[Act], turn: UserTurn) -> list[str]:
        """Fill `turn`, a silent one of NumPy arrays, and return a diagnostic for each act not understood."""
        typed, problems = read_acts(self.task, acts)
        for act in typed:
            if general := _GENERAL.get(type(act)):
                getattr(turn, general)[...] = True
            elif domain := self.task.find(act.domain):
                self._topics = [*(other for other in self._topics if other is not domain), domain]
                problems += filter(None, [self._read_act(domain, act, turn)])
            elif self._topics and not isinstance(act, user.Greet):
                act = in_domain(self._topics[-1], act, problems)
                problems += filter(None, [self._read_act(self._topics[-1], act, turn)])
        turn.books[self._offered] |= turn.affirms
        turn.declines[self._offered] |= turn.negates
        return problems

    def read_system(self, acts: Iterable[Act], action: Action) -> list[tuple[Field, str]]:
        """Fill `action`, an empty one of NumPy arrays, and return the fields told with their values."""
        told, proposed = [], []
        for intent, name, slot, value in acts:
            intent, slot_key = loose(intent), loose(slot)
            if intent in COURTESIES:
                action.courtesy[COURTESIES.index(intent)] = True
            if (domain := self._domain(name)) is None:
                continue
            each = domain.find(slot)
            if intent == "inform" and self.task.find(name) is None:  # "Booking-Inform" offers to book
                intent, each = "offerbook", None
            if intent in _TELLING and each:
                told.append((each, value))
            is_reference = intent == "inform" and slot_key in ("ref", "reference")
            kind = "book" if is_reference else _SYSTEM_MOVES.get(intent)
            proposed += [domain.number] * (intent == "confirm")
            # A booking that follows its read-back is the ledger's doing.
            if kind and not (kind == "book" and intent != "confirm" and domain.number in self._proposed):
                getattr(action, kind)[domain.number] = True
            if intent not in ("nooffer", "nobook"):
                _read_slot(intent, domain, each, slot_key, action)
        self._offered, self._proposed = action.offer_booking.nonzero()[0].tolist(), proposed
        return told

    def _read_act(self, domain: Domain, act: UserAct, turn: UserTurn) -> str | None:
        each, number = domain.fields.get(getattr(act, "slot", "")), domain.number
        if isinstance(act, user.Request) and each:
            turn.requests[each.number] = True
        elif isinstance(act, user.Request) and act.slot == REFERENCE:
            turn.books[number] = True
        elif isinstance(act, user.Select):
            turn.selects[number] = max(act.place, 1)
        elif move := _USER_MOVES.get(type(act)):
            getattr(turn, "adds" if getattr(act, "additional", False) else move)[number] = True
        else:
            turn.opens[number] = True
            return self._read_wish(each, act, turn) if each else None
        return None

    def _read_wish(self, each: Field, act: UserAct, turn: UserTurn) -> str | None:
        if not (each.searched or each.detail):
            return f"{each.name} cannot be searched by, so a wish for it constrains nothing"
        match act:
            case user.Refer(to=to):
                source = referent(each, to, self._topics, lambda other: self._can_stand_for(each, other))
                if not source:
                    return f"nothing earlier tells what is meant for {each.name}"
                turn.refers[each.number] = source.number
                return None
            case user.DontCare():
                code = DONT_CARE
            case user.Sort() if each.ordered:
                code = wish_code(BEST, 1)
            case user.Inform(values=[_, *_]):
                try:
                    code = self._code(each, act)
                except RejoinderError as error:
                    return str(error)
            case _:
                return None
        turn.values[each.number], turn.refers[each.number] = code, NONE
        self._given.add(each)
        return None

    def _code(self, each: Field, act: user.Inform) -> int:
        """A field holds one wish, so a constraint that takes several is cut down to its first."""
        text, plain = act.values[0], each.domain.schema.compare[each.slot] if each.ordered else "is"
        if not each.ordered and act.operator in (None, "is", "contains"):
            known, novel = each.vocabulary, self._novel
            return known.code(text) or len(known) + novel.setdefault(key_of(text), len(novel) + 1)
        return clauses_of(each, Constraint(each.slot, act.operator or plain, act.values))[0][0]  # type: ignore[arg-type]

    def _can_stand_for(self, each: Field, other: Field) -> bool:
        return other.vocabulary is each.vocabulary and (other in self._given or not other.detail)

    def _domain(self, name: str) -> Domain | None:
        """The named domain. The corpus's "Booking" is the one under discussion, if that takes bookings."""
        if (domain := self.task.find(name)) or loose(name) != "booking" or not self._topics:
            return domain
        topic = self._topics[-1]
        return topic if topic.details and topic.has_table else None


def _read_slot(intent: str, domain: Domain, each: Field | None, slot: str, action: Action) -> None:
    if intent == "list":
        action.show[0] = True
    elif intent == "check":
        action.check[-1] = True
    elif slot == "choice":
        action.count[domain.number] = True
    elif intent == "asktorelax" and each in domain.searched:
        action.relax[domain.searched.index(each)] = True
    elif each and intent in ("request", "select"):
        action.request[each.number] = True
    elif each:
        action.inform[each.number] = True
        action.recommend[domain.number] |= intent == "recommend" and each is domain.label
