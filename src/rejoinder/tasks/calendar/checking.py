"""A domain's span and calendar in words, and what is odd about them, for `task check`."""

from collections.abc import Iterator

from rejoinder.tasks.calendar.hours import NEVER, is_written_out
from rejoinder.tasks.calendar.rules import rules_of
from rejoinder.tasks.calendar.schema import Amount, CalendarSchema, Timing
from rejoinder.tasks.problems import some
from rejoinder.tasks.task import Domain


def explain(domain: Domain) -> Iterator[str]:
    span, calendar = domain.schema.span, domain.schema.calendar
    if span:
        end = "lasts" if domain.fields[span[1]].kind == "number" else "ends at"
        yield f"A booking starts at `{span[0]}` and {end} `{span[1]}`."
    if calendar:
        yield _length(calendar, domain.schema.timing)
        closed = f" Closed: {', '.join(map(_text, calendar.closed))}." if calendar.closed else ""
        yield f"Open: {_text(calendar.hours)}.{closed}"
        units = f"`{calendar.counts}` in all" if calendar.counts else "bookings"
        yield f"The most {units} that a row takes at once: {_amount(calendar.capacity)}."
    for slot, column in domain.schema.fits.items():
        yield f"The most `{slot}` in a booking: {_amount(column)}."


def warnings_about(domain: Domain) -> Iterator[str]:
    schema, calendar = domain.schema, domain.schema.calendar
    dates = [each.slot for each in domain.details if each.kind == "date" and each.range[0] >= 0]
    if len(dates) == 2 and not (schema.span or calendar):
        span = f'span = ["{dates[0]}", "{dates[1]}"]'
        yield f"{domain.name}: if its two dates are a start and an end, add {span}."
    if calendar:
        yield from _about_hours(domain, calendar)


def _about_hours(domain: Domain, calendar: CalendarSchema) -> Iterator[str]:
    if "hours" not in calendar.model_fields_set and not domain.schema.timing.is_stay:
        yield f"{domain.name}: with no `hours` or free_times hook, the calendar is open day and night."
    table, columns = domain.table, calendar.columns
    rows = list(zip(*(table.columns[column] for column in columns), strict=True))
    each_rules = {
        cells: rules_of(calendar, dict(zip(columns, cells, strict=True)), {}) for cells in set(rows)
    }
    if never := [row for row, cells in enumerate(rows) if each_rules[cells].hours.startswith(NEVER)]:
        numbers = some(map(table.number, never))
        yield f"{table.place}: with no hours, minutes or capacity, these rows are never free: {numbers}."


def _length(calendar: CalendarSchema, timing: Timing) -> str:
    if timing.is_stay:
        return f"Stays are by the night. The fewest nights: {_amount(calendar.min_nights)}."
    every = f" Minutes between starts: {_amount(calendar.every)}." if calendar.every else ""
    minutes = "The fewest minutes" if timing.end else "Minutes"
    return (
        f"A booking is on `{timing.day}` at `{timing.time}`. {minutes}: {_amount(calendar.minutes)}.{every}"
    )


def _amount(amount: Amount | None) -> str:
    return f"the column `{amount}`" if isinstance(amount, str) else str(amount)


def _text(text: str) -> str:
    return text if is_written_out(text) else _amount(text)
