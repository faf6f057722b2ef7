"""A price times a quantity."""

from rejoinder.agent import replies as agent
from rejoinder.agent.booking import Booking
from rejoinder.english.figures import in_form_of
from rejoinder.english.rates import period_in
from rejoinder.english.slots import (
    counts_nights,
    counts_periods,
    counts_units,
    is_nightly,
    is_per_head,
    is_price,
    rates_beside,
    span_of,
)
from rejoinder.english.values import amount_of
from rejoinder.tasks.task import Domain, Field


def multiple(each: Field, cell: str, quantity: int) -> str:
    """With the cell's unit. Empty if the cell is no plain number, or may not be paid so many times."""
    amount = amount_of(each, cell) if _is_for_one(each) else None
    if each.kind != "number" or amount is None or not any(map(str.isdigit, cell)) or quantity < 1:
        return ""
    return in_form_of(each, cell, amount * quantity)


def _is_for_one(each: Field) -> bool:
    """A 4-week rate is not paid for each week. Nor is a deposit, beside a rate that is."""
    if period := period_in(each.slot):
        return not period[0].isdigit()
    has_a_rate = any(period_in(other.slot) for other in each.domain.fields.values() if is_price(other))
    return not has_a_rate or is_nightly(each) or is_per_head(each)


def total_of(domain: Domain, booking: Booking) -> agent.Sum | None:
    """None unless the row has one price, and the booking one quantity that plainly multiplies it."""
    prices = [each for each in domain.fields.values() if is_price(each) and each.slot in booking.entity]
    prices = [each for each in prices if _periods(each)] or prices
    if len(prices) != 1 or has_other_rates(prices[0]) or (quantity := _quantity(prices[0], booking)) < 2:
        return None
    cell = booking.entity[prices[0].slot]
    total = multiple(prices[0], cell, quantity)
    return agent.Sum(domain.name, booking.name, prices[0].slot, cell, quantity, total) if total else None


def has_other_rates(price: Field) -> bool:
    """Seven days may cost a week's rate, and not seven times a day's."""
    return len(rates_beside(price)) > 1


def _quantity(price: Field, booking: Booking) -> int:
    details = price.domain.details
    units = [booking.details.get(each.slot, "") for each in details if counts_units(each, price)]
    if periods := _periods(price):
        count = booking.details.get(periods[0].slot, "")
        return int(count) if count.isdigit() and not (units or is_per_head(price)) else 0
    if is_nightly(price):
        return 0 if units or is_per_head(price) else _nights(price.domain, booking)
    lasts = any(map(counts_nights, details)) or span_of(price.domain) or period_in(price.slot)
    return int(units[0]) if len(units) == 1 and units[0].isdigit() and not lasts else 0


def _periods(price: Field) -> list[Field]:
    """The booking slot that counts what a price is for, as "hours" does for an hourly rate."""
    period = period_in(price.slot)
    return [each for each in price.domain.details if period and counts_periods(each, period)]


def _nights(domain: Domain, booking: Booking) -> int:
    if nights := [booking.details.get(each.slot, "") for each in domain.details if counts_nights(each)]:
        return int(nights[0]) if nights[0].isdigit() else 0
    span = span_of(domain)
    if not span or domain.fields[span[1]].kind != "date":
        return 0
    first, last = (amount_of(domain.fields[slot], booking.details.get(slot, "")) for slot in span)
    return int(last - first) if first and last else 0
