"""Words for one slot's values: as a fact, a wish, a question or part of a booking."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import date

from rejoinder.agent.booking import Booking
from rejoinder.english.amounts import on_the_clock, with_unit
from rejoinder.english.dates import in_full
from rejoinder.english.grammar import in_a_row, listed
from rejoinder.english.slots import is_a_name, is_journey_end, is_timetable
from rejoinder.talk.phrasing.templates import Templates
from rejoinder.tasks.constraints import Constraint, Order
from rejoinder.tasks.task import Domain, Field
from rejoinder.tasks.values import is_blank, parse_truth, split_list

_BOUNDS = {
    "at least": ("at least ", " or later", "{on} {value} or later"),
    "at most": ("at most ", " or earlier", "{on} {value} or earlier"),
    "above": ("more than ", "", "after {value}"),
    "below": ("less than ", "", "before {value}"),
    "between": ("between ", "", "between {value}"),
}
"""For each operator, the placeholders `bound`, `or_beyond` and `when`."""
_PREPOSITIONS = {"time": "at", "number": ""}
_MOMENTS = ("time", "date", "weekday")


class ValueWords(Templates):
    def shown(self, each: Field, value: str) -> str:
        """A value as people say it. A date is given in full."""
        if each.kind == "date":
            with suppress(ValueError):
                return in_full(date.fromisoformat(value))
        if each.kind == "list":
            return listed(split_list(value))
        if each.kind == "weekday":
            return value.title()
        if each.kind == "time":
            return on_the_clock(value)
        return with_unit(each, value, self.unit_of(each)) if each.kind == "number" else value

    def searched_as(self, each: Field) -> str:
        """A plant is looked for by its name, and not "by plant"."""
        return "name" if each is each.domain.label and is_a_name(each) else self.name_of(each)

    def ask(self, each: Field) -> str:
        return self.fill("ask_whether" if each.kind == "yes or no" else "ask", each)

    def tell(self, each: Field, value: str, name: str = "") -> str:
        """A whole sentence, or in lower case what follows the entity's name."""
        kind = "tell" + self._truth(each, value) if value else "tell_unknown"
        if "{things}" in self.default(kind, each):  # "1 hour", and not "1.0 hours"
            value = value.removesuffix(".0")
        shown, noun = self.shown(each, value), self.nouns.get(value)
        amount = len(split_list(value)) if each.kind == "list" else value
        holes = {"of_name": name and f"of {name}", "a_value": noun.a_one if noun else shown}
        holes["when"] = f"{_PREPOSITIONS.get(each.kind, 'on')} {shown}".strip()
        return _without_echo(self.fill(kind, each, amount, value=shown, **holes), shown)

    def wishes(self, domain: Domain, wishes: Iterable[Constraint], exact: bool = False) -> str:
        """With `exact`, a template of the task's that would not show its value is passed over."""
        texts = [self._wish(domain.fields[wish.slot], wish, exact) for wish in wishes]
        return in_a_row(texts)

    def cells(self, domain: Domain, cells: Mapping[str, str], exact: bool = False) -> str:
        known = [(s, v) for s, v in cells.items() if s in domain.fields and v and (exact or not is_blank(v))]
        return self.wishes(domain, (Constraint(slot, "is", (value,)) for slot, value in known), exact)

    def in_a_list(self, domain: Domain, slot: str, cell: str) -> str:
        """A cell as part of a row's line, where "rate £90" will do."""
        each, text = domain.fields[slot], self.cells(domain, {slot: cell})
        name, shown = self.name_of(each), self.shown(each, cell)
        if text in (f"with a {name} of {shown}", f"with an {name} of {shown}", f"with {shown} as the {name}"):
            return f"{name} {shown}"
        is_a_kind = text in (f"of the {shown} type", f"in the {shown} {name}", f"with {shown}")
        return shown if is_a_kind else text

    def entity(self, domain: Domain, label: str) -> str:
        """A name as it stands, and an id after its domain: "ferry F101"."""
        if not (label and domain.label):
            return self.fill("entity", domain) if domain.has_table else self.filled("{a_domain}", domain)
        return label if is_named(domain) else self.filled("{domain} {label}", domain, label=label)

    def particulars(self, booking: Booking) -> str:
        """All that a booking is, but for its entity's name."""
        domain = self.task.require(booking.domain, "booking")
        cells = {each.slot: booking.entity.get(each.slot, "") for each in identifying(domain)}
        cells = {slot: cell for slot, cell in cells.items() if not is_blank(cell)}
        return self.cells(domain, cells | booking.details, exact=True)

    def booking(self, booking: Booking) -> str:
        domain = self.task.require(booking.domain, "booking")
        name = self.entity(domain, booking.name) if booking.name or not domain.has_table else ""
        return f"{name or self.filled('the {domain}', domain)} {self.particulars(booking)}".strip()

    def referenced(self, booking: Booking) -> str:
        domain = self.task.find(booking.domain)
        return self.fill("referenced", domain, booking=self.booking(booking), reference=booking.reference)

    def _wish(self, each: Field, wish: Constraint, exact: bool) -> str:
        operator, shown = wish.operator, [self.shown(each, value) for value in wish.values]
        value = listed(shown, "and" if operator == "between" else "or")
        truth = self._truth(each, wish.values[0]) if len(shown) == 1 else ""
        if truth and operator == "is not":
            operator, truth = "is", "_no" if truth == "_yes" else "_yes"
        kind = "wish_name" if each is each.domain.label and is_named(each.domain) else "wish" + truth
        if operator == "is not":
            if kind != "wish_name" and (self.is_special("wish_not", each) or not self.is_special(kind, each)):
                return self.fill("wish_not", each, value=value)
            return "not " + self._wish(each, Constraint(wish.slot, "any of", wish.values), exact)
        if operator == "lacks" or (operator == "contains" and each.kind != "list"):
            kind = "wish_part" if operator == "contains" else "wish_no_part"
            return self.fill(kind, each, slot=self.searched_as(each), value="” or “".join(shown))
        return self._wanted(each, kind, operator, value, exact, is_truth=bool(truth))

    def _wanted(self, each: Field, kind: str, operator: str, value: str, exact: bool, is_truth: bool) -> str:
        """A value, or a bound."""
        bound, beyond, when = _BOUNDS.get(operator, ("", "", "{on} {value}"))
        when = when.replace("{on}", _PREPOSITIONS.get(each.kind, "on")).replace("{value}", value).strip()
        if operator == "below" and "{things}" in self.default(kind, each):
            bound = "fewer than "
        holes = {"value": value, "bound": bound, "or_beyond": beyond, "when": when}
        # A template of the task's was written for the column's own direction, and may not show another.
        own, usual = self.own(kind, each), each.domain.schema.compare.get(each.slot, "equal")
        if own and (operator if bound else "equal") == usual:
            text = self.filled(own, each, value, **holes)
            if not exact or (value in text and not is_truth):
                return _without_echo(text, value)
        template = self.default(kind, each)
        if bound and not re.search("{(bound|when)}", template):
            template = self.own("wish_bound", each) or self.default("wish_bound", each)
        text = self.filled(template, each, value, **holes)
        return _without_echo(text.replace(" of between ", " between ") if bound else text, value)

    def _truth(self, each: Field, value: str) -> str:
        truth = parse_truth(value) if each.kind == "yes or no" else None
        return "" if truth is None else "_yes" if truth else "_no"


def is_named(domain: Domain) -> bool:
    """Whether its label is a name, which says more than an id does."""
    return bool(
        domain.label and (domain.label.searched or re.search("name|title", domain.label.slot.lower()))
    )


def identifying(domain: Domain) -> list[Field]:
    """The columns that belong beside an entity's label: the required ones, its route, day and times."""
    columns = [each for each in domain.searched if each is not domain.label]
    required = domain.schema.required
    return [
        each for each in columns if each.slot in required or each.kind in _MOMENTS or is_journey_end(each)
    ]


def chosen_by(domain: Domain, wishes: Iterable[Constraint], order: Order | None) -> list[str]:
    """The columns of a timetable, of the order, and of constraints that leave a row's own value open."""
    timetable = [each.slot for each in identifying(domain)] if is_timetable(domain) else []
    wished = [wish.slot for wish in wishes if wish.operator != "is" and _is_brief(domain.fields[wish.slot])]
    return [*timetable, *wished, *(part.slot for part in (order.parts if order else ()))]


def times_of_an_id(domain: Domain) -> list[str]:
    """ "Ferry F101" says little without its times."""
    return [] if is_named(domain) else [each.slot for each in identifying(domain) if each.kind == "time"]


def _is_brief(each: Field) -> bool:
    return each is not each.domain.label and not each.column.is_prose


def _without_echo(text: str, value: str) -> str:
    """ "serving seafood", not "serving seafood food"."""
    before, found, after = text.rpartition(value) if value else ("", "", text)
    return (
        before + found
        if found and after.strip().isalpha() and value.lower().endswith(after.strip())
        else text
    )
