import json
import subprocess
import sys
import tomllib

import pytest
from typer.testing import CliRunner

from rejoinder import RejoinderError, check_task, load_task, new_task
from rejoinder.cli import app
from rejoinder.tasks.loading import restore_task, store_task

DOMAIN = '[domains.{}]\ntable = "doctors.csv"\nsearch = ["name"]\n'


def test_every_problem_is_listed_at_once(clinic):
    folder = clinic(
        "name,area,fee\nAda,north,ask\nLi,south,?!\n",
        logs=b'{"turns": [{"speaker": "user", "acts": [["inform", "doctor", "colour", "red"]]}]}\n{oops\n',
        more='labell = "name"\naliases = { aera = ["district"] }\n'
        '[domains.nurse]\ntable = "no.csv"\nsearch = "a"',
    )
    result = CliRunner().invoke(app, ["task", "check", str(folder), "--json"])
    expected = [
        "task.toml: domains.doctor: unknown key 'labell'. Did you mean 'label'",
        "aliases: unknown slot 'aera'",
        "doctors.csv, row 1: unknown column 'phone'",
        "no.csv: no such table",
        "logs.jsonl, line 2",
        "logs.jsonl, line 1: doctor has an unknown slot 'colour'",
        "doctors.csv, row 2: fee is 'ask'",
        "doctors.csv, row 3: fee is '?!'",
    ]
    assert result.exit_code == 1
    for part, problem in zip(expected, json.loads(result.stdout)["problems"], strict=True):
        assert part in problem


def test_training_shows_the_first_problems_and_check_shows_all(clinic):
    folder = clinic("name,area,fee,phone\n" + "a,b,ask,0\n" * 50)
    with pytest.raises(RejoinderError, match="And 30 more"):
        load_task(folder)
    assert len(check_task(folder)["problems"]) == 50


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (DOMAIN.format("Doctor"), "cannot tell it from 'doctor'"),
        (DOMAIN.format("general"), "keep this name for greetings"),
        (DOMAIN.format("d") + 'book = { Name = "text" }', "would mean both"),
        (DOMAIN.format("d") + 'book = { ref = "text" }', "Add wire"),
        (DOMAIN.format("d") + 'book = { day = "colour" }', "give a list of values, or"),
        (DOMAIN.format("d") + "book = { day = [] }", "has no values"),
        ('aliases = { area = ["FEE"] }', "would mean both"),
        ('takes = { day = ["hotel"] }', "unknown domain 'hotel'"),
        ('differ = [["fee", "area"]]', "compared for equality"),
        ('lists = ["fee"]', "cells hold one value"),
        ("ranges = { people = [9, 1] }", "the least and the most"),
        ("ranges = { day = [1, 9] }", "Take it out"),
        ('database = "shop.db"', "give a URL"),
        ('label = "fee"', "cannot name the entities"),
        ('dialogues = "logs.jsonl"', "belongs at the top"),
        ("".join(DOMAIN.format(f"d{n}") for n in range(40)), "41 domains"),
        ("[domains.d]\ntable = 'doctors.csv'\nsearch = " + str([f"c{n}" for n in range(61)]), "61 slots"),
    ],
)
def test_mistakes_in_a_task_file(clinic, more, message):
    assert any(
        "task.toml" in problem and message in problem for problem in check_task(clinic(more=more))["problems"]
    )


def test_bad_phrases_are_a_problem(clinic):
    (problem,) = check_task(clinic(top='phrases = { nonsense = "x" }'))["problems"]
    assert "nonsense" in problem


def test_toml_numbers_times_and_other_letter_case_are_understood(clinic):
    more = DOMAIN.format("lab") + 'request = ["NAME", "phone"]\nbook = { at = [09:05:00], n = [1, 2.5] }'
    lab = load_task(clinic(more=more)).domains[1]
    assert lab.schema.book == {"at": ["09:05"], "n": ["1", "2.5"]}
    assert list(lab.fields) == ["name", "phone", "at", "n"]


def test_a_stored_task_restores_to_the_same_codes(clinic, tmp_path):
    goal = {"doctor": {"search": {"fee": 77.125, "area": "east"}, "book": {"people": 11}}}
    task = load_task(clinic(logs=[{"goal": goal, "turns": [{"speaker": "user", "acts": [["bye"]]}]}]))
    store_task(task, tmp_path / "stored")
    restored = restore_task(tmp_path / "stored")

    def codes(task):
        texts = [[f.vocabulary.text(code + 1) for code in range(len(f.vocabulary))] for f in task.fields]
        return texts, [(f.cells.tolist(), f.choices.tolist()) for f in task.fields]

    assert codes(restored) == codes(task)
    assert restored.dialogues == task.dialogues


def test_new_guesses_a_task_that_loads(tmp_path):
    rows = [
        f"{n};Boat {n};{'red' if n % 2 else 'blue'};{n + 3},50 €;{n % 4};"
        f"2{n % 3}:10;{(22 + n % 3) % 24}:40;0{n}7;R{n}"
        for n in range(9)
    ]
    (tmp_path / "Ferries.csv").write_text(
        "Timetable\n\nid;Vessel name;Colour;Fare;Stars;Leaves;Arrives;Phone;Ref\n" + "\n".join(rows), "utf-8"
    )
    path = new_task(tmp_path)
    assert tomllib.loads(path.read_text("utf-8"))["domains"] == {
        "ferry": {
            "table": "Ferries.csv",
            "label": "Vessel name",
            "key": "id",
            "search": ["Vessel name", "Colour", "Fare", "Stars", "Leaves", "Arrives"],
            "request": ["Fare", "Stars", "Leaves", "Arrives", "Phone", "Ref"],
            "compare": {"Fare": "at most", "Stars": "at least", "Leaves": "at least", "Arrives": "at most"},
            "after": {"Arrives": "Leaves"},
            "wire": {"Ref": "ferry Ref"},
        }
    }
    assert load_task(path).query("ferry", {"fare": "5", "colour": "red"}) == [1]
    with pytest.raises(RejoinderError, match="--force"):
        new_task(tmp_path)


def test_new_recognises_lists_dates_units_and_money(tmp_path):
    rows = [
        f'F{n},"{genres}","{town}, Texas",2{n}/01/2027,9{n} min,"${n + 1},200",{"ask" if n == 3 else n}'
        for n, (genres, town) in enumerate([("Action,Sci-Fi", "Austin"), ("Drama, Action", "Waco")] * 5)
    ]
    (tmp_path / "films.csv").write_text("\n".join(["title,kind,place,shown,runtime,budget,fee", *rows]))
    task = load_task(new_task(tmp_path))
    (film,) = task.domains
    assert [film.fields[slot].kind for slot in ("kind", "place", "shown", "runtime", "budget", "fee")] == [
        "list", "text", "date", "number", "number", "number",
    ]  # fmt: skip
    assert task.query("film", {"kind": "sci-fi", "budget": "4000", "runtime": "95"}) == [0, 2]
    assert "row 5: fee is 'ask'" in "".join(task.notes)


def test_dates_that_can_be_read_in_two_ways_are_not_guessed(clinic):
    table = "name,area,fee,phone\nAda,x,01/02/2027,1\nLi,x,03/01/2027,2\n"
    assert 'Add dates = "day first"' in check_task(clinic(table))["problems"][0]
    for order, rows in (("day first", [1]), ("month first", [0])):
        task = load_task(clinic(table, more=f'dates = "{order}"'))
        assert task.query("doctor", {"fee": "2027-01-15"}) == rows


def test_a_stored_task_keeps_its_questions_and_answers(clinic, tmp_path):
    (tmp_path / "faq.csv").write_text("Question,Answer\nIs there parking?,Behind the clinic.\n")
    store_task(load_task(clinic(top='faq = "faq.csv"')), tmp_path / "stored")
    assert restore_task(tmp_path / "stored").faq == [("Is there parking?", "Behind the clinic.")]


def test_new_keeps_odd_names_as_text(tmp_path):
    (tmp_path / 'my "things".json').write_text(json.dumps([{"name": "a", 'x"]\n[evil': "b\\"}]))
    (tmp_path / "general.csv").write_text("name\nb\n")
    task = load_task(new_task(tmp_path, out=tmp_path / "elsewhere" / "t.toml"))
    assert [list(domain.fields) for domain in task.domains] == [["name"], ["name", 'x"] [evil']]


def test_new_and_check_do_not_import_jax(tmp_path):
    (tmp_path / "rooms.csv").write_text("name,floor\nA,1\nB,1\n")
    script = """
import sys
from rejoinder.cli import app
for command in ("new", "check"):
    app(["task", command, sys.argv[1]], standalone_mode=False)
assert "jax" not in sys.modules
"""
    done = subprocess.run(
        [sys.executable, "-c", script, tmp_path], capture_output=True, text=True, check=True
    )
    assert done.stdout.count("room: 2 rows of rooms.csv") == 2


def test_a_timetable_is_labelled_by_its_codes_and_a_capacity_is_a_least(tmp_path):
    rows = [f"C{100 + n},{('Ash', 'Elm')[n % 2]},{2 + n % 4}" for n in range(60)]
    (tmp_path / "coach.csv").write_text("\n".join(["service,from,berths", *rows]))
    new_task(tmp_path)
    schema = load_task(tmp_path).domains[0].schema
    assert (schema.label, schema.compare) == ("service", {"berths": "at least"})


def test_a_draft_searches_by_an_events_date_and_takes_stock_as_a_bound_and_bedrooms_as_exact(tmp_path):
    rows = "".join(f"Show {'ABCDEF'[n]},2027-03-1{n},{n + 3},{n % 2 + 1}\n" for n in range(6))
    (tmp_path / "shows.csv").write_text("name,date,tickets left,bedrooms\n" + rows)
    new_task(tmp_path)
    schema = load_task(tmp_path).domains[0].schema
    assert {"date", "bedrooms"} <= set(schema.search) and schema.compare == {"tickets left": "at least"}
