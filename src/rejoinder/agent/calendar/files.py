"""A booking as an iCalendar file, which a customer's own calendar opens."""

from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

from rejoinder.agent.booking import Booking
from rejoinder.english.slots import is_address
from rejoinder.tasks.task import Domain, Task
from rejoinder.tasks.values import is_blank, spaced


def calendar_file(task: Task, booking: Booking) -> bytes | None:
    """None for a booking without a day. Times are in UTC if the task has a zone, and else as they are."""
    from icalendar import Calendar, Event

    if not booking.starts:
        return None
    domain, zone = task.require(booking.domain, "booking"), task.schema.timezone
    event = Event()
    event.add("uid", f"{booking.key}@rejoinder")
    event.add("dtstamp", datetime.now(UTC))
    event.add("dtstart", _when(booking.starts, zone))
    if booking.ends:
        event.add("dtend", _when(booking.ends, zone))
    event.add("summary", f"{booking.name or domain.name} ({task.name})")
    facts = {"reference": booking.reference} | booking.details
    event.add("description", "\n".join(f"{spaced(slot)}: {value}" for slot, value in facts.items()))
    event.add("status", "TENTATIVE" if booking.simulated else "CONFIRMED")
    if place := _address(domain, booking):
        event.add("location", place)
    calendar = Calendar(prodid="-//Rejoinder//EN", version="2.0")
    calendar.add_component(event)
    return calendar.to_ical()


def _address(domain: Domain, booking: Booking) -> str:
    places = (booking.entity.get(each.slot, "") for each in domain.fields.values() if is_address(each))
    return next((place for place in places if not is_blank(place)), "")


def _when(text: str, zone: str | None) -> date:
    if "T" not in text:
        return date.fromisoformat(text)
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=ZoneInfo(zone)).astimezone(UTC) if zone else moment
