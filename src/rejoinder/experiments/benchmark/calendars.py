"""How long "the earliest with anyone" takes in a large, full calendar, beside ordinary turns."""

from collections.abc import Callable, Iterator
from datetime import date, datetime, timedelta
from functools import partial
from itertools import count, islice
from os import PathLike
from random import Random
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter, thread_time
from typing import Any

from rejoinder.dialogue.acts import Affirm, Availability, DontCare, Inform, Select, Sort, UserAct
from rejoinder.store.database import connect
from rejoinder.store.tables import bookings
from rejoinder.talk.chat import TextAgent
from rejoinder.tasks.calendar.holds import moment_of

_NOW = datetime(2027, 1, 4, 8)
_HOURS, _MINUTES, _TIMES_A_DAY = "Mo-Fr 09:00-17:00", 30, 16
_SPECIALITIES = ("dermatology", "cardiology", "paediatrics")
_EARLIEST: list[UserAct] = [Availability("doctor"), Sort("doctor", "time"), DontCare("doctor", "name")]


def benchmark_calendar(
    run: str | PathLike[str],
    store: str | None = None,
    *,
    doctors: int = 1000,
    booked: int = 100_000,
    conversations: int = 200,
) -> dict[str, Any]:
    """For a run on examples/clinic. `store` must be empty, and is by default a temporary SQLite file.

    The bookings fill every doctor's first times, so the search has to pass them all. Each conversation then
    books the time that it was offered, so the next finds the calendar changed.
    """
    with TemporaryDirectory() as folder:
        store = store or f"{folder}/store.sqlite"
        _fill(store, doctors, booked)
        speaker = TextAgent.load(
            run, tables={"doctor": list(map(_doctor, range(doctors)))}, now=_NOW, store=store
        )
        first, *rest = (_converse(speaker, Random(seed)) for seed in range(conversations + 1))
        if speaker.agent.store:
            speaker.agent.store.dispose()
    result = {f"{kind}_ms": median(each[kind] for each in rest) * 1e3 for kind in first}
    return result | {
        "first_earliest_cpu_ms": first["earliest_cpu"] * 1e3,
        "ratio": result["earliest_ms"] / result["search_ms"],
        "cpu_ratio": result["earliest_cpu_ms"] / result["search_cpu_ms"],
    }


def _converse(speaker: TextAgent, rng: Random) -> dict[str, float]:
    """Seconds for each kind of turn, and those of its thread alone. All but `text` are turns of acts."""
    seconds: dict[str, float] = {}
    searcher, booker = speaker.agent.conversation(), speaker.agent.conversation()
    details = [Inform("doctor", "patient", ("Ada Okafor",)), Inform("doctor", "mobile", ("07700 900123",))]
    speciality = rng.choice(_SPECIALITIES)
    turns: dict[str, Callable[[], object]] = {
        "search": partial(searcher.respond, [Inform("doctor", "speciality", (speciality,))]),
        "earliest": partial(booker.respond, _EARLIEST),
        "read_back": partial(booker.respond, [Select("doctor", 1), *details]),
        "yes": partial(booker.respond, [Affirm()]),
        "text": partial(speaker.chat().say, f"I need a doctor for {speciality}"),
    }
    for kind, take in turns.items():
        start, worked = perf_counter(), thread_time()
        take()
        seconds[kind], seconds[f"{kind}_cpu"] = perf_counter() - start, thread_time() - worked
    assert booker.bookings, booker.last
    return seconds


def _doctor(number: int) -> dict[str, Any]:
    facts = {"name": f"Dr {number}", "speciality": _SPECIALITIES[number % 3], "area": "north", "fee": 50}
    return facts | {"phone": "", "address": "", "hours": _HOURS, "minutes": _MINUTES, "away": ""}


def _starts() -> Iterator[int]:
    days: Iterator[date] = (_NOW.date() + timedelta(ahead) for ahead in count())
    for day in (day for day in days if day.weekday() < 5):
        opens = moment_of(datetime(day.year, day.month, day.day, 9))
        yield from range(opens, opens + _MINUTES * _TIMES_A_DAY, _MINUTES)


def _fill(store: str, doctors: int, booked: int) -> None:
    shared = {"bot": "clinic", "domain": "doctor", "status": "standing", "changed": 0, "booking": b"{}"}
    times = ((f"doctor/Dr {number}", start) for start in _starts() for number in range(doctors))
    rows = [
        shared
        | {
            "key": str(key),
            "resource": resource,
            "starts": start,
            "ends": start + _MINUTES,
            "units": 1,
            "revision": 0,
        }
        for key, (resource, start) in enumerate(islice(times, booked))
    ]
    engine = connect(store)
    with engine.begin() as connection:
        connection.execute(bookings.insert(), rows)
    engine.dispose()
