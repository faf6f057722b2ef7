"""How long the owner's page waits for a server whose store holds many conversations. It runs on `town`."""

import secrets
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import groupby
from os import PathLike
from pathlib import Path
from random import Random
from string import ascii_lowercase
from tempfile import TemporaryDirectory
from time import perf_counter, time
from typing import Any, NamedTuple
from urllib.request import Request, urlopen

import orjson
import psutil
import sqlalchemy as sql

from rejoinder.experiments.benchmark.serving import running_server
from rejoinder.store.database import connect
from rejoinder.store.ledger import listing_of
from rejoinder.store.tables import bookings, exchanges
from rejoinder.store.transcripts import add_exchanges

_DAYS, _REPEATS = 90, 3
_WISHES = 1000
"""The copies ask for this many different things in place of wifi."""
_SCRIPTS = [
    ["a cheap thai restaurant", "what is the address?", "thanks, bye"],
    ["book Tre Gatti for 2 people on friday at 7pm", "yes", "thanks"],
    ["I need a hotel with parking", "the Anchor Inn", "book it for 2 people, 3 nights from saturday", "yes"],
    ["a ferry on monday", "is there wifi on board?"],
    ["book a table at El Faro", "for 4 people", "on sunday"],
    ["hello", "somewhere that won't break the bank", "do you have sushi?", "bye"],
]


class Timing(NamedTuple):
    """Mean milliseconds."""

    waited: int
    computed: int
    """By the server. Other work on the machine adds little to this."""


def benchmark_review(run: str | PathLike[str], conversations: int = 100_000) -> dict[str, Timing]:
    """For each view's request. Six conversations are copied over 90 days."""
    with TemporaryDirectory() as folder:
        store, token = str(Path(folder, "store.sqlite")), secrets.token_urlsafe()
        with running_server(run, store, "--log", f"--review-token={token}") as (port, server):
            api = _Api(port, token, server)
            for script in _SCRIPTS:
                id = api.send("conversations", {})["id"]
                for text in script:
                    api.send(f"conversations/{id}/turns", {"text": text})
            multiply_transcripts(connect(store), conversations - len(_SCRIPTS))
            return {name: api.timed(f"review/{path}", body) for name, path, body in _requests(id)}


def multiply_transcripts(engine: sql.Engine, copies: int) -> None:
    """Add copies of the store's transcripts, with their bookings."""
    rng = Random(0)
    wishes = ["".join(rng.choices(ascii_lowercase, k=6)).encode() for _ in range(_WISHES)]
    with engine.begin() as connection:
        rows = connection.execute(exchanges.select().order_by(exchanges.c.session, exchanges.c.number))
        models = [list(turns) for _, turns in groupby(rows.mappings(), lambda row: row["session"])]
        made = connection.execute(bookings.select()).mappings()
        booked = {orjson.loads(row["booking"])["conversation"]: row for row in made}
        for first in range(0, copies, 1000):
            turns, entries = [], []
            for model in rng.choices(models, k=min(1000, copies - first)):
                id, when = secrets.token_urlsafe(24), time() - rng.uniform(0, _DAYS * 86_400)
                turns += [
                    _with_wish(turn, rng.choice(wishes)) | {"session": id, "time": when} for turn in model
                ]
                if entry := booked.get(model[0]["session"]):
                    entries.append(_copy_of(entry, id, when))
            add_exchanges(connection, turns)
            if entries:
                connection.execute(bookings.insert(), entries)


def _with_wish(turn: sql.RowMapping, wish: bytes) -> dict[str, Any]:
    return dict(turn) | {"words": turn["words"].replace(b"wifi", wish)}


def _copy_of(entry: sql.RowMapping, conversation: str, when: float) -> dict[str, Any]:
    key, day = secrets.token_hex(16), str(date.fromtimestamp(when) + timedelta(7))
    booking = orjson.loads(entry["booking"]) | {"key": key, "conversation": conversation}
    booking |= {"starts": day + booking["starts"][10:], "ends": "", "reference": key[:8].upper()}
    data = orjson.dumps(booking)
    return dict(entry) | {"key": key, "changed": when, "booking": data} | listing_of(data)


def _requests(id: str) -> Iterator[tuple[str, str, Any]]:
    yield "overview of 30 days", "overview", None
    yield "overview of a year", "overview?days=365", None
    yield "newest conversations", "conversations", None
    yield "worst conversations", "conversations?order=worst", None
    yield "a search that finds nothing", "conversations?words=zebra", None
    yield "one transcript", f"conversations/{id}", None
    yield "wanted", "gaps", None
    yield "checking a phrase", "lessons/check", {"words": "won't break the bank", "means": "cheap"}
    correction = {"heard": [["Inform", "restaurant", "food", "thai"]]}
    yield "checking a correction", f"conversations/{id}/turns/3/check", correction
    yield "bookings", "bookings", None
    yield "a search of bookings that finds nothing", "bookings?words=zebra", None
    yield "a day's diary", f"diary/{date.today()}", None
    yield "finding a customer", "customers/find", {"who": "07700 900123"}


class _Api:
    def __init__(self, port: int, token: str, server: psutil.Process) -> None:
        self._server = server
        self._address, self._headers = f"http://127.0.0.1:{port}/api", {"authorization": f"Bearer {token}"}

    def send(self, path: str, body: Any) -> Any:
        data = None if body is None else orjson.dumps(body)
        with urlopen(Request(f"{self._address}/{path}", data, self._headers)) as response:
            return orjson.loads(response.read())

    def timed(self, path: str, body: Any) -> Timing:
        before = self._clocks()
        for _ in range(_REPEATS):
            self.send(path, body)
        spans = (end - start for start, end in zip(before, self._clocks(), strict=True))
        return Timing(*(round(1000 * seconds / _REPEATS) for seconds in spans))

    def _clocks(self) -> tuple[float, float]:
        used = self._server.cpu_times()
        return perf_counter(), used.user + used.system
