"""Tool calls as turns of typed acts. The agent's own handlers, ledger and gate do all the work."""

import logging
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from rejoinder.agent import replies as said
from rejoinder.agent.booking import Booking
from rejoinder.agent.conversation import Conversation
from rejoinder.agent.flows.form import missing_slots
from rejoinder.agent.replies import SystemAct
from rejoinder.agent.sources.base import Row
from rejoinder.dialogue import acts as user
from rejoinder.dialogue.acts import Statistic, UserAct
from rejoinder.english.grammar import joined, listed
from rejoinder.errors import unknown
from rejoinder.talk.phrasing.phraser import Phraser
from rejoinder.talk.tools.definitions import Tool, ToolError, contact_fields
from rejoinder.tasks.constraints import Operator
from rejoinder.tasks.task import Domain

Result = dict[str, Any]
Values = Mapping[str, str]
_NONE: Values = {}
_UNSURE = 0.0
"""No act of a tool's is sure enough to pass the gate."""
_SIGNS: dict[str, Operator] = {
    "!=": "is not", "<=": "at most", ">=": "at least", "<": "below", ">": "above", "~": "contains", "=": "is",
}  # fmt: skip
_SIGN = re.compile("|".join(_SIGNS))
_CHATTER = (said.Offer, said.Tell, said.Noted, said.OfferBooking, said.Ask, said.Check, said.AskToRelax)
"""What leads a conversation on. A model does its own leading."""
_log = logging.getLogger("rejoinder")


class Proposal(NamedTuple):
    """A write that awaits the customer's answer."""

    question: str
    """The chat's own read-back."""
    said: tuple[SystemAct, ...]
    asked_by: list[UserAct]
    turn: int


class Toolbox:
    """One customer's tools. Calls share that customer's bookings, and nothing else."""

    def __init__(self, tools: Mapping[str, Tool], phraser: Phraser, conversation: Conversation) -> None:
        self.tools, self._phraser, self.conversation = tools, phraser, conversation

    def call(self, name: str, arguments: Mapping[str, Any]) -> Result | Proposal:
        """This never writes. A `Proposal` takes effect only through `confirm`."""
        if not (tool := self.tools.get(name)):
            raise ToolError(unknown("tool", name, self.tools))
        given = tool.checked(arguments) | ({"domain": tool.domain} if tool.domain else {})
        return getattr(self, f"_{tool.kind}")(**given)

    def confirm(self, proposal: Proposal) -> Result:
        """Pass on the customer's own yes. It counts only for just what they were shown."""
        if (
            self.conversation.turns != proposal.turn
            and self._propose(proposal.asked_by).said != proposal.said
        ):
            raise ToolError(
                "Something changed while the customer was asked, so nothing was done. Propose it again."
            )
        try:
            acts = self.conversation.respond([user.Affirm()], read_back=True).acts
        except Exception:
            _log.exception("A booking or a cancellation failed.")
            raise ToolError(
                "The desk failed, so it is not known whether this was done. Do not propose it again: "
                "tell the customer to check with the business."
            ) from None
        for act in acts:
            if isinstance(act, said.Booked | said.Cancelled):
                status = "booked" if isinstance(act, said.Booked) else "cancelled"
                return {"status": status, "booking": self._summary(act.booking)}
        reason = self._words(acts) or "Something changed while the customer was asked."
        raise ToolError(f"Nothing was done. {reason}")

    # One method for each kind of tool

    def _search(
        self,
        domain: Domain,
        where: Values = _NONE,
        sort_by: str = "",
        descending: bool = False,
        limit: int = 5,
    ) -> Result:
        order = [user.Sort(domain.name, sort_by, descending)] if sort_by else []
        shown = {*domain.schema.search, *where, sort_by, domain.schema.label_slot}
        slots = [slot for slot in domain.fields if slot in shown]
        return self._find(domain, [*_conditions(domain, where), *order], limit, slots)

    def _describe(self, domain: Domain, name: str = "", where: Values = _NONE) -> Result:
        return self._find(domain, _naming(domain, name, where), 5, domain.schema.columns)

    def _aggregate(
        self, domain: Domain, statistic: Statistic, column: str = "", where: Values = _NONE
    ) -> Result:
        if statistic != "count" and not column:
            raise ToolError(f"The {statistic} needs a column.")
        question = user.Aggregate(domain.name, "" if statistic == "count" else column, statistic)
        acts = self._turn([*_conditions(domain, where), question])
        figures = [act for act in acts if isinstance(act, said.Figure | said.Count | said.NoMatch)]
        return {"count": self._count(domain), "text": self._words(figures)}

    def _free_times(self, domain: Domain, where: Values = _NONE, details: Values = _NONE) -> Result:
        acts = self._turn([*_conditions(domain, {**where, **details}), user.Availability(domain.name)])
        return {"text": self._words(acts)}

    def _book(self, domain: Domain, details: Values, name: str = "", where: Values = _NONE) -> Proposal:
        if missing := missing_slots(domain, details):
            raise ToolError(f"details: give {listed(missing)} too.")
        order = user.Book(domain.name, additional=True, confidence=_UNSURE)
        return self._propose([order, *_naming(domain, name, where), *_details(domain, details)])

    def _amend(
        self,
        domain: Domain,
        reference: str,
        contact: str = "",
        details: Values = _NONE,
        name: str = "",
        where: Values = _NONE,
    ) -> Proposal:
        if not (changes := [*_naming(domain, name, where), *_details(domain, details)]):
            raise ToolError("Give the details that change.")
        if (booking := self._standing(reference, contact)).domain != domain.name:
            raise ToolError(f"That is a {booking.domain} booking, which has a tool of its own.")
        return self._propose([user.Amend(domain.name, booking.key), *changes])

    def _cancel(self, reference: str, contact: str = "") -> Proposal:
        booking = self._standing(reference, contact)
        return self._propose([user.Cancel(booking.domain, booking.key, confidence=_UNSURE)])

    def _list(self, reference: str = "", contact: str = "") -> Result:
        bookings = [self._standing(reference, contact)] if reference else self._recall([user.Recall()])
        return {"bookings": list(map(self._summary, bookings))}

    # Turns

    def _turn(self, acts: Sequence[UserAct]) -> tuple[SystemAct, ...]:
        reply = self.conversation.respond_afresh(acts).acts
        if fault := next(filter(_is_fault, reply), None):
            wording = self._phraser.word([fault])
            place = f"{fault.slot}: " if isinstance(fault, said.Invalid) else ""
            asks = isinstance(fault, said.UnknownReference) and fault.asks
            raise ToolError(place + (wording.text if asks else joined(wording.statements)))
        return reply

    def _find(self, domain: Domain, acts: Sequence[UserAct], limit: int, slots: Sequence[str]) -> Result:
        reply = self._turn([*acts, user.Show(domain.name, count=limit)])
        count, rows = self._count(domain), self.conversation.listed(domain)
        if count:
            rows = rows or list(filter(None, [self.conversation.focus(domain)]))
            return {"count": count, "rows": _cells(rows, slots)}
        why = self._words([act for act in reply if not isinstance(act, said.Listing)])
        return {"count": 0, "text": why, "nearest": _cells(rows, slots)}

    def _propose(self, acts: list[UserAct]) -> Proposal:
        reply = self._turn(acts)
        if not any(isinstance(act, said.WRITES) for act in reply):
            missing = [f"Give {act.slot}." for act in reply if isinstance(act, said.Ask)]
            raise ToolError(joined(["Nothing was proposed.", self._words(reply), *missing]))
        shown = _without_chatter(reply)
        return Proposal(self._phraser.word(shown).text, shown, acts, self.conversation.turns)

    def _standing(self, reference: str, contact: str) -> Booking:
        proofs = [
            user.Identify(domain.name, each.slot, contact)
            for domain in self.conversation.task.domains
            for each in contact_fields(domain)
            if contact and (each.kind == "email") == ("@" in contact)
        ]
        if not (found := self._recall([user.Recall(reference=reference), *proofs[:1]])):
            raise ToolError("No booking has that reference.")
        return found[-1]

    def _recall(self, acts: Sequence[UserAct]) -> list[Booking]:
        return [each for act in self._turn(acts) if isinstance(act, said.Standing) for each in act.bookings]

    def _count(self, domain: Domain) -> int:
        return self.conversation.state.domains[domain.name].count

    def _words(self, acts: Sequence[SystemAct]) -> str:
        return joined(self._phraser.word(_without_chatter(acts)).statements)

    def _summary(self, booking: Booking) -> Result:
        """Without its key and the caller's data, which are the owner's."""
        domain = self.conversation.task.require(booking.domain, "booking")
        summary: Result = {"reference": booking.reference, "domain": domain.name, "details": booking.details}
        if domain.has_table:
            summary["name"] = booking.name
        else:
            summary["answers"] = booking.entity
        return summary | ({"simulated": True} if booking.simulated else {})


def _conditions(domain: Domain, where: Values) -> list[UserAct]:
    return [user.Inform(domain.name, slot, *_condition(text.strip())) for slot, text in where.items()]


def _condition(text: str) -> tuple[tuple[str, ...], Operator | None]:
    """What follows a sign other than != is one value, whatever it holds."""
    if not (sign := _SIGN.match(text)):
        return _bare_condition(text)
    rest = text[sign.end() :].strip()
    return _alternatives(rest) if sign[0] == "!=" else (rest,), _SIGNS[sign[0]]


def _bare_condition(text: str) -> tuple[tuple[str, ...], Operator | None]:
    if len(ends := text.split("..")) == 2 and all(ends):
        return (ends[0].strip(), ends[1].strip()), "between"
    values = _alternatives(text)
    return values, "any of" if len(values) > 1 else None


def _alternatives(text: str) -> tuple[str, ...]:
    return tuple(value.strip() for value in text.split("|"))


def _naming(domain: Domain, name: str, where: Values) -> list[UserAct]:
    named = [user.Inform(domain.name, domain.label.slot, (name,), "is")] if name and domain.label else []
    return [*named, *_conditions(domain, where)]


def _details(domain: Domain, details: Values) -> list[UserAct]:
    return [user.Inform(domain.name, slot, (text,)) for slot, text in details.items()]


def _cells(rows: Sequence[Row], slots: Sequence[str]) -> list[dict[str, str]]:
    return [{slot: row.cells[slot] for slot in slots} for row in rows]


def _without_chatter(acts: Sequence[SystemAct]) -> tuple[SystemAct, ...]:
    return tuple(act for act in acts if not isinstance(act, (*_CHATTER, said.Remark)))


def _is_fault(act: SystemAct) -> bool:
    match act:
        case said.Remark(kind=kind):
            return kind in ("sign_in", "too_many_guesses")
        case said.UnknownReference(reference=reference):
            return bool(reference)
    return isinstance(act, said.Invalid | said.CannotTell | said.SourceDown)
