"""Turns with figures, words, owners and links, beside an ordinary turn on the same made-up table."""

import csv
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from random import Random
from statistics import median
from time import perf_counter
from typing import Any

import sqlalchemy as sa

from rejoinder.agent.agent import Agent
from rejoinder.dialogue.acts import Aggregate, Inform, Options, Request, Sort, UserAct
from rejoinder.files import write_bytes
from rejoinder.training.policy.dialogue import train

_TASK = b"""name = "look-ups"
[domains.car]
table = "cars.csv"
key = "id"
search = ["name", "city", "year", "price"]
request = ["description"]
compare = { year = "at least", price = "at most" }
[domains.order]
table = "orders.csv"
label = "number"
key = "id"
owner = "customer"
links = { car = "car" }
search = ["number", "status"]
request = ["car"]
"""
_SYLLABLES = ["ba", "do", "fi", "ka", "lu", "mo", "ni", "po", "ru", "ta", "vo", "zu", "ge", "ha", "jo"]
_WORDS = [one + two + three for one in _SYLLABLES for two in _SYLLABLES for three in _SYLLABLES]
_MAKES, _CITIES, _ORDERS_EACH = 30, 50, 5


def benchmark_look_ups(
    scratch: Path,
    postgres: str | None = None,
    *,
    sizes: tuple[int, ...] = (1_000, 100_000),
    conversations: int = 9,
    clock: Callable[[], float] = perf_counter,
) -> dict[str, Any]:
    """By where the rows are and how many, the median milliseconds of each kind of turn."""
    write_bytes(scratch / "task.toml", _TASK)
    for name, rows in _tables(200).items():
        with (scratch / f"{name}s.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([list(rows[0]), *(row.values() for row in rows)])
    run, result = train(scratch, method="bc", out=scratch / "run").path, {}
    for size in sizes:
        tables = _tables(size)
        result[f"memory {size}"] = _time_turns(Agent.load(run, tables=tables), conversations, clock)
        for name, url in {"sqlite": f"sqlite:///{scratch}/{size}.db", "postgres": postgres}.items():
            if url:
                with _stored(url, tables) as own:
                    agent = Agent.load(run, tables=dict.fromkeys(tables, own))
                    result[f"{name} {size}"] = _time_turns(agent, conversations, clock)
    return result


def _tables(size: int) -> dict[str, list[dict[str, Any]]]:
    """A description has 25 words, drawn by Zipf's law."""
    rng, shares = Random(0), [1 / rank for rank in range(1, len(_WORDS) + 1)]
    words = iter(rng.choices(_WORDS, shares, k=25 * size))
    cars = [
        {
            "id": number,
            "name": f"{rng.choice(_WORDS[:_MAKES])} model {number}",
            "city": rng.choice(_WORDS[-_CITIES:]),
            "year": rng.randrange(2000, 2027),
            "price": rng.randrange(500, 50_000),
            "description": " ".join(next(words) for _ in range(25)),
        }
        for number in range(size)
    ]
    orders = [
        {
            "id": number,
            "number": f"A{number}",
            "customer": f"c{number // _ORDERS_EACH}",
            "status": rng.choice(["paid", "ready", "collected"]),
            "car": rng.randrange(size),
        }
        for number in range(size)
    ]
    return {"car": cars, "order": orders}


def _turns(seed: int) -> dict[str, list[UserAct]]:
    """Each has values of its own, so that no answer is remembered. The bound admits about half the rows."""
    half = Inform("car", "price", (str(25_000 + seed),))
    return {
        "ordinary": [half],
        "average": [half, Aggregate("car", "year", "average")],
        "commonest": [half, Aggregate("car", "city", "commonest")],
        "values": [half, Options("car", "city")],
        "two sort orders": [half, Sort("car", "year", True), Sort("car", "price")],
        "part of a name": [Inform("car", "name", (f"{_WORDS[seed % _MAKES]}s",))],
        "description": [Inform("car", "description", (f"{_WORDS[20 + seed]} {_WORDS[60 + seed]}",))],
        "own rows with links": [Request("order", "car")],
    }


def _time_turns(agent: Agent, conversations: int, clock: Callable[[], float]) -> dict[str, float]:
    """The first turn of a kind also reads and indexes its columns, so it is given apart."""
    times: dict[str, list[float]] = {kind: [] for kind in _turns(0)}
    for seed in range(conversations + 1):
        for kind, acts in _turns(seed).items():
            start = clock()
            agent.conversation(caller={"customer": f"c{seed}"}).respond(acts, read_back=True)
            times[kind].append(1000 * (clock() - start))
    firsts = {"slowest first turn": max(first for first, *_ in times.values())}
    return {kind: median(later) for kind, (_, *later) in times.items()} | firsts


@contextmanager
def _stored(database: str, tables: dict[str, list[dict[str, Any]]]) -> Iterator[str]:
    """The URL of a copy with its keys and the owner indexed. In PostgreSQL it has a schema for the while."""
    url, schema, catalogue = sa.make_url(database), f"rejoinder_{uuid.uuid4().hex}", sa.MetaData()
    if is_postgres := url.get_backend_name() == "postgresql":
        url = url.set(drivername="postgresql+psycopg").update_query_dict(
            {"options": f"-csearch_path={schema}"}
        )
    engine = sa.create_engine(url, poolclass=sa.NullPool)
    with engine.begin() as connection:
        if is_postgres:
            connection.exec_driver_sql(f"CREATE SCHEMA {schema}")
        for name, rows in tables.items():
            table = sa.Table(f"{name}s", catalogue, *(_column(*cell) for cell in rows[0].items()))
            table.create(connection)
            connection.execute(table.insert(), rows)
            connection.exec_driver_sql(f"ANALYZE {table.name}")
    try:
        yield url.render_as_string(hide_password=False)
    finally:
        if is_postgres:
            with engine.begin() as connection:
                connection.exec_driver_sql(f"DROP SCHEMA {schema} CASCADE")


def _column(name: str, cell: object) -> sa.Column[Any]:
    kind: Any = sa.Integer if isinstance(cell, int) else sa.Text
    return sa.Column(name, kind, primary_key=name == "id", autoincrement=False, index=name == "customer")
