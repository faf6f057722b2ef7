"""Columns that users set bounds on, read as numbers or clock times. Nothing doubtful is guessed."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from rejoinder.tasks import values
from rejoinder.tasks.problems import Problems
from rejoinder.tasks.schema import DomainSchema
from rejoinder.tasks.tables import Table


class Amounts(NamedTuple):
    amounts: list[float | None]
    """For each row; None is unknown."""
    is_time: bool
    decimal: str | None = None
    """The column's decimal mark, if anything shows it."""


def read_bounds(table: Table, schema: DomainSchema) -> dict[str, Amounts]:
    """The columns that are compared with "at least" or "at most"."""
    problems, found = Problems(), {}
    ordered = [slot for slot in schema.search if schema.compare.get(slot, "equal") != "equal"]
    for slot in ordered:
        found[slot] = column = read_amounts(table, slot, schema.decimal, problems)
        if column.is_time and (earlier := schema.after.get(slot)) in table.columns:
            starts = read_amounts(table, earlier, schema.decimal, problems).amounts
            for row, (start, end) in enumerate(zip(starts, column.amounts, strict=True)):
                if start is not None and end is not None and end < start:
                    column.amounts[row] = end + values.DAY
    problems.raise_any()
    return found


def read_amounts(table: Table, slot: str, decimal: str | None, problems: Problems) -> Amounts:
    cells = table.columns[slot]
    texts = [text for text in dict.fromkeys(cells) if not values.is_blank(text)]
    is_time = 2 * sum(map(values.looks_like_time, texts)) >= max(len(texts), 1)
    amounts: dict[str, float | None]
    if is_time:
        amounts = {text: values.parse_time(text) for text in texts}
        faults = {
            t: "is not a clock time. Write it as 09:05, or leave it blank."
            for t in texts
            if amounts[t] is None
        }
    else:
        readings = {text: values.readings(text) for text in texts}
        decimal = decimal or _only_mark(readings) or table.decimal
        amounts = {text: values.choose(numbers, decimal) for text, numbers in readings.items()}
        faults = dict(_doubts(readings, amounts))
    problems.extend(
        f"{table.where(row)}: {slot} is {text!r}, which {faults[text]}"
        for row, text in enumerate(cells if faults else ())
        if text in faults
    )
    return Amounts([amounts.get(text) for text in cells], is_time, decimal)


def _only_mark(readings: dict[str, dict[str, float]]) -> str | None:
    """The decimal mark that cells such as 4,50 or 1,234.5 show, unless they disagree."""
    marks = {mark for numbers in readings.values() if len(numbers) == 1 for mark in numbers}
    return marks.pop() if len(marks) == 1 else None


def _doubts(
    readings: dict[str, dict[str, float]], amounts: dict[str, float | None]
) -> Iterator[tuple[str, str]]:
    units = {text: values.unit_of(text) for text in readings}
    usual = next(iter(Counter(filter(None, units.values())).most_common(1)), ("",))[0]
    for text, numbers in readings.items():
        if not numbers:
            yield text, "is not a number. Mend it, or leave it blank."
        elif amounts[text] is None:
            remedy = (
                f'Add decimal = "." to its domain for {numbers["."]:g}, '
                f'or decimal = "," for {numbers[","]:g}.'
            )
            yield text, f"can be read in two ways. {remedy}"
        elif units[text] not in ("", usual):
            yield text, f"is not in {usual!r} like the rest. Use one unit in a column."
