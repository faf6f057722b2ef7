"""The record of what an outside agent told and booked. Every value is looked up in the tables."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import jax
import numpy as np

from rejoinder.agent.booking import Booking
from rejoinder.dialogue import acts as user
from rejoinder.dialogue.acts import UserAct
from rejoinder.dialogue.environment.ledger import Standing
from rejoinder.dialogue.formats.writing import UNKNOWN
from rejoinder.dialogue.ontology import NONE
from rejoinder.dialogue.turns import COURTESIES, LISTED, SystemTurn
from rejoinder.tasks.constraints import EXCLUDING
from rejoinder.tasks.corpus import Act
from rejoinder.tasks.goals import Goal
from rejoinder.tasks.tables.index import row_numbers
from rejoinder.tasks.task import Domain, Field, Task, remembered
from rejoinder.tasks.values import UNSET, is_blank, loose

_TELLING = ("inform", "recommend", "offerbook", "book", "offerbooked", "confirm")
_MOVES = {
    "nooffer": "no_offer",
    "nobook": "no_booking",
    "offerbook": "offer_booking",
    "recommend": "recommend",
}
_DEEDS = {
    "confirm": "proposed", "replace": "replaces", "replaces": "replaces", "confirmcancel": "cancelling",
    "cancelled": "cancelled",
}  # fmt: skip
_QUESTIONS = {"check": "checks", "relax": "relaxes", "asktorelax": "relaxes"}


class _Booked(NamedTuple):
    reference: str
    row: int
    details: np.ndarray


class _Claims(NamedTuple):
    facts: dict[Field, int]
    ranges: dict[Field, int]
    """The user's bounds and exclusions, repeated."""
    references: dict[str, str]
    """By intent."""


class Referee:
    def __init__(self, task: Task, goal: Goal, silence: SystemTurn) -> None:
        self.task, self._goal, self._silence = task, goal, silence
        self.topic = task.domains[0]
        self.told = np.full(len(task.fields), NONE, np.int32)
        self.spoken = np.full(len(task.domains), NONE, np.int32)
        """The row that each domain's facts are taken to be of."""
        self._wished = np.zeros(len(task.fields), np.int32)
        """The last code that either side gave for a wish or a detail."""
        self._given: dict[Field, user.Inform] = {}
        self._bookings: dict[Domain, list[_Booked]] = {domain: [] for domain in task.domains}
        self._adding: set[Domain] = set()

    def hear_user(self, acts: Iterable[UserAct], codes: np.ndarray | None = None) -> None:
        """`codes` has a simulated user's own codes of the wishes."""
        for act in acts:
            self.topic = self.task.find(act.domain) or self.topic
            each = self.topic.find(getattr(act, "slot", ""))
            if isinstance(act, user.Book) and act.additional:
                self._adding.add(self.topic)
            elif each and isinstance(act, user.Inform) and act.values:
                self._given[each] = act
                self._wished[each.number] = (
                    _code(each, act.values[0]) if codes is None else codes[each.number]
                )
            elif each and isinstance(act, user.Refer) and (other := self.task.find(act.to)):
                self._wished[each.number] = self._referent(other.find(each.slot) or other.label)

    def hear_agent(self, acts: Iterable[Act], in_words: bool = False) -> SystemTurn:
        """Record the turn, and return it as a simulated user hears it. Unknown acts say nothing.

        `in_words`, a true fact of one entity is no lie about the next, unless the goal asks for that fact.
        """
        turn: Any = jax.tree.map(np.array, self._silence)
        by_domain: dict[Domain, list[tuple[str, str, str]]] = {}
        for intent, name, slot, value in acts:
            if (intent := loose(intent)) in COURTESIES:
                turn.acts.courtesy[COURTESIES.index(intent)] = True
            elif domain := self.task.find(name):
                by_domain.setdefault(domain, []).append((intent, slot, value))
            elif loose(name) == "booking":  # the corpus's name for the topic, whose Inform offers to book
                intent = "offerbook" if intent == "inform" else intent
                by_domain.setdefault(self.topic, []).append((intent, slot, value))
        for domain, some in by_domain.items():
            before = self.spoken[domain.number]
            self._record(domain, self._read(domain, some, turn), turn)
            self._hear_wishes(domain, some, turn)
            if in_words and before != NONE:
                self._let_go(domain, before, turn)
        turn.acts.inform[:] = turn.values != NONE
        return turn

    def enter_ledger(self, bookings: Iterable[Booking]) -> None:
        """Where the agent books through our backend, these stand, whatever it has said."""
        self._bookings = {domain: [] for domain in self.task.domains}
        for booking in bookings:
            domain, details = self.task.require(booking.domain, "booking"), np.zeros_like(self._wished)
            for slot, text in booking.details.items():
                details[domain.fields[slot].number] = _code(domain.fields[slot], text)
            self._bookings[domain].append(_Booked(booking.reference, self._row_of(domain, booking), details))

    def standing(self) -> Standing:
        def at(place: int) -> tuple[list[int], Any]:
            none = _Booked("", NONE, self._wished * 0)
            bookings = [[none, none, *some][place] for some in self._bookings.values()]
            return [one.row for one in bookings], sum(one.details for one in bookings)

        parts = list(map(len, self._bookings.values())), *at(-1), *at(-2)
        return Standing(*(np.asarray(part, np.int32) for part in parts))

    def _read(self, domain: Domain, acts: list[tuple[str, str, str]], turn: Any) -> _Claims:
        """Fill in what `turn` asks and repeats, and return what it claims."""
        number, claims, listed = domain.number, _Claims({}, {}, {}), []
        for intent, slot, value in acts:
            if intent in _MOVES:
                getattr(turn.acts, _MOVES[intent])[number] = True
            if intent in _DEEDS:
                getattr(turn, _DEEDS[intent])[number] = True
            if intent in ("book", "offerbooked"):
                claims.references.setdefault("book", "")
            if not (each := domain.find(slot)):
                turn.acts.count[number] |= loose(slot) == "choice"
                if loose(slot) in ("ref", "reference"):
                    claims.references["book" if intent in ("inform", "offerbooked") else intent] = value
                continue
            code, repeats = _code(each, value), self._repeats(each, value)
            if intent in ("select", "list") and each is domain.label:
                listed += self._namesakes(domain, each.cells == code)[:1]
            elif intent in ("request", "select"):
                turn.acts.request[each.number] = True
            elif intent in ("nooffer", "nobook", *_QUESTIONS):
                turn.echoes[each.number] = self._wished[each.number] if repeats else code
                if intent in _QUESTIONS:
                    getattr(turn, _QUESTIONS[intent])[each.number] = True
            elif intent in _TELLING and each.detail:
                stated = turn.echoes if intent == "confirm" else turn.values
                stated[each.number] = self._wished[each.number] = code
            elif intent in _TELLING:
                (claims.ranges if repeats and self._is_range(each) else claims.facts)[each] = code
        if listed and not turn.acts.no_offer[number]:  # the rows that come closest are not on offer
            turn.lists[number], turn.listed[: len(listed), number] = True, listed[:LISTED]
        return claims

    def _record(self, domain: Domain, claims: _Claims, turn: Any) -> None:
        number, facts, reference = domain.number, claims.facts, claims.references.get("book", "")
        # Where there is no table, any answers will do, and to give them is to book.
        books = "book" in claims.references if domain.has_table else bool(facts)
        for each, code in facts.items():
            self.told[each.number] = code
        if facts or books:
            self.spoken[number] = self._row(domain, facts, reference)
        row = max(self.spoken[number], 0)
        turn.row[number] = turn.listed[0, number] if turn.lists[number] and not facts else row
        turn.subject[number] = domain.label.cells[row] if domain.label else UNSET
        true_ranges = {each: code for each, code in claims.ranges.items() if each.cells[row] == code}
        for each, code in (facts | true_ranges).items():
            self.told[each.number] = turn.values[each.number] = code if domain.has_table else each.cells[row]
        if turn.cancelled[number] and (standing := self._bookings[domain]):
            standing.pop(self._place(domain, claims.references.get("cancelled")))
        if books and self._is_identified(domain, reference):
            turn.acts.book[number] = domain.has_table
            self._book(domain, reference, row)

    def _hear_wishes(self, domain: Domain, acts: list[tuple[str, str, str]], turn: Any) -> None:
        """A wish that is checked or noted is no fact of a row. The user hears where it is not theirs."""
        operators = {domain.find(slot): value for intent, slot, value in acts if intent == "operator"}
        stated: dict[tuple[str, Field], list[str]] = {}
        for intent, slot, value in acts:
            if intent in ("check", "noted") and (each := domain.find(slot)):
                stated.setdefault((intent, each), []).append(value)
        for (intent, each), values in stated.items():
            self._hear_wish(intent, each, values, operators.get(each), turn)

    def _hear_wish(
        self, intent: str, each: Field, values: list[str], operator: str | None, turn: Any
    ) -> None:
        strange = [value for value in values if not self._repeats(each, value)]
        if not (strange or self._differs(each, values, operator)):
            return
        no_cells = len(each.vocabulary) + 1
        code = no_cells if operator in EXCLUDING else _code(each, (strange or values)[0])
        if intent == "check":
            turn.echoes[each.number] = code if strange else no_cells
        elif not self._goal.asks[each.number]:  # or it would pass for the answer
            turn.values[each.number] = code

    def _differs(self, each: Field, values: list[str], operator: str | None) -> bool:
        """The values are the user's, but only some of them, or just one of the two sides excludes them."""
        given = self._given[each]
        is_reversed = (operator in EXCLUDING) != (given.operator in EXCLUDING)
        return operator is not None and (is_reversed or len(values) < len(given.values))

    def _let_go(self, domain: Domain, earlier: int, turn: Any) -> None:
        """Unasked facts that were true of the `earlier` row stay told, and no longer count as false."""
        for each in domain.fields.values():
            place = each.number
            is_kept = (
                each.detail or each is domain.label or self._goal.asks[place] or turn.values[place] != NONE
            )
            if not is_kept and self.told[place] == each.cells[earlier]:
                self.told[place] = each.cells[self.spoken[domain.number]]

    def _referent(self, source: Field | None) -> int:
        if source is None:
            return UNSET
        row = self.spoken[source.domain.number]
        return self._wished[source.number] if source.detail or row == NONE else source.cells[row]

    def _repeats(self, each: Field, value: str) -> bool:
        return each in self._given and loose(value) in map(loose, self._given[each].values)

    def _is_range(self, each: Field) -> bool:
        """To repeat "after 10:00" or "not the north" need not be a claim about an entity."""
        return each.ordered or self._given[each].operator not in (None, "is")

    def _row(self, domain: Domain, facts: dict[Field, int], reference: str) -> int:
        """The row that was named, or else that fits most of what was told. A tie goes the agent's way."""
        merit = np.zeros(domain.table.rows)
        if domain.searched:
            merit[row_numbers(domain.matches(self._goal.want))] = 1
        if (numbered := _numbered_row(domain, reference)) is not None:
            merit[numbered] += 1e4
        if label := domain.label:
            merit[self._namesakes(domain, label.cells == self.told[label.number])[:1]] += 0.5
        for each in (each for each in domain.fields.values() if not each.detail):
            weight = 1e6 if each is domain.label else 100 if each in facts else 2
            merit += weight * (each.cells == self.told[each.number])
        return int(merit.argmax())

    def _namesakes(self, domain: Domain, has_name: np.ndarray) -> list[int]:
        """Rows may share a name, as trains do. Those that have most of what the user gave come first."""
        wishes = [(each.cells, self._wished[each.number]) for each in domain.searched]
        return sorted(
            np.flatnonzero(has_name).tolist(),
            key=lambda row: sum(cells[row] != code for cells, code in wishes),
        )

    def _is_identified(self, domain: Domain, reference: str) -> bool:
        """A booking of no known entity is none."""
        label, row = domain.label, self.spoken[domain.number]
        if label and domain.has_table and self.told[label.number] != NONE:
            return label.cells[row] == self.told[label.number]
        return not domain.has_table or _numbered_row(domain, reference) is not None

    def _book(self, domain: Domain, reference: str, row: int) -> None:
        """A booking takes the place of the last, unless the user asked for a further one."""
        details = np.where([each in domain.details for each in self.task.fields], self._wished, UNSET)
        if (standing := self._bookings[domain]) and domain not in self._adding:
            standing.pop(self._place(domain, reference))
        standing.append(_Booked(reference, row, details))
        self._adding.discard(domain)

    def _row_of(self, domain: Domain, booking: Booking) -> int:
        """A database's row has no number, so it is the one with the most cells in common."""
        if not domain.has_table:
            return max(self.spoken[domain.number], 0)
        if booking.row is not None:
            return booking.row
        columns = [domain.fields[slot] for slot in domain.schema.columns]
        return int(
            np.sum([each.cells == _code(each, booking.entity[each.slot]) for each in columns], 0).argmax()
        )

    def _place(self, domain: Domain, reference: str | None) -> int:
        return max(
            (n for n, one in enumerate(self._bookings[domain]) if one.reference == reference), default=-1
        )


def _numbered_row(domain: Domain, reference: str) -> int | None:
    """As in ConvLab, a reference of eight digits is the number of a row."""
    is_number = len(reference) == 8 and reference.isascii() and reference.isdigit()
    return int(reference) if is_number and int(reference) < domain.table.rows else None


def _code(each: Field, text: str) -> int:
    if (code := None if each.detail else _cell_codes(each).get(text)) is not None:
        return code
    if code := each.vocabulary.code(text):
        return code
    return UNSET if text == UNKNOWN or is_blank(text) else len(each.vocabulary) + 1


@remembered
def _cell_codes(each: Field) -> dict[str, int]:
    return dict(zip(each.texts, each.cells.tolist(), strict=True))
