"""A domain's booking during one turn: its details, what it would replace, and when it is read back."""

import re
from collections.abc import Mapping
from datetime import datetime

from msgspec.structs import replace

from rejoinder.agent import replies as agent
from rejoinder.agent.booking import Booking
from rejoinder.agent.ledger import Ledger, has_reference
from rejoinder.agent.search import Search
from rejoinder.agent.sources.base import Row
from rejoinder.agent.state import Draft
from rejoinder.dialogue.acts import Amend, Book, Inform
from rejoinder.english.values import InvalidValueError, amount_of, proposal, read_value
from rejoinder.tasks.constraints import Constraint
from rejoinder.tasks.task import Domain, Field
from rejoinder.tasks.values import amount_text, loose, parse_time, spaced

_END = re.compile(r"\b(out|checkout|end|return|until|drop ?off)\b")


def missing_details(domain: Domain, details: Mapping[str, str]) -> list[str]:
    """Of two times that follow each other, one is enough."""
    given = set(details)
    given.update(*(pair for pair in domain.schema.after.items() if given.intersection(pair)))
    return [each.slot for each in domain.details if each.slot not in given]


def early_end(domain: Domain, details: Mapping[str, str]) -> str | None:
    """The slot of a stay's end, which is known by its name, if that lies before the stay's start."""
    dates = [each.slot for each in domain.details if each.kind == "date" and each.slot in details]
    ends = [slot for slot in dates if _END.search(spaced(slot).lower())]
    if (len(dates), len(ends)) != (2, 1):
        return None
    start, end = sorted(dates, key=ends.count)
    return end if details[end] < details[start] else None


class Drafting:
    def __init__(self, search: Search, ledger: Ledger, now: datetime) -> None:
        self.search, self.ledger, self.now = search, ledger, now
        self.domain, self.state, self.said = search.domain, search.state, search.said
        self.given: dict[str, str] = {}
        """The details of this turn."""
        self.guessed: list[str] = []
        self.unsettled: list[str] = []
        """Details that the user has just refused, or that could not be taken."""

    @property
    def amended(self) -> Booking | None:
        return self.ledger.with_key(self.state.draft.replaces) if self.state.draft else None

    @property
    def details(self) -> dict[str, str]:
        """The draft's, with those that it keeps of a booking that it amends."""
        return (amended.details if (amended := self.amended) else {}) | self.state.details

    def hear(self, each: Field, act: Inform, near: int | None) -> None:
        """Take a detail. Of a range or a choice, the first value is proposed."""
        values = [read_value(each, text, self.now, near) for text in act.values]
        if not values:
            raise InvalidValueError("That needs a value.")
        if act.operator != "is not":
            self.given[each.slot] = values[0]
            moved_to_evening = each.kind == "time" and parse_time(act.values[0]) != parse_time(values[0])
            if moved_to_evening or act.operator not in (None, "is") or len(values) > 1:
                self.guessed.append(each.slot)
        elif each.slot not in self.given:
            held = self.details or next((b.details for b in self.ledger.standing(self.domain.name)[::-1]), {})
            if loose(held.get(each.slot) or values[0]) in map(loose, values):
                self.unsettled.append(each.slot)

    def adjust(self, each: Field, by: int) -> None:
        if not each.detail:
            raise InvalidValueError("Please say which value you would like.")
        amount = amount_of(each, self.details.get(each.slot, ""))
        if amount is None or each.kind not in ("number", "time", "date"):
            self.unsettled.append(each.slot)
        else:
            text = read_value(each, amount_text(each.kind, amount + by), self.now)
            self.state.details = self.state.details | {each.slot: text}

    def keep_given(self, only_gaps: bool = False) -> None:
        """The details within a question change nothing that was settled."""
        state = self.state
        state.details = self.given | state.details if only_gaps else state.details | self.given
        if self.unsettled:
            state.details = {slot: text for slot, text in state.details.items() if slot not in self.unsettled}

    def turn_back(self) -> None:
        """Start from the last booking, with its ends swapped and its times left open."""
        state, schema = self.state, self.domain.schema
        if not (standing := self.ledger.standing(self.domain.name)):
            return
        last, ends = standing[-1], schema.differ[0] if schema.differ else tuple(schema.takes)
        swapped = dict(zip(ends, reversed(ends), strict=True)) if len(ends) == 2 else {}
        kept = [each.slot for each in self.domain.details if each.kind not in ("time", "date")]
        state.details = {swapped.get(slot, slot): last.details[slot] for slot in kept if slot in last.details}
        if searched := [slot for slot in swapped if slot in last.entity]:
            state.wishes = {}
            for slot in searched:
                self.search.wish_for(swapped[slot], last.entity[slot])

    def open(self, book: Book | None, amend: Amend | None) -> None:
        """Start a draft or carry one on, as a new booking or as a change to one that stands."""
        state, draft = self.state, self.state.draft
        standing = self.ledger.standing(self.domain.name)
        if book and (book.additional or book.back) and not amend:
            state.details, draft = self.details, Draft()
        elif standing and (amend or not draft or (draft.replaces and self._named(standing))):
            target = self._target(standing, book, amend)
            if amend and not target:
                self.said.append(agent.Standing(self.domain.name, tuple(standing), "amend"))
                return
            draft = replace(draft or Draft(), replaces=target.key if target else "")
            if target and not (self.search.moved or (book and amend and not self.given)):
                self._return_to(target)
        draft = draft or Draft()
        guessed = (*(slot for slot in draft.guessed if slot not in self.given), *self.guessed)
        state.draft = Draft(draft.replaces, draft.asked or bool(book or amend), False, guessed)
        state.declined = False

    def drop(self) -> None:
        state, amended = self.state, self.amended
        self.said.append(agent.Remark(self.domain.name, "kept" if amended else "not_booked"))
        state.details, state.draft = {} if amended else state.details, None

    def hold(self) -> None:
        self.state.draft = replace(self.state.draft or Draft(), held=True)

    def filled(self) -> dict[str, str]:
        """The details with a proposal for each that the user does not mind. Empty where there is none."""
        details, either = self.details, {slot for pair in self.domain.schema.after.items() for slot in pair}
        for slot in [slot for slot, text in details.items() if not text]:
            spare = slot in either and any(details.get(other) for other in either)
            details[slot] = "" if spare else proposal(self.domain.fields[slot], self.now) or ""
        return {slot: text for slot, text in details.items() if slot not in self.unsettled}

    def booking(self, row: Row) -> Booking | None:
        """The draft as a booking, if it has all its details. Otherwise this asks for them."""
        details = {slot: text for slot, text in self.filled().items() if text}
        if missing := missing_details(self.domain, details):
            self.said += [agent.Ask(self.domain.name, slot) for slot in missing]
            return None
        if end := early_end(self.domain, details):
            self.said.append(
                agent.Invalid(self.domain.name, end, details[end], "That would end before it begins.")
            )
            self.said.append(agent.Ask(self.domain.name, end))
            self.state.details = {slot: text for slot, text in self.state.details.items() if slot != end}
            return None
        return self.ledger.draw_up(self.domain, row, details, self.amended)

    def read_back(self, booking: Booking, is_new: bool) -> None:
        """A booking that the user has yet to hear is first put to the hook that knows what is free."""
        if is_new and self.ledger.is_free(booking) is False:
            self.hold()
            return
        self.state.named = True
        self.said.append(agent.ReadBack(self.domain.name, booking, self.amended, self.proposed))

    @property
    def proposed(self) -> tuple[str, ...]:
        return tuple(slot for slot, text in self.state.details.items() if not text)

    def commit(self, booking: Booking, replaces: Booking | None) -> None:
        state = self.state
        if self.ledger.book(booking, replaces):
            # By the corpus's convention the details stay, and a change of one books anew.
            state.details = {} if self.ledger.state.reads_back else booking.details
            state.draft, state.named, state.browsing = None, True, False
            self.tell_answers(booking)
        elif isinstance(self.said[-1], agent.Refused):
            self.hold()

    def repeat_given(self) -> None:
        if given := [Constraint(slot, "is", (text,)) for slot, text in self.given.items() if text]:
            self.said.append(agent.Noted(self.domain.name, tuple(given)))

    def tell(self, slot: str) -> None:
        """Answer a question about a detail, or about what the desk has answered."""
        name, standing = self.domain.name, self.ledger.standing(self.domain.name)
        if value := self.details.get(slot):
            self.said.append(agent.Noted(name, (Constraint(slot, "is", (value,)),)))
        elif standing and slot in standing[-1].entity:
            self.said.append(agent.Tell(name, "", slot, standing[-1].entity[slot], asked=True))
        elif standing:
            self.said.append(agent.Standing(name, tuple(standing)))
        elif self.domain.fields[slot].listed:
            self.search.show_values(self.domain.fields[slot])

    def tell_whether_free(self) -> None:
        state = self.state
        if self.domain.has_table and not state.named and state.count > 1:
            self.search.show()
        elif state.focus:
            details = {slot: text for slot, text in (self.details | self.given).items() if text}
            booking, state.named = self.ledger.draw_up(self.domain, state.focus, details, None), True
            free = None if missing_details(self.domain, details) else self.ledger.is_free(booking)
            if free is not False:
                self.said.append(agent.Free(self.domain.name, booking.name, details, free))

    def tell_answers(self, booking: Booking) -> None:
        """Those of the desk of a domain without a table."""
        answers = self.domain.schema.answers
        self.said += [agent.Tell(self.domain.name, "", slot, booking.entity[slot]) for slot in answers]

    def _named(self, standing: list[Booking]) -> list[Booking]:
        """Those for the row that this turn names."""
        focus = self.state.focus
        return [b for b in standing if focus and b.row_key == focus.key and self.search.moved]

    def _target(self, standing: list[Booking], book: Book | None, amend: Amend | None) -> Booking | None:
        """The booking that the turn would change. In doubt, a whole new booking gives none up."""
        state, focus = self.state, self.state.focus
        here = [booking for booking in standing if focus and booking.row_key == focus.key]
        alike = [booking for booking in here if state.details.items() <= booking.details.items()]
        if amend:
            meant = [b for b in standing if has_reference(b, amend.reference)] or self._named(standing)
            if meant or len(standing) == 1 or self.given or self.search.moved:
                return (meant or here or standing)[-1]
            return None
        if alike:
            return alike[-1]
        is_whole = len(self.given) > 1 and not missing_details(self.domain, self.given)
        if (is_whole and (book or not self.domain.has_table)) or (not here and (book or state.browsing)):
            return None
        return (here or standing)[-1]

    def _return_to(self, booking: Booking) -> None:
        if row := self.search.source.get(booking.row_key):
            self.search.choose(row)
        else:
            self.state.focus = None
            self.said.append(agent.UnknownName(self.domain.name, booking.name, gone=True))
