"""Words, owners and links in every source, and how task files declare them."""

import csv
import shutil
from pathlib import Path

import pytest
import sqlalchemy as sa

from rejoinder import check_task, load_task, new_task
from rejoinder.agent.sources import open_sources, sql_columns
from rejoinder.tasks.constraints import Constraint, Order

ORDERS = Path(__file__).parents[2] / "examples" / "orders"
FILMS = [
    ("Toy Story", "Toys come alive whenever their owner leaves the room, and have the time of their lives."),
    ("Toy Story 2", "The toys travel across town to save a friend from a collector, just in time."),
    ("Looper", "A hired gun learns of a future in which time travelling is used by the mob to hide crimes."),
    ("Primer", "Four friends in a garage stumble on time travel, and regret it."),
    ("Amélie", "A shy waitress in Montmartre quietly mends the lives of those around her."),
    ("The Universe", ""),
    ("University Stories", "Students swap the tallest of tales through one long night in a locked library."),
]


@pytest.fixture(params=["memory", "file", "sqlite", "postgres", "large sqlite", "large postgres"])
def sources_of(request, tmp_path, monkeypatch):
    """Opens a folder's task, with its tables kept in one of the ways."""
    if "large" in request.param:
        monkeypatch.setattr(sql_columns, "MOST_CELLS", 2)

    def open_task(folder):
        task = load_task(folder)
        files = {domain.name: folder / domain.schema.table for domain in task.domains if domain.has_table}
        if request.param in ("memory", "file"):
            return open_sources(task, files if request.param == "file" else None)
        is_postgres = "postgres" in request.param
        url = request.getfixturevalue("postgres_url") if is_postgres else f"sqlite:///{tmp_path}/rows.db"
        text = sa.Text() if is_postgres else sa.Text(collation="NOCASE")
        for file in files.values():
            rows = list(csv.DictReader(file.read_text("utf-8").splitlines()))
            table = sa.Table(file.stem, sa.MetaData(), *(sa.Column(name, text) for name in rows[0]))
            with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
                table.create(connection)
                connection.execute(table.insert(), rows)
        return open_sources(task, dict.fromkeys(files, url))

    return open_task


@pytest.fixture
def orders(tmp_path):
    return shutil.copytree(ORDERS, tmp_path / "orders")


def edit(path, old, new):
    assert old in path.read_text("utf-8")
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")


def test_words_are_found_in_any_form_and_descriptions_are_ranked(sources_of, tmp_path):
    with (tmp_path / "films.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("title", "plot"), *FILMS])
    films = sources_of(new_task(tmp_path / "films.csv").parent)["film"]

    def titles(slot, operator, *values, order=None):
        found = films.search([Constraint(slot, operator, values)], order, limit=9)
        assert found.count == len(found.rows)
        return [row.cells["title"] for row in found.rows]

    assert set(titles("title", "contains", "story")) == {"Toy Story", "Toy Story 2", "University Stories"}
    assert set(titles("title", "contains", "universes", "amelie")) == {"The Universe", "Amélie"}
    assert set(titles("title", "lacks", "toy stories", "looper", "universe", "primers")) == {
        "Amélie",
        "University Stories",
    }
    assert titles("plot", "contains", "about time travellers") == ["Primer", "Looper", "Toy Story 2"]
    assert titles("plot", "contains", "time travel", order=Order("title"))[0] == "Looper"
    assert set(titles("plot", "lacks", "time")) == {"Amélie", "University Stories"}
    assert titles("plot", "contains", "the") == []


def test_a_caller_sees_their_own_rows_and_nobody_sees_the_rest(sources_of, orders):
    edit(orders / "orders.csv", "A1009,c71", "A1009,C17")
    edit(orders / "orders.csv", "A1006,c63", "A1006,")
    edit(orders / "orders.csv", "A1003,c58", "A1003,7")
    sources = sources_of(orders)
    own = sources.seen_by({"customer": "c17"})["order"]
    assert [row.key for row in own.search([], limit=9).rows] == ["A1001", "A1004", "A1007"]
    assert [row.key for row in own.search([], Order("total", False, (Order("placed", True),))).rows] == [
        "A1007"
    ]
    assert own.search([Constraint("item", "contains", ("lamp",))]).count == 1
    assert own.search([Constraint("item", "is not", ("floor lamp",))]).count == 2
    assert (own.get("A1002"), own.get("A1004").cells["item"]) == (None, "desk chair")
    assert set(own.values("status", 9)) == {"collected", "ready", "on its way"}
    assert own.tally("branch", []) == {"Riverside": 2, "Market Square": 1}
    assert own.amounts("total", []) == (3, 531)
    assert sources.seen_by({"customer": 7})["order"].search([]).rows[0].key == "A1003"

    strangers = [
        "",
        " ",
        "n/a",
        None,
        True,
        ["c17"],
        {"c17": 1},
        "c17 ",
        "c1_",
        "%",
        "c17' OR '1'='1",
        "07",
        "a\0",
    ]
    for seen in (sources, *(sources.seen_by({"customer": stranger}) for stranger in strangers)):
        source = seen["order"]
        assert source.search([]) == (0, [])
        assert (source.get("A1001"), source.values("item", 9), source.tally("item", [])) == (None, [], {})
        assert source.amounts("total", []) == (0, 0)
        assert seen["branch"].search([]).count == 3


def test_a_link_is_shown_and_searched_by_name(sources_of, orders):
    edit(orders / "orders.csv", "£62.00,B2", "£62.00,Riverside")
    edit(orders / "orders.csv", "£340.00,B1", "£340.00,B9")
    own = sources_of(orders).seen_by({"customer": "c17"})["order"]
    assert [(row.cells["branch"], row.links) for row in own.search([], limit=9).rows] == [
        ("B9", {}),
        ("Riverside", {"branch": "B2"}),
        ("Riverside", {"branch": "B2"}),
    ]
    cases = [("is", "riverside"), ("is not", "Riverside"), ("contains", "market"), ("is", "Mars")]
    assert [own.search([Constraint("branch", how, (text,))]).count for how, text in cases] == [2, 1, 0, 0]


def test_task_new_proposes_the_owner_and_the_link(orders):
    schema = load_task(new_task(orders, force=True)).schema.domains["order"]
    assert (schema.owner, schema.links, schema.label) == ("customer", {"branch": "branch"}, "order")
    assert "customer" not in schema.columns


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ('owner = "customer"', 'owner = "costumer"', "orders.csv, row 1: unknown column 'costumer'"),
        ('owner = "customer"', 'owner = ""', "domains.order: owner: name the column"),
        (
            'branch = "branch" }',
            'branch = "brunch" }',
            "domains.order: links.branch: unknown domain 'brunch'",
        ),
        ("links = { branch", "links = { shop", "domains.order: links: unknown column 'shop'"),
        ("links = { branch", "links = { order", "domains.order: links: 'order' is a list, a bound or the"),
        ('{ branch = "branch" }', '"branch"', "domains.order: links: give each column with the domain"),
        ('key = "id"', 'links = { phone = "order" }', "domains.branch: links.phone: it names private rows"),
        ("takes = {", 'owner = "customer"\ntakes = {', "domains.damage report: `owner` and `links` name"),
    ],
)
def test_a_bad_look_up_is_explained_with_its_place(orders, old, new, problem):
    edit(orders / "task.toml", old, new)
    assert problem in check_task(orders)["problems"][0]


def test_rows_that_nobody_can_reach_are_noted(orders):
    assert check_task(orders)["notes"] == []
    edit(orders / "orders.csv", "A1002,c42", "A1002,")
    edit(orders / "orders.csv", "A1004,c17", "A1004,C17")
    edit(orders / "orders.csv", "£54.00,B3", "£54.00,B9")
    blank, twice, stray = check_task(orders)["notes"]
    assert "row 3: no customer" in blank
    assert "rows 2, 5: 'c17' and 'C17' count as two owners" in twice
    assert "row 10: branch is 'B9', which names no branch" in stray
