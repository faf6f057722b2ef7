"""One contract for every source of rows, checked against a plain reading of the same values."""

import csv
import os
import random
import sqlite3
from contextlib import closing
from datetime import date, time, timedelta
from decimal import Decimal
from functools import reduce
from operator import or_

import numpy as np
import pytest
import sqlalchemy as sa

from rejoinder import RejoinderError, check_task, load_task, new_task
from rejoinder.agent.sources import open_sources, sql_columns
from rejoinder.agent.sources.base import SourceDownError
from rejoinder.experiments.benchmark.sources import benchmark_sources
from rejoinder.tasks.constraints import Constraint, Order
from rejoinder.tasks.loading import restore_task, store_task
from rejoinder.tasks.tables import database, index
from rejoinder.tasks.tables.operators import clauses_of

TASK = """name = "cinema"
synonyms = {{ harbour = ["port"] }}
[domains.show]
{where}
key = "id"
search = ["name", "area", "genres", "price", "seats", "leaves", "arrives", "opened", "dubbed"]
request = ["level", "fare", "rating"]
lists = ["genres"]
after = {{ arrives = "leaves" }}
[domains.show.compare]
price = "at most"
seats = "at least"
leaves = "at least"
arrives = "at most"
opened = "at most"
"""
WORDS = ["Red", "Café", "Moon", "O'Hara", "100%", "Redder", "Fox"]
AREAS = {"harbour": ["harbour", "Harbour", "HARBOUR"], "old town": ["old town", "Old Town"], "zoë": ["Zoë"]}
SAID = {"harbour": ["port", "Harbour"], "old town": ["old-town"], "zoë": ["zoe", "ZOË"], "moon": ["moon"]}
GENRES = ["Action", "Sci-Fi", "Drama", "Docu Drama"]
LEVELS = ["cheap", "moderate", "expensive"]
TYPES = {
    "id": sa.Integer, "name": sa.Text, "area": sa.Text, "genres": sa.Text, "price": sa.Numeric(6, 2),
    "seats": sa.Integer, "leaves": sa.Time, "arrives": sa.Text, "opened": sa.Date, "dubbed": sa.Boolean,
    "level": sa.Enum(*LEVELS, name="level"), "fare": sa.Text, "rating": sa.REAL,
}  # fmt: skip


def clock(minutes):
    return time(minutes // 60 % 24, minutes % 60)


def made_up_rows(count=300):
    """Pairs of a row as it is stored, and what its cells mean."""
    rng = random.Random(0)
    for number in range(count):
        leaves = rng.randrange(300, 1440, 35)
        meant = {
            "name": " ".join(rng.sample(WORDS, 2)), "area": rng.choice(list(AREAS)),
            "genres": rng.sample(GENRES, rng.randint(1, 3)), "price": Decimal(rng.randrange(40)) / 4,
            "seats": rng.randrange(-2, 9), "leaves": leaves, "arrives": leaves + rng.choice([45, 170]),
            "opened": date(2025, 11, 1) + timedelta(rng.randrange(0, 120, 7)), "dubbed": rng.random() < 0.5,
            "level": rng.randrange(3), "fare": rng.choice([950, 1200, 80]),
            "rating": rng.randrange(38, 45) / 10,
        }  # fmt: skip
        stored = meant | {
            "area": rng.choice(AREAS[meant["area"]]),
            "genres": rng.choice([",", ", ", "|"]).join(meant["genres"]),
            "leaves": clock(leaves), "arrives": f"{clock(meant['arrives']):%H:%M}",
            "level": LEVELS[meant["level"]], "fare": f"£{meant['fare']:,.2f}",
        }  # fmt: skip
        for slot in (slot for slot in meant if slot not in ("name", "leaves") and rng.random() < 0.1):
            meant[slot], stored[slot] = (
                None,
                rng.choice([None, "", "n/a"]) if TYPES[slot] is sa.Text else None,
            )
        yield {"id": number + 1} | stored, meant


STORED, MEANT = zip(*made_up_rows(), strict=True)
ORDERED = {
    "price": (lambda rng: Decimal(rng.randrange(80)) / 8, lambda n: f"{n:.4f}"),
    "seats": (lambda rng: rng.randrange(-6, 20) / 2, str),
    "leaves": (lambda rng: rng.randrange(300, 1440, 5), lambda n: f"{clock(n):%H:%M}"),
    "arrives": (lambda rng: rng.randrange(300, 1440, 5), lambda n: f"{clock(n):%H:%M}"),
    "opened": (lambda rng: date(2025, 11, 1) + timedelta(rng.randrange(120)), str),
    "level": (lambda rng: rng.randrange(3), LEVELS.__getitem__),
    "fare": (lambda rng: rng.choice([80, 500, 950, 1200]), "{} pounds".format),
    "rating": (lambda rng: rng.randrange(38, 45) / 10, str),
}
TESTS = {
    "at least": lambda cell, a, b: cell >= a, "at most": lambda cell, a, b: cell <= a,
    "above": lambda cell, a, b: cell > a, "below": lambda cell, a, b: cell < a,
    "between": lambda cell, a, b: a <= cell <= b, "is": lambda cell, a, b: cell == a,
    "any of": lambda cell, a, b: cell in (a, b), "is not": lambda cell, a, b: cell not in (a, b),
}  # fmt: skip


def random_constraint(rng, slots):
    """With its plain meaning, as a test of a cell that is not blank."""
    slot = rng.choice(slots)
    operator = rng.choice(list(TESTS) if slot in ORDERED else ["is", "any of", "is not"])
    size = 2 if operator in ("between", "any of", "is not") else 1
    if slot == "name":
        words = rng.sample(WORDS, rng.randint(1, 2))
        said = " ".join(words).lower().replace("é", "e")
        return Constraint(slot, "contains", (said,)), lambda cell: set(words) <= set(cell.split())
    if slot == "genres":
        items = rng.sample(GENRES, size)
        constraint = Constraint(slot, operator, tuple(item.lower().replace("-", " ") for item in items))
        return constraint, lambda cell: bool(set(items) & set(cell)) != (operator == "is not")
    draw, write = (
        ORDERED.get(slot)
        or {
            "area": (lambda rng: rng.choice(list(SAID)), lambda area: rng.choice(SAID[area])),
            "dubbed": (lambda rng: rng.random() < 0.5, lambda flag: "yes" if flag else "no"),
        }[slot]
    )
    ends = sorted(draw(rng) for _ in range(size))
    return Constraint(slot, operator, tuple(map(write, ends))), lambda cell: TESTS[operator](
        cell, ends[0], ends[-1]
    )


def random_queries(count, slots):
    rng = random.Random(1)
    for _ in range(count):
        drawn = [random_constraint(rng, slots) for _ in range(rng.randrange(4))]
        rows = [
            n
            for n, row in enumerate(MEANT)
            if all(row[c.slot] is not None and f(row[c.slot]) for c, f in drawn)
        ]
        yield [constraint for constraint, _ in drawn], rows, rng


def fill(url, rows=STORED):
    table = sa.Table(
        "shows", sa.MetaData(), *(sa.Column(n, t, primary_key=n == "id") for n, t in TYPES.items())
    )
    engine = sa.create_engine(url, poolclass=sa.NullPool)
    with engine.begin() as connection:
        table.create(connection, checkfirst=True)
        connection.execute(table.insert(), list(rows))
    return engine


def write_task(folder, where):
    (folder / "task.toml").write_text(TASK.format(where=where))
    return load_task(folder)


def write_csv(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(TYPES))
        writer.writeheader()
        writer.writerows(rows)


@pytest.fixture(params=["sqlite", "postgres"])
def shop(request, tmp_path, monkeypatch):
    """A task on a database, and an engine that may write to it."""
    url = (
        request.getfixturevalue("postgres_url")
        if request.param == "postgres"
        else f"sqlite:///{tmp_path}/s.db"
    )
    monkeypatch.setenv("SHOP", url)
    engine = fill(url)
    return write_task(tmp_path, 'database = "$SHOP"\ntable = "shows"'), engine


@pytest.fixture
def in_memory(tmp_path):
    write_csv(tmp_path / "shows.csv", STORED)
    return write_task(tmp_path, 'table = "shows.csv"')


def matching_rows(domain, constraints):
    """As the simulator's index finds them."""
    first = domain.searched[0]
    rows = index.rows_meeting(first.bitsets, first.ordered, np.int32(0))
    for constraint in constraints:
        each = domain.require(constraint.slot, "query")
        for wishes in clauses_of(each, constraint):
            met = index.rows_meeting(each.bitsets, each.ordered, np.array(wishes, int))
            rows &= reduce(or_, met, rows * 0)
    return index.row_numbers(rows).tolist()


def assert_contract(source, count=250, slots=tuple(MEANT[0])):
    found_some = 0
    for constraints, rows, rng in random_queries(count, slots):
        order = rng.choice([None, Order(rng.choice([s for s in ORDERED if s in slots]), rng.random() < 0.5)])
        if order:
            known = [n for n in rows if MEANT[n][order.slot] is not None]
            known.sort(key=lambda n: MEANT[n][order.slot], reverse=order.descending)
            rows = known + [n for n in rows if n not in known]
        limit, offset = rng.choice([1, 5]), rng.choice([0, 0, 3, max(len(rows) - 4, 0)])
        found = source.search(constraints, order, limit, offset)
        expected = [str(n + 1) for n in rows[offset : offset + limit]]
        assert (found.count, [row.key for row in found.rows]) == (len(rows), expected), (constraints, order)
        other = rng.randrange(len(MEANT))
        assert (source.get(str(other + 1), constraints) is not None) == (other in rows), constraints
        found_some += bool(rows)
    assert found_some > count / 2
    assert {genre.lower() for genre in source.values("genres", 9)} == set(map(str.lower, GENRES))
    assert len(source.values("area", 9)) == 3
    assert source.get("no such key") is None


def test_contract_in_memory(in_memory, monkeypatch):
    monkeypatch.setattr("rejoinder.agent.sources.memory._MANY", 20)
    assert_contract(open_sources(in_memory)["show"])
    assert_contract(open_sources(in_memory, {"show": STORED})["show"])


def test_contract_in_the_simulators_index(in_memory):
    (domain,) = in_memory.domains
    for constraints, rows, _ in random_queries(250, [each.slot for each in domain.searched]):
        assert matching_rows(domain, constraints) == rows, constraints


def test_contract_in_sql(shop):
    assert_contract(open_sources(shop[0])["show"])


def test_contract_in_a_large_sql_table(shop, monkeypatch):
    """Its distinct cells are kept for a while, or are too many to list."""
    monkeypatch.setattr(sql_columns, "SNAPSHOT_ROWS", 10)
    assert_contract(open_sources(shop[0])["show"], 100)
    monkeypatch.setattr(sql_columns, "MOST_CELLS", 20)
    assert_contract(open_sources(shop[0])["show"], 100, ("name", "genres", "price", "opened"))


def test_every_turn_sees_the_present_rows(shop):
    task, engine = shop
    source, new = open_sources(task)["show"], [Constraint("area", "is", ("new quay",))]
    first = source.search([]).rows[0]
    assert source.search(new).count == 0
    with engine.begin() as connection:
        connection.exec_driver_sql("UPDATE shows SET area = 'New-Quay', price = 7.5 WHERE id = 2")
        connection.exec_driver_sql("DELETE FROM shows WHERE id = 1")
    (row,) = source.search(new).rows
    assert (row.key, row.cells["area"], float(row.cells["price"])) == ("2", "New-Quay", 7.5)
    assert source.get(first.key) is None


@pytest.mark.parametrize("most_cells", [2, 10_000])
def test_a_users_words_stay_values(shop, monkeypatch, most_cells):
    monkeypatch.setattr(sql_columns, "MOST_CELLS", most_cells)
    source = open_sources(shop[0])["show"]
    for text in (
        "x' OR '1'='1",
        "'; DROP TABLE shows; --",
        "%",
        ".*",
        "(",
        "a\0b",
        "\ud800",
        "1e999",
        "9" * 40,
    ):
        for slot in MEANT[0]:
            assert not any(
                source.search([Constraint(slot, how, (text,))]).count for how in ("is", "contains")
            )
    assert source.get("1 OR 1=1") is None
    assert source.search([]).count == len(STORED)


def test_the_connection_cannot_write(shop):
    with pytest.raises(RejoinderError, match=r"read-?only"):
        database.SqlTable("$SHOP", "shows").read(lambda own: own.exec_driver_sql("DELETE FROM shows"))


@pytest.mark.parametrize("postgres", ["SQL_ASCII"], indirect=True)
def test_a_database_that_declares_no_encoding_is_read_as_utf8(postgres_url, tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP", postgres_url)
    fill(f"{postgres_url}?client_encoding=utf8")
    source = open_sources(write_task(tmp_path, 'database = "$SHOP"\ntable = "shows"'))["show"]
    assert_contract(source, 20)


def test_an_outage_passes_and_shows_no_credential(postgres_url, tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("SHOP", postgres_url)
    url = fill(postgres_url).url
    store_task(write_task(tmp_path, 'database = "$SHOP"\ntable = "shows"'), tmp_path / "run")
    source = open_sources(restore_task(tmp_path / "run"))["show"]
    assert source.search([]).count == len(STORED)
    admin = sa.create_engine(
        os.environ["REJOINDER_POSTGRES"], isolation_level="AUTOCOMMIT", poolclass=sa.NullPool
    )
    with admin.connect() as connection:
        cut = f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{url.database}'"
        connection.exec_driver_sql(cut)
        assert source.search([]).count == len(STORED)
        connection.exec_driver_sql(f"ALTER DATABASE {url.database} ALLOW_CONNECTIONS false")
        connection.exec_driver_sql(cut)
        with pytest.raises(SourceDownError) as down:
            source.search([])
        connection.exec_driver_sql(f"ALTER DATABASE {url.database} ALLOW_CONNECTIONS true")
    assert source.search([]).count == len(STORED)
    assert "cannot be read" in caplog.text
    assert url.password not in str(down.value) + caplog.text + (tmp_path / "run" / "task.json").read_text(
        "utf-8"
    )


@pytest.mark.parametrize(
    "url", ["postgresql://me:hunter2@127.0.0.1:1/shop", "postgresql:///shop?password=hunter2"]
)
def test_a_password_in_the_task_file_is_refused_before_any_connection(tmp_path, url):
    (tmp_path / "task.toml").write_text(TASK.format(where=f'database = "{url}"\ntable = "shows"'))
    (problem,) = check_task(tmp_path)["problems"]
    assert "environment variable" in problem
    assert "hunter2" not in problem


def test_a_sqlite_file_is_drafted_sampled_and_found_from_anywhere(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "SNAPSHOT_ROWS", 100)
    fill(f"sqlite:///{tmp_path}/s.db")
    with closing(sqlite3.connect(tmp_path / "s.db")) as connection:
        connection.execute(
            "CREATE VIEW bargains AS SELECT name, area, price * 2 AS price FROM shows WHERE price < 2"
        )
    monkeypatch.chdir(tmp_path)
    with pytest.raises(RejoinderError, match=r"name the tables.*shows, bargains"):
        new_task("s.db")
    task = load_task(new_task("s.db", "shows", "bargains"))
    assert "sees 100 of its 300 rows" in "".join(task.notes)
    monkeypatch.chdir(tmp_path.parent)
    sources = open_sources(task)
    assert sources["show"].search([]).count == 300
    (row,) = sources["bargain"].search([Constraint("price", "above", ("3",))], Order("price")).rows
    assert (row.cells["price"], sources["bargain"].get(row.key)) == ("3.5", row)
    (tmp_path / "s.db").unlink()
    with pytest.raises(SourceDownError):
        sources["show"].search([])
    assert not (tmp_path / "s.db").exists()


def test_a_fraction_equals_what_is_told_of_it(tmp_path):
    with closing(sqlite3.connect(tmp_path / "s.db")) as connection, connection:
        connection.execute("CREATE TABLE inns (name TEXT, rating REAL)")
        connection.execute("INSERT INTO inns VALUES ('A', 13.0 / 3), ('B', 14.0 / 3)")
    source = open_sources(load_task(new_task(tmp_path / "s.db")))["inn"]
    told = (source.search([]).rows[0].cells["rating"],)
    assert [source.search([Constraint("rating", how, told)]).count for how in ("is", "above")] == [1, 1]


def test_a_file_is_read_again_when_it_changes(in_memory, tmp_path, caplog):
    path = tmp_path / "now.csv"
    write_csv(path, STORED[:3])
    source = open_sources(in_memory, {"show": path})["show"]
    before, rows = source.version(), source.search([], limit=3).rows
    write_csv(path, STORED[2:4])
    assert (source.get(rows[0].key), source.get(rows[2].key).cells) == (None, rows[2].cells)
    assert source.version() != before
    write_csv(path, [STORED[2] | {"price": "ask"}, STORED[3]])
    assert source.get(rows[2].key).cells["price"] == "ask"
    assert source.get(rows[2].key, [Constraint("price", "at most", ("99",))]) is None
    assert "row 2: price is 'ask'" in caplog.text
    with pytest.raises(RejoinderError, match="row 2: price is 'ask'"):
        open_sources(in_memory, {"show": path})
    path.write_text("")
    with pytest.raises(SourceDownError):
        source.get(rows[2].key)
    write_csv(path, STORED)
    assert source.search([]).count == len(STORED)


def test_without_a_key_a_row_is_never_taken_for_its_namesake(clinic):
    task = load_task(clinic())
    north, south, li = ({"name": n, "area": a, "fee": 1, "phone": ""} for n, a in ("An", "As", "Ls"))

    def source(*rows):
        return open_sources(task, {"doctor": rows})["doctor"]

    keys = [row.key for row in source(north, south, li).search([], limit=3).rows]
    later = source(li | {"fee": 2}, south)
    assert [row and row.cells["fee"] for row in map(later.get, keys)] == [None, "1", "2"]


def test_a_year_or_a_month_stands_for_all_its_days(in_memory):
    source, days = open_sources(in_memory)["show"], [row["opened"] for row in MEANT if row["opened"]]
    assert source.search([Constraint("opened", "above", ("2025",))]).count == sum(d.year > 2025 for d in days)
    assert source.search([Constraint("opened", "is", ("2026-01",))]).count == sum(d.month == 1 for d in days)


def test_the_benchmark_runs_and_cleans_up(town_run, postgres_url):
    found = benchmark_sources(
        town_run, postgres_url, conversations=2, in_memory=(20, 40), in_postgres=(20, 40)
    )
    assert [found[where]["large"]["rows"] for where in ("memory", "postgres")] == [40, 40]
    assert sa.inspect(sa.create_engine(postgres_url, poolclass=sa.NullPool)).get_schema_names() == [
        "information_schema",
        "public",
    ]


@pytest.mark.parametrize("ending", ["\n", ""])
def test_a_file_that_is_cut_in_mid_row_is_not_served(clinic, tmp_path, ending, caplog):
    path, header = tmp_path / "now.csv", "name,area,fee,phone\n"
    whole = f"{header}Ada,north,45,01632 960001\nLi,south,60,01632 960002"
    path.write_text(whole + ending)
    source = open_sources(load_task(clinic()), {"doctor": path})["doctor"]

    def phones():
        return [row.cells["phone"][-6:] for row in source.search([], limit=9).rows]

    for cut in (whole[:-3], whole[:-15], whole[:35], f"{whole}\nZoe,nor"):
        path.write_text(cut)
        assert phones() == ["960001", "960002"]
    assert "ends in mid-row" in caplog.text
    path.write_text(f"{header}Zoe,north,50,01632 960003{ending}")
    assert phones() == ["960003"]


@pytest.mark.parametrize("most_cells", [1, 10_000])
def test_postgres_types_are_read_alike_for_training_and_live(postgres_url, tmp_path, monkeypatch, most_cells):
    monkeypatch.setenv("SHOP", postgres_url)
    monkeypatch.setattr(sql_columns, "MOST_CELLS", most_cells)
    with sa.create_engine(postgres_url, poolclass=sa.NullPool).begin() as connection:
        connection.exec_driver_sql("""
            CREATE EXTENSION citext;
            CREATE TABLE kept (name text, starts timestamptz, city citext, doors timetz, lasts interval,
                               tags text[], extras jsonb, until date, price float8, code char(5));
            INSERT INTO kept VALUES
              ('A', '2027-03-01 20:00+00', 'Oslo', '09:30+00', '90 min', '{jazz,"big band"}',
               '["bar", "lift"]', 'infinity', 'infinity', 'ab'),
              ('B', '2027-03-01 10:00+00', 'OSLO', '19:00+09', '1 day', '{jazz}',
               '["bar"]', '2027-05-01', 9, 'cd'),
              ('C', NULL, 'Bergen', NULL, NULL, '{folk,NULL}', 'null', '-infinity', 'NaN', NULL);
            CREATE MATERIALIZED VIEW gigs AS SELECT * FROM kept
        """)
    with pytest.raises(RejoinderError, match="kept, gigs"):
        new_task("$SHOP", out=tmp_path)
    (tmp_path / "task.toml").write_text("""name = "gigs"
        timezone = "Asia/Tokyo"
        [domains.gig]
        database = "$SHOP"
        table = "gigs"
        search = ["name", "starts", "city", "doors", "lasts", "tags", "extras", "until", "price", "code"]
        lists = ["tags", "extras"]""")
    task = load_task(tmp_path)
    source, snapshot = open_sources(task)["gig"], task.domains[0].table.columns
    rows = source.search([], limit=3).rows
    assert {slot: [row.cells[slot] for row in rows] for slot in snapshot} == snapshot
    assert list(rows[0].cells.values())[1:] == [
        "2027-03-02 05:00", "Oslo", "18:30", "90 minutes", "jazz, big band", "bar, lift", "", "", "ab",
    ]  # fmt: skip
    cases = {
        ("starts", "is", "2027-03-02"): "A", ("city", "is", "oslo"): "AB", ("city", "is not", "oslo"): "C",
        ("lasts", "at most", "100"): "A", ("tags", "is", "jazz"): "AB", ("tags", "is", "big band"): "A",
        ("extras", "is", "lift"): "A", ("extras", "is not", "lift"): "B",
        ("until", "above", "2027-01-01"): "B", ("price", "above", "1"): "B", ("code", "is", "ab"): "A",
    }  # fmt: skip
    if most_cells > 1:  # a column of clock times has few cells
        cases |= {("doors", "is", "18:30"): "A", ("doors", "above", "18:45"): "B"}
    for (slot, operator, value), names in cases.items():
        found = source.search([Constraint(slot, operator, (value,))], limit=3).rows
        assert "".join(row.key for row in found) == names, (slot, operator)
    assert source.search([], Order("lasts", descending=True)).rows[0].key == "B"
    assert source.amounts("lasts", []) == (2, 1530)
