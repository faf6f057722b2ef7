import zipfile

import pytest

from rejoinder import RejoinderError, check_task, load_task, new_task
from rejoinder.tasks.constraints import Constraint
from rejoinder.tasks.loading import restore_task, store_task
from rejoinder.tasks.schema.definition import DomainSchema
from rejoinder.tasks.tables import files as tables
from rejoinder.tasks.tables.columns import Column
from rejoinder.tasks.tables.files import parse_table, read_table, table_from_rows

CLEAN = "name,area,fee,phone\nAda,north,45.50,0101\nZoë,south,1200,0102\nLi,south,,\n"
COLUMNS = {
    "name": ["Ada", "Zoë", "Li"],
    "area": ["north", "south", "south"],
    "fee": ["45.50", "1200", ""],
    "phone": ["0101", "0102", ""],
}
SAVED = {
    "byte-order mark": "\ufeff" + CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "title": "Our doctors,,,\n,,,\n" + CLEAN,
    "title with the other separator": "Doctors, north, south\n\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("\nZ", "\n,,,\n  \nZ") + ",,,\n",
    "spaces": CLEAN.replace(",", " ,\u00a0 "),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "decomposed accent": CLEAN.replace("ë", "e\u0308"),
    "control characters": CLEAN.replace("Ada", "\x1b[31mAda\x1b[0m\0"),
    "two exports joined": CLEAN.replace("\nLi", "\nname,area,fee,phone\nLi"),
    "short row": CLEAN.replace("south,,", "south"),
    "totals": CLEAN + "Total,,1245.50,\n",
    "totals and a remark": CLEAN + "Total,,1245.50,\nExported 1 Jan,,,\n",
    "an average": CLEAN + "Average,,622.75,\n",
    "a remark": CLEAN + "Prices include VAT,,,\n",
    "a subtotal": CLEAN.replace("\nZ", "\nSubtotal,,45.50,\nZ"),
    "pandas' index": "".join(f"{n - 1 if n else ''},{row}\n" for n, row in enumerate(CLEAN.split())),
    "unnamed columns": CLEAN.replace("\n", ",,\n").replace("0101,,", "0101,x,ask first"),
    "no units": CLEAN.replace("\nAda", "\n,,-,\nAda"),
    "units": CLEAN.replace("\nAda", "\n,,(pounds),\nAda"),
    "phones kept as text": CLEAN.replace("0101", "'0101").replace("0102", '="0102"'),
    "phones kept as text, in quotes": CLEAN.replace("0101", '"=""0101"""'),
    "a title in the middle": ",Our doctors,,\n" + CLEAN,
    "a title and a date": "Our doctors,,,January\n" + CLEAN,
    "a caption": "Report:,Doctors,,\n" + CLEAN,
}


@pytest.mark.parametrize("how", SAVED)
@pytest.mark.parametrize("slots", [None, list(COLUMNS)])
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, how, slots):
    (tmp_path / "t.CSV").write_bytes(SAVED[how].encode())
    assert read_table(tmp_path / "t.CSV", slots).columns == COLUMNS


def test_columns_are_found_in_any_case_and_order():
    assert parse_table("PHONE, Price_Range\n01,low", "t.csv", ["price range"]).columns == {
        "price range": ["low"]
    }


def test_a_whole_row_that_is_called_total_is_an_entity():
    assert parse_table("name,area\nShell,north\nTotal,south", "t.csv").rows == 2


@pytest.mark.parametrize(
    "text",
    [
        ",name,fee\n0,Zoe,45\n1,Li,80",
        "name,fee,,\nZoe,45,x,ask first\nLi,80,,",
        "name,fee\nZoe,45\nLi,80\nSum,125",
    ],
)
def test_a_narrow_table(text):
    assert parse_table(text, "t.csv").columns == {"name": ["Zoe", "Li"], "fee": ["45", "80"]}


@pytest.mark.parametrize("last", ["Dr Amara Okafor,,", "Total Recall,sci-fi,", "Unknown,,2011"])
def test_a_last_row_with_blanks_is_an_entity(last):
    assert parse_table(f"name,genre,year\nUp,family,2009\n{last}", "t.csv").rows == 2


@pytest.mark.parametrize(
    ("header", "names"),
    [
        (
            "name,price,,day,\n,adult,child,from,to",
            ["name", "price adult", "price child", "day from", "day to"],
        ),
        (
            ",May,,June,\nname,adult,child,adult,child",
            ["name", "May adult", "May child", "June adult", "June child"],
        ),
        ("name,price,,weight,age\n,adult,child,kg,", ["name", "price adult", "price child", "weight", "age"]),
    ],
)
def test_a_header_of_two_rows(header, names):
    table = parse_table(f"{header}\nAsh,1,2,3,4\nElm,5,6,7,8", "t.csv")
    assert (list(table.columns), table.columns["name"]) == (names, ["Ash", "Elm"])


def test_an_apostrophe_stays_in_a_name():
    assert parse_table("name\n'90s Diner\n'71\n'Allo", "t.csv").columns["name"] == [
        "'90s Diner",
        "'71",
        "'Allo",
    ]


def test_whole_numbers_that_pandas_wrote_as_floats():
    table = parse_table("name,year,rating\nUp,2009.0,4.0\nHer,,5.0", "t.csv")
    assert (table.columns["year"], table.columns["rating"]) == (["2009", ""], ["4.0", "5.0"])


def test_a_label_may_be_unknown_by_name(clinic):
    task = load_task(clinic("name,area,fee,phone\nUnknown,unknown,4,1\nLi,south,5,2\n"))
    assert (task.query("doctor", {"name": "unknown"}), task.query("doctor", {"area": "unknown"})) == ([0], [])


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_refused_with_the_way_out(tmp_path, encoding):
    (tmp_path / "t.csv").write_bytes(CLEAN.encode(encoding))
    with pytest.raises(RejoinderError, match=r"CSV UTF-8.*workbook"):
        read_table(tmp_path / "t.csv")


def write_workbook(path, sheets):
    """An OpenDocument spreadsheet. A cell is text, or a pair of its type and value."""

    def cell(value):
        if isinstance(value, str):
            return f'<table:table-cell office:value-type="string"><text:p>{value}</text:p></table:table-cell>'
        name = "value" if value[0] == "float" else f"{value[0]}-value"
        return f'<table:table-cell office:value-type="{value[0]}" office:{name}="{value[1]}"/>'

    def sheet(name, rows):
        lines = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
        return f'<table:table table:name="{name}">{lines}</table:table>'

    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        body = "".join(sheet(*each) for each in sheets.items())
        urn = "urn:oasis:names:tc:opendocument:xmlns"
        names = " ".join(f'xmlns:{name}="{urn}:{name}:1.0"' for name in ("office", "table", "text"))
        archive.writestr("content.xml", f"<office:document-content {names}>{body}</office:document-content>")


def test_a_workbook_gives_a_domain_for_each_sheet_that_is_a_table(tmp_path):
    rooms = [
        ["Rooms 2027"],
        ["name", "rate", "free", "opens", "view"],
        ["Rose", ("float", 80), ("date", "2027-02-09"), ("time", "PT09H05M00S"), ("boolean", "true")],
        ["Lily", ("float", 1.125), ("date", "2027-03-01T16:00:00"), "", ("boolean", "false")],
        ["Total", ("float", 81.125)],
    ]
    sheets = {"Read me": [["Our inn"]], "Rooms": rooms, "Halls": [["name", "floor"], ["Great", "first"]]}
    write_workbook(tmp_path / "inn.ods", sheets)
    task = load_task(new_task(tmp_path))
    assert [domain.name for domain in task.domains] == ["room", "hall"]
    assert task.domains[0].table.columns == {
        "name": ["Rose", "Lily"],
        "rate": ["80", "1.125"],
        "free": ["2027-02-09", "2027-03-01 16:00"],
        "opens": ["09:05", ""],
        "view": ["yes", "no"],
    }
    assert task.query("room", {"rate": "2"}) == [1]


def test_json_cells_stay_as_written_and_rows_may_be_ragged():
    text = '{"rows": [{"Fee": 4.50, "open": true, "stray": []}, {"fee": null}]}'
    assert parse_table(text, "t.json", ["fee", "open"]).columns == {"fee": ["4.50", ""], "open": ["yes", ""]}


@pytest.mark.parametrize("error", ["#DIV/0!", "#N/A", "#VALUE!", "#REF!", "#NAME?"])
def test_a_spreadsheets_error_is_an_unknown_number(error, tmp_path):
    (tmp_path / "flats.csv").write_text(f"name,rent\nAsh,900\nElm,{error}\nOak,500\n")
    domain = '[domains.flat]\ntable = "flats.csv"\nsearch = ["name", "rent"]\ncompare = { rent = "at most" }'
    (tmp_path / "task.toml").write_text(f'name = "flats"\n{domain}')
    assert load_task(tmp_path).query("flat", {"rent": "1000"}) == [0, 2]


def test_rows_from_python_may_hold_numbers_and_nan():
    assert table_from_rows([{"a": 3}, {"a": 2.0}, {"a": float("nan")}], ["a"], "rows").columns["a"] == [
        "3",
        "2",
        "",
    ]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.csv", "", "empty"),
        ("t.csv", "name,area\n", "no rows"),
        ("t.csv", "name,Name\na,b", "row 1: columns 1 .* and 2 .* have one name"),
        ("t.csv", "nome,area\na,b", "unknown column 'name'. Did you mean 'nome'"),
        ("t.csv", "name,area\na,b\nc,4 Elm Row, north", "row 3: 3 cells under 2"),
        ("t.csv", "name,area,fee\na,b,1\nSmith, Jo,north,", "row 3: 4 cells under 3"),
        ("t.csv", 'name,area\na,"b\nc,d\n', "row 2: cannot be read"),
        ("t.json", '[{"name": {"a": "b"}}]', "row 1: name has several values"),
        ("t.json", '{"name": "a"}', "a list of rows"),
        ("t.xlsx", "PK", "CSV UTF-8"),
        ("t.xlsb", "PK", "Save it as .xlsx"),
    ],
)
def test_a_bad_table_is_refused_with_its_place(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(RejoinderError, match=f"{name}.*{message}"):
        read_table(tmp_path / name, ["name"])


def test_rows_are_numbered_as_a_spreadsheet_shows_them(clinic):
    folder = clinic('Doctors\n\nname,area,fee,phone\n"Ada\nKing",north,4,1\n\nLi,south,ask,2\n')
    (problem,) = check_task(folder)["problems"]
    assert "doctors.csv, row 6: fee is 'ask'" in problem


def fees(*cells):
    return "name;area;fee;phone\n" + "".join(f"d{row};x;{cell};0\n" for row, cell in enumerate(cells))


def test_an_ambiguous_number_is_not_guessed(clinic):
    with pytest.raises(
        RejoinderError, match=r"row 3: fee is '1,234', which can be read in two ways.*decimal"
    ):
        load_task(clinic(fees("900", "1,234")))


@pytest.mark.parametrize(
    ("other", "more", "cheap"),
    [("900", 'decimal = "."', []), ("900", 'decimal = ","', [1]), ("900,5", "", [1]), ("900.5", "", [])],
)
def test_the_task_file_or_another_cell_settles_it(clinic, other, more, cheap):
    assert load_task(clinic(fees(other, "1,234"), more=more)).query("doctor", {"fee": "100"}) == cheap


@pytest.mark.parametrize(
    ("cells", "bound", "rows"),
    [
        (("£950k", "£1.2m", "£2bn", "£1.5 million"), "1,300,000", [0, 1]),
        (("950k €", "1,2M €", "3 Mn €"), "€1.2m", [0, 1]),
        (("950 m", "1.2m"), "2", [1]),
        (("45 min", "1h 30m", "2 hours 5 minutes", "3 min 45 s"), "90", [0, 1, 3]),
    ],
)
def test_millions_and_durations_are_amounts(clinic, cells, bound, rows):
    assert load_task(clinic(fees(*cells))).query("doctor", {"fee": bound}) == rows


def test_currency_signs_are_levels_by_their_length():
    table = parse_table("name,price\na,€\nb,$$\nc,¥¥¥\nd,$\ne,££££", "t.csv")
    column = Column(table, "price", DomainSchema(table="t.csv", search=["name", "price"]))

    def rows(operator, value):
        return column.meeting(Constraint("price", operator, (value,))).nonzero()[0].tolist()

    assert column.ranks.tolist() == [1, 2, 3, 1, 4]
    assert rows("is", "cheap") == rows("is", "$") == [0, 3]
    assert rows("is", "expensive") == rows("above", "€€") == [2, 4]


def test_mixed_units_are_refused(clinic):
    with pytest.raises(RejoinderError, match="row 4: fee is '3 kg', which is not in 'g'"):
        load_task(clinic(fees("500 g", "20 g", "3 kg")))


def test_bounds_admit_values_that_no_row_holds_and_never_the_unknown(clinic):
    task = load_task(clinic())
    found = [task.query("Doctor", {"FEE": bound}) for bound in ("45.49", "45,5", "1,199", "1,200", "any")]
    assert found == [[], [0], [0], [0, 1], [0, 1, 2]]
    with pytest.raises(RejoinderError, match="colour"):
        task.query("doctor", {"colour": "red"})


def test_times_past_midnight(clinic):
    task = """name = "rail"
        [domains.train]
        table = "doctors.csv"
        search = ["leaves", "arrives"]
        request = ["id"]
        compare = { leaves = "At Least", Arrives = "at_most" }
        after = { arrives = "leaves" }"""
    rail = load_task(clinic("id,leaves,arrives\nA,23:21,01:06\nB,23:00,24:08\nC,7:00,7:44\n", task=task))
    assert [rail.query("train", {"arrives": by}) for by in ("09:00", "07:44", "07:43")] == [[2], [2], []]
    assert rail.domains[0].fields["arrives"].texts == ["01:06", "24:08", "7:44"]


def test_a_stored_task_keeps_the_meaning_of_json_numbers(clinic, tmp_path):
    task = 'name = "t"\n[domains.d]\ntable = "t.json"\nsearch = ["name", "w"]\ncompare = { w = "at most" }'
    (tmp_path / "t.json").write_text('[{"name": "a", "w": 1.234}, {"name": "b", "w": 7}]')
    store_task(load_task(clinic(task=task)), tmp_path / "stored")
    assert restore_task(tmp_path / "stored").query("d", {"w": "2"}) == [0]


def test_too_many_rows_and_too_large_a_file_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "MOST_ROWS", 5)
    with pytest.raises(RejoinderError, match="more than 5 rows"):
        parse_table("name\n" + "a\n" * 9, "t.csv")
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(201 * 10**6)
    with pytest.raises(RejoinderError, match="200 MB"):
        read_table(tmp_path / "big.csv")


def test_oddities_are_noted(clinic):
    table = "name,area,fee,phone\nAda,north,1,1.63296E+09\n,north.,2,02\nTotal,,3,\n"
    notes = "\n".join(load_task(clinic(table)).notes)
    for expected in (
        "row 4: left out",
        "row 3: no name",
        "rows 2, 3: 'north' and 'north.'",
        "row 2: phone is",
    ):
        assert expected in notes
