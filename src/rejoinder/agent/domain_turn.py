"""One domain's part of a user's turn: its wishes, its moves among the rows, its questions and details."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any

from msgspec.structs import replace

from rejoinder.agent import replies as agent
from rejoinder.agent.drafting import Drafting, missing_details
from rejoinder.agent.ledger import Ledger
from rejoinder.agent.questions import QUESTIONS, answer, with_names_as_subjects
from rejoinder.agent.search import Search
from rejoinder.agent.state import Draft
from rejoinder.agent.wishes import read_wish
from rejoinder.dialogue import acts as user
from rejoinder.dialogue.acts import UserAct
from rejoinder.dialogue.formats.wire import REFERENCE
from rejoinder.english.values import InvalidValueError

DOUBTFUL = 0.5
"""A wish heard with less confidence is checked, whatever the policy would do."""
_BOOKING_MOVES = {user.Book, user.Amend, user.Adjust}
_MOVES = (user.Options, user.Select, user.Sort, user.Step, user.Show, user.Nearest, user.Another)


class DomainTurn:
    def __init__(self, search: Search, ledger: Ledger, now: datetime) -> None:
        self.search, self.ledger, self.now = search, ledger, now
        self.domain, self.state, self.said = search.domain, search.state, search.said
        self.drafting = Drafting(search, ledger, now)
        self.acts: Sequence[UserAct] = ()
        self.kinds: dict[type, Any] = {}
        """The turn's last act of each kind."""
        self.requests: list[str] = []
        """The slots that the policy is to answer."""
        self.wants_booking = False
        self.answered = False
        """The turn has its answer, and the policy has nothing to add."""
        self.known_row = self.state.focus.key if self.state.focus and self.state.named else None
        """The row that the user knew of before this turn."""
        self.may_book = True
        """No wish was lost in this turn, and no row."""

    def take(self, acts: Sequence[UserAct], denied: Sequence[str], near: Callable[[], int | None]) -> None:
        """`denied` are the slots whose check got a no. `near` gives a time that was said earlier."""
        search, state, name = self.search, self.state, self.domain.name
        self.acts = acts = self._as_meant(acts)
        self.kinds = {type(act): act for act in acts}
        if (book := self.kinds.get(user.Book)) and book.back:
            self.drafting.turn_back()
        if denied:
            search.withdraw(denied, aloud=False)
            search.moved = True
        self._each((user.Inform, user.DontCare, user.Unmatched), lambda act: self._hear(act, near))
        self.said += [agent.Ask(name, slot) for slot in denied if slot not in search.informed]
        self._each((user.Sort,), lambda act: search.set_order(self.domain.fields[act.slot], act.descending))
        self.may_book &= search.refresh()
        before = len(self.said)
        is_unknown = search.report_unknown_name(self.ledger.state.reads_back)
        if not is_unknown:
            self._each(_MOVES, self._move)
            if self._names_several() and len(self.said) == before:
                search.show()
            self._each(QUESTIONS, self._answer)
        self._take_details()
        slots = [slot for slot in search.informed if not (is_unknown and slot == search.label)]
        wishes = [wish for slot in slots for wish in state.wishes.get(slot, ())]
        self.said += [agent.Check(name, wish) for wish in wishes if wish.confidence < DOUBTFUL]
        self.answered = len(self.said) > before or not self.may_book

    def changes_booking(self) -> bool:
        moves = self.kinds.keys() & {user.Decline, user.Adjust, user.Book}
        return bool(moves or self.search.moved or self.drafting.given or self.drafting.unsettled)

    def stands(self) -> bool:
        """Whether a booking stands for the row in focus."""
        focus, standing = self.state.focus, self.ledger.standing(self.domain.name)
        return focus is not None and any(booking.row_key == focus.key for booking in standing)

    def _names_several(self) -> bool:
        wishes = self.state.wishes.get(self.search.label, ())
        return self.search.label in self.search.informed and any(wish.operator == "any of" for wish in wishes)

    def _as_meant(self, acts: Sequence[UserAct]) -> Sequence[UserAct]:
        """With no entity in view, "is there parking?" is a wish. Beside a booking, a name is not."""
        state, kinds = self.state, {type(act) for act in acts}
        if kinds.isdisjoint(QUESTIONS):
            return acts
        in_play = state.named if state.draft else self.ledger.standing(self.domain.name)
        if in_play and kinds.isdisjoint(_BOOKING_MOVES):
            return with_names_as_subjects(acts, self.search.label)
        names_one = any(isinstance(act, user.Inform) and act.slot == self.search.label for act in acts)
        if self.known_row or state.listed or names_one:
            return acts
        return [
            user.Inform(act.domain, act.slot, act.values, act.operator)
            if isinstance(act, user.Verify) and not (act.of or self.domain.fields[act.slot].detail)
            else act
            for act in acts
        ]

    def _each(self, kinds: tuple[type, ...], step: Callable[[Any], None]) -> None:
        """A value that cannot be taken costs its own act and no other."""
        for act in () if self.kinds.keys().isdisjoint(kinds) else self.acts:
            try:
                if isinstance(act, kinds):
                    step(act)
            except InvalidValueError as error:
                slot, text = getattr(act, "slot", ""), ", ".join(getattr(act, "values", ()))
                self.said.append(agent.Invalid(self.domain.name, slot, text, str(error)))
                if self.domain.fields[slot].detail:
                    self.drafting.unsettled.append(slot)
                else:
                    self.may_book = False

    def _hear(
        self, act: user.Inform | user.DontCare | user.Unmatched, near: Callable[[], int | None]
    ) -> None:
        if isinstance(act, user.Unmatched):
            self.said.append(agent.CannotTell(self.domain.name, act.words, act.question))
            return
        each, search = self.domain.fields[act.slot], self.search
        if isinstance(act, user.DontCare):
            if each.detail:
                self.drafting.given[each.slot] = ""
            else:
                search.wish(each, None)
            return
        if each.kind == "time" and not self.ledger.state.reads_back:
            # With no read-back to correct a guess, 9:00 is in the morning, as in the corpora.
            act = replace(
                act, values=tuple(text.zfill(5) if text[1:2] == ":" else text for text in act.values)
            )
        if each.detail:
            is_open = each.kind == "time" and not all(text[2:3] == ":" for text in act.values)
            self.drafting.hear(each, act, near() if is_open else None)
        elif self.domain.has_table:
            search.wish(each, read_wish(each, act, search.source, self.now))

    def _move(self, act: UserAct) -> None:
        search, state = self.search, self.state
        orders = user.Sort in self.kinds or user.Step in self.kinds
        match act:
            case user.Options():
                search.show_values(self.domain.fields[act.slot])
            case user.Select() if self.domain.has_table:
                self.may_book &= search.select(act.place)
            case _ if not (self.domain.has_table and state.count):
                return
            case user.Sort() | user.Step() if user.Show in self.kinds:
                search.set_order(self.domain.fields[act.slot], act.descending)
                search.show()
            case user.Sort():
                search.sort(self.domain.fields[act.slot], act.descending)
            case user.Step():
                search.step(self.domain.fields[act.slot], act.descending)
            case user.Show() | user.Nearest() if not orders:
                search.show(more=isinstance(act, user.Show) and act.more)
            case user.Another() if not orders and (state.named or not search.moved):
                search.another()

    def _answer(self, act: user.Request | user.Verify | user.Compare | user.Total) -> None:
        if act.slot == REFERENCE:
            return
        reads_back, state, each = self.ledger.state.reads_back, self.state, self.domain.fields[act.slot]
        in_general = reads_back and not (act.of or state.wishes or state.named or state.listed)
        if isinstance(act, user.Total) and act.quantity == 1:
            numbers = [int(text) for text in self.drafting.given.values() if text.isdigit()]
            act = replace(act, quantity=numbers[0]) if len(numbers) == 1 else act
        if each.detail or (reads_back and not self.domain.has_table):
            self.drafting.tell(act.slot)
        elif (
            in_general
            and isinstance(act, user.Request)
            and each.searched
            and each.kind in ("text", "list")
            and state.count > 1
        ):
            self.search.show_values(each)
        elif isinstance(act, user.Request) and not (act.of or (reads_back and (state.named or state.listed))):
            self.requests.append(act.slot)
        else:
            # By the corpus's convention, a move of the focus would move the booking.
            follows = not state.draft and (reads_back or not self.ledger.standing(self.domain.name))
            answer(self.search, act, follows, self.now)

    def _take_details(self) -> None:
        state, drafting, kinds, name = self.state, self.drafting, self.kinds, self.domain.name
        asks_room, reads_back = user.Availability in kinds, self.ledger.state.reads_back
        if not self.domain.details:
            if asks_room or user.Book in kinds or user.Amend in kinds:
                self.said.append(agent.Remark(name, "cannot_book"))
            return
        inquires = self._inquires()
        if state.draft or asks_room or not (inquires and self.ledger.standing(name)):
            drafting.keep_given(only_gaps=inquires and state.draft is not None)
        if asks_room:
            drafting.tell_whether_free()
        changes = bool(drafting.given or drafting.unsettled or user.Adjust in kinds) and not inquires
        asks_reference = any(isinstance(act, user.Request) and act.slot == REFERENCE for act in self.acts)
        if user.Decline in kinds:
            state.declined = True
            if state.draft or reads_back:
                drafting.drop()
            return
        state.declined &= not (reads_back and self.search.moved)
        if not reads_back:
            self._want_by_convention(user.Book in kinds or asks_reference, changes, inquires)
        elif not asks_room:
            self._open_draft(changes, asks_reference)
        self._each((user.Adjust,), lambda act: drafting.adjust(self.domain.fields[act.slot], act.by))

    def _inquires(self) -> bool:
        """Whether the turn's details are part of a question."""
        kinds = self.kinds
        asks = (
            user.Total in kinds
            or user.Verify in kinds
            or getattr(kinds.get(user.Unmatched), "question", False)
        )
        return user.Availability in kinds or (asks and _BOOKING_MOVES.isdisjoint(kinds))

    def _open_draft(self, changes: bool, asks_reference: bool) -> None:
        book, amend = self.kinds.get(user.Book), self.kinds.get(user.Amend)
        state, standing, moved = self.state, self.ledger.standing(self.domain.name), self.search.moved
        if asks_reference and standing and not (book or changes or state.draft or moved):
            self.said.append(agent.Standing(self.domain.name, tuple(standing)))
        elif book or amend or changes or asks_reference or (state.draft and moved):
            self.drafting.open(book or (user.Book() if asks_reference else None), amend)
        elif not (self.domain.has_table or standing or state.draft):
            self.drafting.open(None, None)  # there is nothing else to do in such a domain

    def _want_by_convention(self, asked: bool, changes: bool, inquires: bool) -> None:
        """The policy books. Only details that are all left to the agent are read back."""
        state, book, drafting = self.state, self.kinds.get(user.Book), self.drafting
        state.declined = (state.declined and not (asked or changes)) or (inquires and bool(drafting.given))
        self.wants_booking = asked
        if book and (book.additional or book.back):
            state.draft = Draft(asked=True)
        self.said += [agent.Ask(self.domain.name, slot) for slot in drafting.unsettled]
        minds_none = not (any(state.details.values()) or missing_details(self.domain, state.details))
        if changes and minds_none and self.domain.has_table and state.focus:
            state.draft = Draft()
            if booking := drafting.booking(state.focus):
                drafting.read_back(booking, is_new=True)
