"""Other people's tables go, uncleaned, from `task new` to searches and figures that agree with SQL."""

import csv
import json
import random
import sqlite3
from datetime import datetime

import pytest
import sqlalchemy as sa

from rejoinder import load_task, new_task
from rejoinder.agent.sources import open_sources
from rejoinder.tasks.constraints import Constraint, Order

COLUMNS = {
    "movies.json": {
        "Major Genre": str, "MPAA Rating": str, "Director": str, "Distributor": str, "IMDB Rating": float,
        "US Gross": float, "Running Time min": float, "Release Date": datetime,
    },
    "birdstrikes.csv": {
        "Airport Name": str, "Origin State": str, "Wildlife Size": str, "Time of day": str,
        "Cost Repair": float, "Speed IAS in knots": float, "Flight Date": datetime,
    },
    "cars.json": {"Origin": str, "Miles_per_Gallon": float, "Cylinders": float, "Horsepower": float},
}  # fmt: skip
SQL = {
    "is": "{} = ?", "is not": "{} NOT IN (?, ?)", "any of": "{} IN (?, ?)", "at least": "{} >= ?",
    "at most": "{} <= ?", "above": "{} > ?", "below": "{} < ?", "between": "{} BETWEEN ? AND ?",
}  # fmt: skip
QUERIES = 25


def typed(kind, cell):
    if cell in (None, "", "Unknown"):
        return None
    if kind is datetime:
        return cell if "-" in cell else datetime.strptime(cell, "%b %d %Y").date().isoformat()
    return float(cell) if kind is float else cell


class Public:
    """A public table as a task, and in a database that answers plain SQL."""

    def __init__(self, path, folder):
        self.columns, self.rng = COLUMNS[path.name], random.Random(0)
        self.task, self.name = load_task(new_task(path, out=folder)), path.stem
        text = path.read_text("utf-8")
        rows = json.loads(text) if path.suffix == ".json" else csv.DictReader(text.splitlines())
        self.rows = [[typed(kind, row[slot]) for slot, kind in self.columns.items()] for row in rows]
        cells = zip(self.columns, zip(*self.rows, strict=True), strict=True)
        self.held = {slot: [cell for cell in column if cell is not None] for slot, column in cells}
        self.sql = sqlite3.connect(":memory:")
        self.sql.execute(f"CREATE TABLE t ({', '.join(f'[{s}] COLLATE NOCASE' for s in self.columns)})")
        self.sql.executemany(f"INSERT INTO t VALUES ({', '.join('?' * len(self.columns))})", self.rows)

    def slots(self, *kinds):
        return [slot for slot, kind in self.columns.items() if kind in kinds]

    def random_query(self, least=1):
        constraints, clauses, parameters = [], ["true"], []
        for slot in self.rng.sample(list(self.columns), self.rng.randint(least, least + 2)):
            operator = self.rng.choice(list(SQL)[: 3 if self.columns[slot] is str else None])
            values = sorted(self.rng.choices(self.held[slot], k=SQL[operator].count("?")))
            constraints.append(Constraint(slot, operator, tuple(str(value).lower() for value in values)))
            clauses.append(SQL[operator].format(f"[{slot}]"))
            parameters += values
        return constraints, f"FROM t WHERE {' AND '.join(clauses)}", parameters

    def source(self, url=None):
        """With a URL, from a copy there in which the numbers are SQL's own."""
        (domain,) = self.task.domains
        if url:
            cells = domain.table.columns | {
                slot: [row[at] for row in self.rows]
                for at, slot in enumerate(self.columns)
                if self.columns[slot] is float
            }
            kinds = {slot: sa.Double if self.columns.get(slot) is float else sa.Text for slot in cells}
            columns = (sa.Column(slot, kind) for slot, kind in kinds.items())
            table = sa.Table(self.name, sa.MetaData(), sa.Column("n", sa.Integer, primary_key=True), *columns)
            rows = [dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True)]
            with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
                table.create(connection)
                connection.execute(table.insert(), [row | {"n": n} for n, row in enumerate(rows)])
        return open_sources(self.task, {domain.name: url} if url else None)[domain.name]


@pytest.fixture(scope="module", params=COLUMNS)
def public(request, node_modules, tmp_path_factory):
    table = Public(node_modules / "vega-datasets" / "data" / request.param, tmp_path_factory.mktemp("task"))
    yield table
    table.sql.close()


def in_order(order):
    return f"ORDER BY [{order.slot}] {'DESC' if order.descending else ''} NULLS LAST"


def test_500_random_queries_agree_with_sql(public):
    source, hits = public.source(), 0
    public.rng.seed(0)
    for _ in range(500):
        constraints, where, parameters = public.random_query()
        order = Order(public.rng.choice(public.slots(float, datetime)), public.rng.random() < 0.5)
        (count,) = public.sql.execute(f"SELECT count(*) {where}", parameters).fetchone()
        first = public.sql.execute(f"SELECT rowid - 1 {where} {in_order(order)}, rowid LIMIT 5", parameters)
        found = source.search(constraints, order, limit=5)
        assert (found.count, [(row.number,) for row in found.rows]) == (count, list(first)), constraints
        hits += count > 0
    assert hits > 250


@pytest.mark.parametrize("kept_in", ["memory", "sqlite", "postgres"])
def test_figures_agree_with_sql(public, kept_in, request, tmp_path):
    url = (
        request.getfixturevalue("postgres_url")
        if kept_in == "postgres"
        else f"sqlite:///{tmp_path}/public.db"
    )
    source, rng, hits = public.source(None if kept_in == "memory" else url), public.rng, 0
    rng.seed(1)
    for _ in range(QUERIES):
        constraints, where, parameters = public.random_query(least=0)
        number, category = rng.choice(public.slots(float)), rng.choice(public.slots(str))
        figures = f"SELECT count(*), count([{number}]), total([{number}]) {where}"
        count, known, total = public.sql.execute(figures, parameters).fetchone()
        assert source.search(constraints, limit=0).count == count, constraints
        assert source.amounts(number, constraints) == (known, pytest.approx(total, rel=1e-12)), constraints

        groups = f"SELECT lower([{category}]), count(*) {where} AND [{category}] NOT NULL GROUP BY 1"
        tally = source.tally(category, constraints)
        assert {value.lower(): rows for value, rows in tally.items()} == dict(
            public.sql.execute(groups, parameters)
        ), constraints
        assert list(tally.values()) == sorted(tally.values(), reverse=True)

        one, other = (Order(s, rng.random() < 0.5) for s in rng.sample(public.slots(float, datetime), 2))
        cost = " + ".join(
            f"iif([{each.slot}] ISNULL, 2 * {count}, rank() OVER ({in_order(each)}) - 1)"
            for each in (one, other)
        )
        best = public.sql.execute(f"SELECT rowid - 1 {where} ORDER BY {cost}, rowid LIMIT 3", parameters)
        rows = source.search(constraints, Order(one.slot, one.descending, (other,)), limit=3).rows
        assert [(row.number if kept_in == "memory" else int(row.key),) for row in rows] == list(best)
        hits += known > 0
    assert hits > QUERIES / 2
