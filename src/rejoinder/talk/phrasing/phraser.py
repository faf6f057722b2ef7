"""From the agent's acts to sentences. Every value is copied from an act or a row. See docs/talking.md."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from rejoinder.agent import replies as said
from rejoinder.agent.conversation import Conversation
from rejoinder.agent.replies import SystemAct
from rejoinder.dialogue.acts import Help, Step
from rejoinder.english.grammar import apologising_once, capitalised, joined, listed, numbered, run_together
from rejoinder.english.hours import hours_in_words
from rejoinder.english.slots import is_a_measure, is_nightly, is_of_people
from rejoinder.talk.choices import sample_answers
from rejoinder.talk.phrasing import calendar
from rejoinder.talk.phrasing.figures import figure_sentences
from rejoinder.talk.phrasing.values import ValueWords, chosen_by, identifying, times_of_an_id
from rejoinder.tasks.constraints import Constraint, Order
from rejoinder.tasks.task import Domain, Field, Task

_CONSENTS = said.ReadBack, said.ReadBackCancel, said.DeskFailed
"""Acts to which a yes books or cancels."""
_ASKING_REMARKS = "ask_change", "ask_which", "ask_domain"
_CLOSING_REMARKS = "welcome", "bye"
_DIRECTIONS = {
    "amount": (("highest", "lowest"), ("a higher", "a lower")),
    "measure": (("greatest", "smallest"), ("a greater", "a smaller")),
    "moment": (("latest", "earliest"), ("a later", "an earlier")),
}


class Wording(NamedTuple):
    """The parts of a reply, in their order."""

    statements: list[str]
    notices: list[str]
    """That a booking is simulated."""
    read_backs: list[str]
    """What a yes would book or cancel."""
    question: str
    """Or else the next step."""

    @property
    def text(self) -> str:
        return joined(
            [
                *apologising_once(dict.fromkeys(self.statements)),
                *self.notices,
                *self.read_backs,
                self.question,
            ]
        )


class Phraser:
    """The default phrasing."""

    def __init__(self, task: Task) -> None:
        self.task, self.words = task, ValueWords(task)
        self.fill = self.words.fill

    def word(self, acts: Sequence[SystemAct], conversation: Conversation | None = None) -> Wording:
        return _Reply(self, acts, conversation).wording()

    def abilities(self, domain: Domain | None, brief: bool = False) -> str:
        """What the agent can do: in all, or in one domain."""
        if len(self.task.domains) == 1:
            domain = self.task.domains[0]
        others = [self.words.filled("{domains}", other) for other in self.task.domains if other is not domain]
        others = list(dict.fromkeys(others))
        if not domain:
            return self._all_abilities()
        told = [f for f in domain.fields.values() if not (f.searched or f.detail or f is domain.label)]
        told = [] if domain.schema.is_form else told
        sentences = [
            domain.searched
            and self.fill("abilities_in", domain, searched=self._names(domain.searched, "or")),
            domain.details and self.fill("can_book", domain, details=self._names(domain.details)),
            told and self.fill("can_tell", domain, requested=self._names(told)),
            others and self.fill("abilities_too", domains=listed(others)),
        ]
        return joined([sentence for sentence in sentences if sentence][: 1 if brief else None])

    def _all_abilities(self) -> str:
        filled, domains = self.words.filled, self.task.domains
        sought = list(dict.fromkeys(filled("{domains}", each) for each in domains if not each.schema.is_form))
        forms = [filled("{a_domain}", each) for each in domains if each.schema.is_form]
        finding = self.fill("abilities", domains=listed(sought)) if sought else ""
        return joined([finding, self.fill("abilities_forms", forms=listed(forms, "or")) if forms else ""])

    def _names(self, fields: Sequence[Field], joint: str = "and") -> str:
        return listed([self.words.searched_as(each) for each in fields], joint)


class _Reply:
    """Each method that is named after an act yields its statements."""

    def __init__(
        self, phraser: Phraser, acts: Sequence[SystemAct], conversation: Conversation | None
    ) -> None:
        self.phraser, self.words, self.fill = phraser, phraser.words, phraser.fill
        self.acts, self.conversation, self.topic = (
            acts,
            conversation,
            conversation.topic if conversation else None,
        )
        self.remarks = {act.kind for act in acts if isinstance(act, said.Remark)}
        self.subject = ""
        """The entity that "it" would mean."""
        self.stated = set(self._implied())
        """The domain, slot and values of all that this reply has said, or will say anyway."""

    def wording(self) -> Wording:
        statements: list[str] = []
        acts = [act for act in self.acts if not isinstance(act, _CONSENTS)]
        for (name, entity), group in groupby(acts, lambda act: (act.domain, _entity_told_of(act))):
            domain = self.phraser.task.find(name)
            if domain and entity is not None:
                statements += () if domain.schema.is_form else self.facts(domain, entity, list(group))
            else:
                for act in group:
                    statements += getattr(self, type(act).__name__.lower(), lambda *_: ())(domain, act)
        consents = [act for act in self.acts if isinstance(act, _CONSENTS)]
        simulated = [booking.domain for booking in said.bookings_made(self.acts) if booking.simulated]
        notices = [self.fill("simulated", self.phraser.task.find(name)) for name in simulated]
        question = self._consent(consents) if consents else self._question() or self._next_step(statements)
        read_backs = [sentence for act in consents for sentence in self._read_back(act)]
        if resumed := self._resumption():
            return Wording(statements, notices, [resumed, *read_backs], question)
        return Wording(statements, notices, read_backs, question)

    def facts(self, domain: Domain, entity: str, acts: list[Any]) -> Iterator[str]:
        """An entity's name, if it is offered, and what is told of it."""
        name, tells = self.words.entity(domain, entity), [act for act in acts if isinstance(act, said.Tell)]
        offers = [act for act in acts if isinstance(act, said.Offer)]
        cells = self._with_an_offer(domain, offers[-1]) if offers else {}
        cells |= {act.slot: act.value for act in tells}
        asked = {act.slot for act in tells if act.asked}
        label = cells.pop(domain.label.slot, "") if domain.label else ""
        cells = self._untold(domain, entity, cells, asked)
        if any(offer.suggested for offer in offers) and said.Booked not in map(type, self.acts):
            self.subject = name
            yield from self._order(domain)
            yield self.fill("recommend", domain, name=name)
        elif not cells and (label or not self._is_named_anyway(entity)):
            self.subject = name
            yield self.fill("name" if label else "chosen", domain, name=name)
        yield from self._tell(domain, name if entity else "", cells)

    def _untold(self, domain: Domain, entity: str, cells: dict[str, str], asked: set[str]) -> dict[str, str]:
        """Without what a verdict gives, and what has been stated and was not asked."""
        verified = [act.slot for act in self.acts if isinstance(act, said.Verdict) and act.entity == entity]
        cells = {s: v for s, v in cells.items() if s in asked or not self._is_stated(domain, s, v)}
        return {slot: value for slot, value in cells.items() if slot not in verified}

    def _is_named_anyway(self, entity: str) -> bool:
        bookings = filter(None, (getattr(act, "booking", None) for act in self.acts))
        return any(booking.name == entity for booking in bookings) or any(map(_names_an_entity, self.acts))

    def noted(self, domain: Domain, act: said.Noted) -> Iterator[str]:
        if not act.wishes:
            yield self.fill("everything", domain)
        new = [wish for wish in act.wishes if _as_stated(domain.name, wish) not in self.stated]
        self.stated.update(_as_stated(domain.name, wish) for wish in new)
        for kind, is_detail in (("noted", False), ("details", True)):
            if wishes := [wish for wish in new if domain.fields[wish.slot].detail == is_detail]:
                yield self._with_wishes(kind, domain, wishes)

    def withdrawn(self, domain: Domain, act: said.Withdrawn) -> Iterator[str]:
        yield self._with_wishes("withdrawn", domain, act.wishes)

    def count(self, domain: Domain, act: said.Count) -> Iterator[str]:
        wishes = self.words.wishes(domain, act.wishes) or self.fill("in_all", domain)
        yield self.fill("count", domain, act.count, wishes=wishes, count=f"{act.count:,}")

    def listing(self, domain: Domain, act: said.Listing) -> Iterator[str]:
        shown, kind = len(act.rows), _kind_of_list(act)
        # What all the rows miss has just been said.
        tells_misses = len({row.misses for row in act.rows}) > 1 or said.NoMatch not in map(type, self.acts)
        if kind != "nearest":
            yield from self._order(domain)
        yield self.fill(kind, domain, shown, shown=str(shown), count=f"{act.count:,}")
        yield numbered([self._line(domain, row, tells_misses) for row in act.rows], act.first)

    def verdict(self, domain: Domain, act: said.Verdict) -> Iterator[str]:
        """Of several answers, a bare yes or no would seem to be the answer to all."""
        verdicts = [each for each in self.acts if isinstance(each, said.Verdict)]
        name, kind = self.words.entity(domain, act.entity), "yes" if act.holds else "no"
        if len({each.holds for each in verdicts}) == 1:
            answer = self.fill(kind, domain) if act.value else ""
        else:
            is_of_several = len({each.entity for each in verdicts}) > 1
            answer = self.fill(f"{kind}_for", domain, name=name) if is_of_several else ""
            self.subject = name if answer else self.subject
        fact = self._tell(domain, name, {act.slot: act.value})
        yield joined([answer, *fact])

    def comparison(self, domain: Domain, act: said.Comparison) -> Iterator[str]:
        each, words = domain.fields[act.slot], self.words
        if winners := [words.entity(domain, entity) for entity in act.winners]:
            extreme = _directions(each)[0][not act.descending]
            yield capitalised(self.fill("winner", each, len(winners), names=listed(winners), extreme=extreme))
        cells = [words.shown(each, row.cells.get(act.slot) or "unknown") for row in act.rows]
        names = [words.entity(domain, row.entity) for row in act.rows]
        values = [f"{cell} for {name}" for cell, name in zip(cells, names, strict=True)]
        yield self.fill("compared", each, values=listed(values))

    def sum(self, domain: Domain, act: said.Sum) -> Iterator[str]:
        yield from self._tell(domain, self.words.entity(domain, act.entity), {act.slot: act.value})
        if act.quantity != 1:
            yield self._total(domain, act)

    def values(self, domain: Domain, act: said.Values) -> Iterator[str]:
        each = domain.fields[act.slot]
        if shown := [self.words.shown(each, value) for value in act.values]:
            values, slot = listed([*shown, "more"] if act.more else shown), self.words.name_of(each)
            if act.wishes:
                yield self._with_wishes("choices_among", domain, act.wishes, slot=slot, values=values)
            else:
                yield self.fill("choices", each, values=values)

    def figure(self, domain: Domain, act: said.Figure) -> Iterator[str]:
        return figure_sentences(self.words, domain, act)

    def nomatch(self, domain: Domain, act: said.NoMatch) -> Iterator[str]:
        yield self._with_wishes("no_offer", domain, act.wishes)

    def nomore(self, domain: Domain, act: said.NoMore) -> Iterator[str]:
        if each := domain.fields.get(act.slot):
            yield self.fill("no_further", each, a_beyond=_directions(each)[1][act.descending])
        else:
            yield self.fill("no_other", domain)

    def unknownname(self, domain: Domain, act: said.UnknownName) -> Iterator[str]:
        yield self.fill("gone" if act.gone else "unknown_name", domain, name=act.name)
        if act.similar and said.Check not in map(type, self.acts):
            yield self.fill("similar", domain, len(act.similar), names=listed(act.similar))

    def cannottell(self, domain: Domain | None, act: said.CannotTell) -> Iterator[str]:
        alike = [a for a in self.acts if isinstance(a, said.CannotTell) and a.question == act.question]
        words = "”, “".join(dict.fromkeys(each.words or "that" for each in alike))
        yield self.fill("cannot_tell" if act.question else "unused", domain, words=words)

    def invalid(self, domain: Domain, act: said.Invalid) -> Iterator[str]:
        yield act.reason

    def sourcedown(self, domain: Domain, act: said.SourceDown) -> Iterator[str]:
        yield self.fill("source_down", domain)

    def booked(self, domain: Domain, act: said.Booked) -> Iterator[str]:
        booking, self.subject = act.booking, self.words.entity(domain, act.booking.name)
        yield self.fill("book", domain, name=self.subject, wishes=self.words.particulars(booking))
        yield self.fill("gave_up", domain, booking=self.words.referenced(act.gave_up)) if act.gave_up else ""
        yield self.fill("reference", domain, reference=booking.reference)

    def cancelled(self, domain: Domain, act: said.Cancelled) -> Iterator[str]:
        yield self.fill("cancelled", domain, booking=self.words.referenced(act.booking))

    def notcancelled(self, domain: Domain, act: said.NotCancelled) -> Iterator[str]:
        yield self.fill("cannot_cancel", domain, reference=act.booking.reference)

    def indoubt(self, domain: Domain, act: said.InDoubt) -> Iterator[str]:
        kind = "in_doubt_cancel" if act.cancelling else "in_doubt"
        yield self.fill(kind, domain, booking=self.words.booking(act.booking))

    def dependent(self, domain: Domain, act: said.Dependent) -> Iterator[str]:
        yield self.fill("dependent", domain, booking=self.words.referenced(act.booking))

    def unknownreference(self, domain: Domain | None, act: said.UnknownReference) -> Iterator[str]:
        yield self.fill("unknown_reference", domain, reference=act.reference) if act.reference else ""

    def freetimes(self, domain: Domain, act: said.FreeTimes) -> Iterator[str]:
        yield from calendar.free_times(self.words, domain, act)

    def unavailable(self, domain: Domain, act: said.Unavailable) -> Iterator[str]:
        yield calendar.unavailable(self.words, domain, act)

    def hours(self, domain: Domain, act: said.Hours) -> Iterator[str]:
        of_name = act.entity and f"of {self.words.entity(domain, act.entity)}"
        yield self.fill("hours", domain, of_name=of_name, hours=hours_in_words(act.hours))

    def clash(self, domain: Domain, act: said.Clash) -> Iterator[str]:
        yield self.fill("clash", domain, booking=self.words.referenced(act.booking))

    def caution(self, domain: Domain, act: said.Caution) -> Iterator[str]:
        words, each = self.words, domain.fields[act.slot]
        name, value = words.entity(domain, act.entity), words.shown(each, act.value)
        if not act.wanted:
            yield self.fill("none_left", domain, name=name)
        elif each.kind == "number":
            yield self.fill("too_few", domain, name=name, value=value, quantity=act.wanted)
        else:
            day = words.shown(domain.fields[act.detail], act.wanted)
            yield self.fill(
                "other_day", domain, slot=words.name_of(each), of_name=f"of {name}", value=value, day=day
            )

    def lapsed(self, domain: Domain, act: said.Lapsed) -> Iterator[str]:
        yield capitalised(self.fill("lapsed", domain, booking=self.words.referenced(act.booking)))

    def standing(self, domain: Domain | None, act: said.Standing) -> Iterator[str]:
        if len(names := {booking.domain for booking in act.bookings}) == 1:
            domain = self.phraser.task.find(names.pop())
        lines = [self.words.referenced(booking) for booking in act.bookings]
        bookings = numbered(lines) if len(lines) > 1 else "".join(lines)
        none = "none_in_sight" if said.UnknownReference in map(type, self.acts) else "no_bookings"
        yield self.fill("standing" if lines else none, domain, len(lines), bookings=bookings)

    def free(self, domain: Domain, act: said.Free) -> Iterator[str]:
        kind = {True: "free", False: "not_free", None: "maybe_free"}[act.free]
        name, wishes = self.words.entity(domain, act.entity), self.words.cells(domain, act.details)
        yield self.fill(kind, domain, name=name, wishes=wishes)

    def refused(self, domain: Domain, act: said.Refused) -> Iterator[str]:
        yield self.fill("no_booking", domain, wishes=self.words.cells(domain, act.booking.details))
        yield capitalised(act.reason) + "." * act.reason[-1:].isalnum()
        if act.alternatives:
            yield self.fill("alternatives", domain, len(act.alternatives))
            yield numbered(self.words.cells(domain, details, exact=True) for details in act.alternatives)

    def remark(self, domain: Domain | None, act: said.Remark) -> Iterator[str]:
        if act.kind == "help":
            asked = self.conversation is None or Help in map(type, self.conversation.heard)
            yield self.phraser.abilities(domain, brief=not asked)
        elif act.kind == "not_booked" and domain and not domain.details:
            yield self.fill("left_there", domain)
        elif act.kind == "waiting" and self.remarks.intersection(said.ENDINGS):
            return
        elif act.kind not in ("reqmore", "stuck", *_ASKING_REMARKS):
            yield self.fill(act.kind, domain or self.topic)

    def _tell(self, domain: Domain, name: str, cells: Mapping[str, str]) -> Iterator[str]:
        """As one statement, so that a fact which two entities share is said of each."""
        yield " ".join(run_together(list(self._sentences(domain, name, cells))))

    def _sentences(self, domain: Domain, name: str, cells: Mapping[str, str]) -> Iterator[str]:
        """A template that begins in lower case follows the subject. The others are sentences."""
        tell, fields = self.words.tell, domain.fields
        texts = {slot: tell(fields[slot], value) for slot, value in cells.items()}
        predicates = [text for text in texts.values() if text[:1].islower() and text[-1] not in ".!?"]
        if predicates:
            subject, self.subject = self._pronoun(domain, name), name
            yield f"{capitalised(subject)} {listed(predicates)}."
        is_named_here = bool(predicates) or self._goes_without_saying(name)
        for slot in (slot for slot, text in texts.items() if text not in predicates):
            text = tell(fields[slot], cells[slot], "" if is_named_here else name)
            if name not in ("", self.subject) and text == texts[slot]:
                yield self.fill("name", domain, name=name)
            self.subject, is_named_here = name, True
            yield text

    def _order(self, domain: Domain) -> Iterator[str]:
        """An order is shown as a constraint is, since it too may have been misread."""
        order = self.conversation.order(domain) if self.conversation else None
        if not (self.conversation and order) or self._has_stepped(self.conversation, domain):
            return
        ends = [(domain.fields[part.slot], part.descending) for part in order.parts]
        if orders := [f"the {_directions(f)[0][not high]} {self.words.name_of(f)}" for f, high in ends]:
            yield self.fill("ordered", domain, orders=listed(orders))

    def _is_stated(self, domain: Domain, slot: str, cell: str) -> bool:
        return any((domain.name, slot, (value,)) in self.stated for value in (cell, cell.lower()))

    def _has_stepped(self, conversation: Conversation, domain: Domain) -> bool:
        """A step goes by its own column, which the offer shows."""
        order = conversation.order(domain)
        steps = [act for act in conversation.heard if isinstance(act, Step)]
        return any(order != Order(step.slot, not step.descending) for step in steps)

    def _line(self, domain: Domain, row: said.Shown, tells_misses: bool) -> str:
        cells = (self.words.in_a_list(domain, slot, cell) for slot, cell in row.cells.items())
        about = ", ".join(filter(None, [self.words.entity(domain, row.entity), *cells]))
        misses = self._with_wishes("misses", domain, row.misses) if row.misses and tells_misses else ""
        return f"{about} {misses}".strip()

    def _with_an_offer(self, domain: Domain, offer: said.Offer) -> dict[str, str]:
        """A suggestion is told with the cells that it was chosen by, and an id with its times."""
        row = self.conversation.focus(domain) if self.conversation else None
        if not (self.conversation and row and domain.label and row.cells[domain.label.slot] == offer.entity):
            return {}
        if offer.suggested:
            slots = chosen_by(domain, self.conversation.wishes(domain), self.conversation.order(domain))
        else:
            slots = times_of_an_id(domain)
        return {slot: row.cells[slot] for slot in slots if row.cells[slot]}

    def _pronoun(self, domain: Domain, name: str) -> str:
        is_known = not name or (self._goes_without_saying(name) and not is_of_people(domain))
        return self.fill("it", domain) if is_known else name

    def _goes_without_saying(self, name: str) -> bool:
        """Among several entities each fact names its own, or a fact that they share would be said once."""
        told_of = {act.entity for act in self.acts if isinstance(act, said.Tell)}
        return name == self.subject and len(told_of) < 2

    def _with_wishes(
        self, kind: str, domain: Domain, wishes: Sequence[Constraint], amount: object = "", **holes: str
    ) -> str:
        return self.fill(kind, domain, amount, wishes=self.words.wishes(domain, wishes), **holes)

    def _implied(self) -> Iterator[tuple[str, str, tuple[str, ...]]]:
        for act in self.acts:
            if isinstance(act, said.Count | said.NoMatch):
                yield from (_as_stated(act.domain, wish) for wish in act.wishes)
            elif isinstance(act, said.Verdict | said.Sum):
                yield act.domain, act.slot, (act.value,)
            elif isinstance(act, said.Check):
                yield _as_stated(act.domain, act.wish)
            elif isinstance(act, said.Free):
                yield from ((act.domain, slot, (value,)) for slot, value in act.details.items())
            elif isinstance(act, said.FreeTimes | said.Unavailable):
                yield from calendar.stated(act)
            elif booking := getattr(act, "booking", None):
                domain = self.phraser.task.require(act.domain, "booking")
                shown = [*identifying(domain), *filter(None, [domain.label])]
                cells = {each.slot: booking.entity.get(each.slot, "") for each in shown} | booking.details
                yield from ((act.domain, slot, (value,)) for slot, value in cells.items())

    def _read_back(self, act: said.Write) -> Iterator[str]:
        domain, words = self.phraser.task.require(act.domain, "booking"), self.words
        if isinstance(act, said.DeskFailed):
            kind = "desk_failed_cancel" if act.cancelling else "desk_failed"
            yield self.fill(kind, domain, booking=words.booking(act.booking))
            return
        if "stuck" in self.remarks or act.again:
            yield self.fill("yes_or_no" if "stuck" in self.remarks else "once_more", domain)
        if isinstance(act, said.ReadBackCancel):
            yield self.fill("no_such_booking", domain) if act.differs else ""
            yield self.fill("read_back_cancel", domain, booking=words.referenced(act.booking))
        else:
            yield from self._new_booking(domain, act)

    def _new_booking(self, domain: Domain, act: said.ReadBack) -> Iterator[str]:
        words = self.words
        if not act.again:
            yield from self._about_the_row(domain, act)
        yield self.fill("read_back", domain, booking=words.booking(act.booking))
        if slots := [words.name_of(domain.fields[slot]) for slot in act.proposed]:
            yield self.fill("proposed", domain, slots=listed(slots))
        if act.gives_up:
            yield self.fill("gives_up", domain, booking=words.referenced(act.gives_up))

    def _about_the_row(self, domain: Domain, act: said.ReadBack) -> Iterator[str]:
        """Its price, and what it is not, unless the reply has just told."""
        answers = [each for each in self.acts if isinstance(each, said.Tell | said.Verdict | said.Sum)]
        told = {each.slot for each in answers if each.entity == act.booking.name}
        told.update(each.slot for each in identifying(domain))
        cells = act.facts | {miss.slot: act.booking.entity[miss.slot] for miss in act.misses}
        name = self.words.entity(domain, act.booking.name)
        yield from self._tell(domain, name, {slot: cell for slot, cell in cells.items() if slot not in told})
        if act.total and said.Sum not in map(type, self.acts):
            kind = "total_nights" if is_nightly(domain.fields[act.total.slot]) else "total"
            yield self._total(domain, act.total, kind)
        if act.misses:
            yield self._with_wishes("you_asked", domain, act.misses)

    def _total(self, domain: Domain, act: said.Sum, kind: str = "total") -> str:
        total = self.words.shown(domain.fields[act.slot], act.total)
        return self.fill(kind, domain, quantity=str(act.quantity), total=total)

    def _resumption(self) -> str:
        """It leads into the question, after all that there is to say of the last booking."""
        for act in self.acts:
            if isinstance(act, said.Resumption) and (domain := self.phraser.task.find(act.domain)):
                name = self.words.entity(domain, act.entity) if act.entity else self.fill("entity", domain)
                return self.fill("resumption", domain, name=name)
        return ""

    def _consent(self, acts: Sequence[SystemAct]) -> str:
        kinds: dict[type, str] = dict(zip(_CONSENTS, ("confirm", "confirm_cancel", "retry"), strict=True))
        kind, *others = {kinds[type(act)] for act in acts}
        return self.fill("confirm_all" if others else kind, self.phraser.task.find(acts[0].domain), len(acts))

    def _question(self) -> str:
        """The one that the acts ask last. One yes covers all checks."""
        for act in reversed(self.acts):
            domain = self.phraser.task.find(act.domain)
            match act:
                case said.FreeTimes() | said.UnknownReference(asks=True):
                    return calendar.question(self.words, domain, act)
                case said.Ask() if domain and "stuck" in self.remarks:
                    return self._as_a_choice(domain.fields[act.slot])
                case said.Standing() | said.Remark() if "stuck" in self.remarks:
                    return self.fill("choose_or_stop", domain)
                case said.Ask() if domain:
                    asks = (a for a in self.acts if isinstance(a, said.Ask) and a.domain == act.domain)
                    return joined(self.words.ask(domain.fields[each.slot]) for each in asks)
                case said.Check() if domain:
                    checks = [self._checked(each) for each in self.acts if isinstance(each, said.Check)]
                    return self.fill("check", domain, wishes=listed(checks))
                case said.AskToRelax() if domain:
                    return self._with_wishes("relax", domain, [act.wish])
                case said.OfferBooking() if domain:
                    name = self.words.entity(domain, act.entity)
                    kind = "offer_appointment" if is_of_people(domain) else "offer_booking"
                    template = self.words.own("offer_booking", domain) or self.words.default(kind, domain)
                    return self.words.filled(template, domain, name=self._pronoun(domain, name))
                case said.Standing() if act.which:
                    return self.fill("ask_which", domain)
                case said.Remark() if act.kind in _ASKING_REMARKS:
                    return self.fill(act.kind, domain)
        return ""

    def _as_a_choice(self, each: Field) -> str:
        """In place of a question that has had no answer twice."""
        values = sample_answers(each, self.conversation) if self.conversation else []
        shown = listed([self.words.shown(each, value) for value in values[:3]], "or")
        return self.fill(
            "need_such_as" if values else "need", each.domain, slot=self.words.name_of(each), values=shown
        )

    def _checked(self, act: said.Check) -> str:
        domain = self.phraser.task.require(act.domain, "check")
        if domain.fields[act.wish.slot] is domain.label and act.wish.operator == "is":
            return self.words.entity(domain, act.wish.values[0])
        return self.words.filled("{a_domain} {wishes}", domain, wishes=self.words.wishes(domain, [act.wish]))

    def _has_a_row_in_view(self) -> bool:
        """Whoever has found one, and is only told that something cannot be done, needs no help to search."""
        parts = self.conversation.state.domains if self.conversation else {}
        is_known = bool(self.topic and parts[self.topic.name].named)
        is_a_wish = any(isinstance(act, said.CannotTell) and not act.question for act in self.acts)
        return is_known and self.remarks <= {"cannot_book"} and not is_a_wish

    def _next_step(self, statements: list[str]) -> str:
        """Where the acts ask nothing else. A yes-or-no question needs an act that a yes would answer."""
        if self.remarks.intersection((*_CLOSING_REMARKS, "waiting", "help", "sign_in")):
            return ""
        for act in reversed(self.acts):
            domain = self.phraser.task.find(act.domain)
            match act:
                case said.Offer(suggested=True):
                    return "" if statements[-1].endswith("?") else self.fill("accept", domain)
                case said.Listing():
                    return self.fill("choose_or_more" if act.first + len(act.rows) <= act.count else "choose")
                case said.Refused() if act.alternatives:
                    return self.fill("choose", domain)
                case (
                    said.NoMatch()
                    | said.Refused()
                    | said.UnknownName()
                    | said.Free(free=False)
                    | said.Unavailable()
                ):
                    return self.fill("try_again", domain)
                case said.SourceDown():
                    return self.fill("try_later", domain)
        if "reqmore" in self.remarks:
            return joined([self._hint(), self.fill("reqmore")])
        return self._hint() or self.fill("go_on")

    def _hint(self) -> str:
        """What the user might say next."""
        kinds, topic = set(map(type, self.acts)), self.topic
        if kinds <= {said.Remark, said.CannotTell} and not self.remarks & {"reqmore", *said.ENDINGS}:
            return "" if self._has_a_row_in_view() else self.phraser.abilities(topic, brief=True)
        if topic and topic.has_table and kinds <= {said.Count, said.Noted, said.Withdrawn, said.Remark}:
            is_searching = kinds != {said.Remark} and "left_there" not in self.remarks
            return self.fill("suggest", topic) if is_searching else ""
        return self.fill("may_book", topic) if said.Free in kinds else ""


def _as_stated(domain: str, wish: Constraint) -> tuple[str, str, tuple[str, ...]]:
    """A bound does not tell a row's own value, even if that is the same."""
    return domain, wish.slot, wish.values if wish.operator == "is" else (wish.operator, *wish.values)


def _kind_of_list(act: said.Listing) -> str:
    if any(row.misses for row in act.rows):
        return "nearest"
    if len(act.rows) >= act.count:
        return "list"
    return "list_rest" if act.first + len(act.rows) > act.count else "list_part"


def _entity_told_of(act: SystemAct) -> str | None:
    return act.entity if isinstance(act, said.Offer | said.Tell) else None


def _names_an_entity(act: SystemAct) -> bool:
    return isinstance(act, said.Verdict | said.Sum | said.Free | said.FreeTimes | said.OfferBooking)


def _directions(each: Field) -> tuple[tuple[str, str], tuple[str, str]]:
    if each.kind in ("time", "date", "weekday"):
        return _DIRECTIONS["moment"]
    return _DIRECTIONS["measure" if is_a_measure(each) else "amount"]
