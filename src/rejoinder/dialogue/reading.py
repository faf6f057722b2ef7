"""From acts as four strings to arrays. The replay of a corpus and the live agent read alike."""

import re
from collections.abc import Iterable

from rejoinder.dialogue.turns import COURTESIES, Action, UserTurn
from rejoinder.dialogue.world import NONE
from rejoinder.tasks.corpus import Act
from rejoinder.tasks.task import Domain, Field, Task
from rejoinder.tasks.values import DONT_CARE, Scale, is_dont_care, key_of, loose

_CLOSINGS = {"thank", "thanks", "thankyou", "bye", "goodbye"}
_NO_SLOT = {"", "none"}
_NO_VALUE = {"", "none", "?", "notmentioned"}
_REFERENCE = {"ref", "reference"}
_TELLING = {"inform", "recommend", "offerbook", "offerbooked"}
"""Intents whose slots count as told in Inform F1."""
_SYSTEM_MOVES = {
    "nooffer": "no_offer",
    "nobook": "no_booking",
    "offerbook": "offer_booking",
    "book": "book",
    "offerbooked": "book",
}
_REFERRING = re.compile(r"\b(same|near|close to|next to)\b")


class Reader:
    """Reads one conversation. It remembers the user's own strings beside their codes."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self._given: dict[int, tuple[int, str]] = {}
        """By field, the code and the words of the value that the user last gave."""
        self._novel: dict[str, int] = {}
        """Values that the task does not know, numbered so that a change of one is noticed."""
        self._novel_texts: dict[int, str] = {}
        self.topics: list[int] = []
        """The domains that were raised, the latest last."""

    def read_user(self, acts: Iterable[Act], turn: UserTurn) -> list[str]:
        """Fill `turn`, a silent one of NumPy arrays, and return a diagnostic for each act not understood."""
        problems = []
        for act in acts:
            if problem := self._read_user_act(act, turn):
                problems.append(problem)
        return problems

    def text_of(self, each: Field, code: int) -> str:
        """The words for a believed value: the user's own, except for a value that the table holds."""
        if code == DONT_CARE:
            return "dontcare"
        given, text = self._given.get(each.number, (None, ""))
        if given == code and (each.detail or each.ordered):
            return text
        return self._novel_texts.get(code - len(each.vocabulary)) or each.vocabulary.text(code)

    def read_system(self, acts: Iterable[Act], action: Action) -> list[tuple[Field, str]]:
        """Fill `action`, an empty one of NumPy arrays, and return the fields told with their values."""
        told = []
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
            if kind := "book" if slot_key in _REFERENCE and intent == "inform" else _SYSTEM_MOVES.get(intent):
                getattr(action, kind)[domain.number] = True
            if intent in ("nooffer", "nobook"):
                continue
            if slot_key == "choice":
                action.count[domain.number] = True
            elif each and intent in ("request", "select"):
                action.request[each.number] = True
            elif each:
                action.inform[each.number] = True
                action.recommend[domain.number] |= intent == "recommend" and each is domain.label
        return told

    def _read_user_act(self, act: Act, turn: UserTurn) -> str | None:
        intent, slot = loose(act[0]), loose(act[2])
        if intent in _CLOSINGS or intent in ("greet", "hello"):
            turn.closes[...] |= intent in _CLOSINGS
            return None
        if intent not in ("inform", "request", "reqalts", "book"):
            return f"unknown intent {act[0]!r}"
        if (domain := self._domain(act[1])) is None:
            return f"unknown domain {act[1]!r}"
        self.topics = [*(number for number in self.topics if number != domain.number), domain.number]

        each = domain.find(act[2])
        if intent == "reqalts":
            turn.another[domain.number] = True
        elif each and intent == "request":
            turn.requests[each.number] = True
        elif each:
            return self._read_value(each, act[3], turn)
        elif intent == "book" or slot in _REFERENCE:
            turn.books[domain.number] = True
        elif slot == "choice":
            turn.picks[domain.number] = True
        elif slot == "notbook":
            turn.declines[domain.number] = True
        else:
            turn.opens[domain.number] = True
            if slot not in _NO_SLOT:
                return f"{domain.name} has no slot {act[2]!r}, so it constrains nothing"
        return None

    def _read_value(self, each: Field, text: str, turn: UserTurn) -> str | None:
        turn.opens[each.domain.number] = True
        if not (each.searched or each.detail):
            return f"{each.name} cannot be searched by, so {text!r} constrains nothing"
        code = each.vocabulary.code(text)
        if code is None and is_dont_care(text):
            code = DONT_CARE
        elif code is None and loose(text) in _NO_VALUE:
            return None
        elif code is None and (source := self._referent(each, text)):
            turn.refers[each.number] = source.number
            return None
        elif code is None and _REFERRING.match(text.casefold().removeprefix("the ")):
            return f"nothing earlier tells what {text!r} means for {each.name}"
        elif code is None and isinstance(each.vocabulary, Scale):
            return f"{text!r} cannot be read as a bound on {each.name}, so it constrains nothing"
        elif code is None:
            number = self._novel.setdefault(key_of(text), len(self._novel) + 1)
            self._novel_texts[number], code = text.strip(), len(each.vocabulary) + number
        turn.values[each.number], turn.refers[each.number] = code, NONE
        self._given[each.number] = code, text.strip()
        return None

    def _referent(self, each: Field, text: str) -> Field | None:
        """The field that "the same day", "same area as the hotel" or "the hotel" points to."""
        earlier = [self.task.domains[n] for n in reversed(self.topics) if n != each.domain.number]
        named = [domain for domain in self.task.domains if loose(domain.name) in loose(text)]
        for domain in earlier:
            if loose(text) == loose(domain.name) and domain.name in each.domain.schema.takes.get(
                each.slot, []
            ):
                return domain.label
        if _REFERRING.search(text.casefold()):
            named = [domain for domain in named if domain is not each.domain]
            kin = [domain.find(each.slot) for domain in earlier if domain in named or not named]
            kin = [other for other in kin if other and other.vocabulary is each.vocabulary]
            given = [other for other in kin if other and (other.number in self._given or not other.detail)]
            return next(iter(given), None)
        return None

    def _domain(self, name: str) -> Domain | None:
        """The named domain. The corpus's "Booking" is the one under discussion, if that takes bookings."""
        if (domain := self.task.find(name)) or loose(name) != "booking" or not self.topics:
            return domain
        topic = self.task.domains[self.topics[-1]]
        return topic if topic.details and topic.has_table else None
