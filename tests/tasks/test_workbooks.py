"""Workbooks that other libraries wrote read as their owners see them."""

import tracemalloc
import zipfile

import openpyxl
import pytest
import xlsxwriter
import xlwt

from rejoinder import RejoinderError, check_task, load_task, new_task
from rejoinder.tasks.schema.private import is_private_column, is_private_table
from rejoinder.tasks.tables.files import read_table


def write_xlsx(path, rows, merges=(), hidden_rows=(), hidden_columns=()):
    """A cell is a value, or a value and its format. A merge is its top, left, bottom and right, from 0."""
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for merge in merges:
            sheet.merge_range(*merge, "")
        for row, column, value, code in cells_of(rows):
            sheet.write(row, column, value, book.add_format({"num_format": code}))
        for row in hidden_rows:
            sheet.set_row(row, options={"hidden": True})
        for column in hidden_columns:
            sheet.set_column(column, column, options={"hidden": True})


def write_xls(path, rows, merges=(), hidden_rows=(), hidden_columns=()):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Sheet1", cell_overwrite_ok=True)
    for top, left, bottom, right in merges:
        sheet.merge(top, bottom, left, right)
    for row, column, value, code in cells_of(rows):
        sheet.write(row, column, value, xlwt.easyxf(num_format_str=code))
    for row in hidden_rows:
        sheet.row(row).hidden = True
    for column in hidden_columns:
        sheet.col(column).hidden = True
    book.save(path)


def cells_of(rows):
    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            if cell != "":
                yield row, column, *(cell if isinstance(cell, tuple) else (cell, "General"))


def write_ods(path, rows, merges=(), hidden_rows=(), hidden_columns=(), styles=""):
    """A cell may also be its own XML."""
    spans = {(top, left): (bottom - top + 1, right - left + 1) for top, left, bottom, right in merges}

    def cell(row, column, value):
        if str(value).startswith("<"):
            return value
        kind = f'o:value-type="float" o:value="{value}"' if isinstance(value, int) else ""
        height, width = spans.get((row, column), (1, 1))
        span = f't:number-rows-spanned="{height}" t:number-columns-spanned="{width}"'
        return f"<t:table-cell {kind} {span}><x:p>{value}</x:p></t:table-cell>"

    def visibility(is_hidden):
        return 't:visibility="collapse"' if is_hidden else ""

    body = "".join(f"<t:table-column {visibility(column in hidden_columns)}/>" for column in range(9))
    for row, cells in enumerate(rows):
        inside = "".join(cell(row, column, value) for column, value in enumerate(cells))
        body += f"<t:table-row {visibility(row in hidden_rows)}>{inside}</t:table-row>"
    body += '<t:table-row t:number-rows-repeated="1048000">'
    body += '<t:table-cell t:number-columns-repeated="16384"/></t:table-row>'
    names = {"o": "office", "t": "table", "x": "text", "s": "style", "n": "datastyle"}
    spaces = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{names[n]}:1.0"' for n in names)
    with zipfile.ZipFile(path, "w") as archive:
        content = f'{styles}<t:table t:name="Sheet1">{body}</t:table>'
        archive.writestr("content.xml", f"<o:document-content {spaces}>{content}</o:document-content>")


WRITERS = {"xlsx": write_xlsx, "xls": write_xls, "ods": write_ods}


@pytest.fixture(params=WRITERS)
def workbook(request, tmp_path):
    def write(rows, **layout):
        path = tmp_path / f"rooms.{request.param}"
        WRITERS[request.param](path, rows, **layout)
        return path

    return write


def write_sheets(path, sheets, hidden=()):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


SHOWN = [
    (1632960001, "00000000000", "01632960001"),
    (2134, "00000", "02134"),
    (100 / 3, "£0.00", "£33.33"),
    (2.675, '"$"#,##0.00', "$2.68"),
    (1234567.5, "#,##0", "1,234,568"),
    (-1234.5, "[$£-809]#,##0.00;[Red]([$£-809]#,##0.00)", "-£1,234.50"),
    (0, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', "$0.00"),
    (0, '£0;-£0;"Free"', "Free"),
    (12.5, "#,##0.00\\ [$€-407]", "12.50 €"),
    (0.2, "0%", "20%"),
    (4.5, '0.0# "kg"', "4.5 kg"),
    (45, 'General" m"', "45 m"),
    (1_200_000, '£0.0,,"m"', "£1.2m"),
    (2025550143, "[<=9999999]###-####;(###) ###-####", "(202) 555-0143"),
    (5550143, "[<=9999999]###-####;(###) ###-####", "555-0143"),
    (1632960001, "00000 000000", "01632 960001"),
    (441632960001, "+0", "+441632960001"),
    (0.1 + 0.2, "General", "0.3"),
    (1.5, "# ?/?", "1.5"),
    (1, "h:mm", "24:00"),
    (0.75, "h:mm AM/PM", "18:00"),
    (225 / 86400, "mm:ss", "3 min 45 s"),
    (26.5 / 24, "[h]:mm", "26 h 30 min"),
    (46427, "dd/mm/yyyy", "2027-02-09"),
    (46427.5, "m/d/yy h:mm", "2027-02-09 12:00"),
    (46427, "[$-809]dddd", "Tuesday"),
    (True, "General", "yes"),
]


@pytest.mark.parametrize("suffix", ["xlsx", "xls"])
def test_cells_read_as_their_formats_show_them(tmp_path, suffix):
    header = [f"column {letter}{other}" for letter in "abc" for other in "abcdefghij"][: len(SHOWN)]
    WRITERS[suffix](path := tmp_path / f"t.{suffix}", [header, [cell[:2] for cell in SHOWN]])
    assert [cells[0] for cells in read_table(path).columns.values()] == [cell[2] for cell in SHOWN]


def test_formatted_amounts_and_durations_meet_bounds(tmp_path):
    rows = [["name", "price", "duration", "closes"]]
    rows += [["Ash", (1200, "£#,##0"), (1.5 / 24, "[h]:mm"), (22 / 24, "h:mm")]]
    rows += [["Elm", (950, "£#,##0"), (0.75 / 24, "[h]:mm"), (25.5 / 24, "[h]:mm:ss")]]
    write_xlsx(tmp_path / "walks.xlsx", rows)
    task = load_task(new_task(tmp_path))
    for wish in ({"price": "1000"}, {"duration": "60"}, {"closes": "23:00"}):
        assert task.query("walk", wish) == [1]


def test_an_ods_file_gives_its_own_text_and_decimal_mark(tmp_path):
    def cell(kind, value, text, style=""):
        return f'<t:table-cell o:value-type="{kind}" o:{value} t:style-name="{style}">{text}</t:table-cell>'

    styles = '<n:time-style s:name="N1" n:truncate-on-overflow="false"><n:hours/></n:time-style>'
    styles += '<s:style s:name="long" s:data-style-name="N1"/>'
    cells = {
        "1.200 €": cell("currency", 'value="1200"', "<x:p>1.200<x:s/>€</x:p>"),
        "02134": cell(
            "float", 'value="2134"', "<o:annotation><x:p>Check</x:p></o:annotation><x:p>02134</x:p>"
        ),
        "2027-02-09": cell("date", 'date-value="2027-02-09"', "<x:p>09.02.27</x:p>"),
        "24:00": cell("time", 'time-value="PT24H00M00S"', "<x:p>00:00</x:p>"),
        "1 h 30 min": cell("time", 'time-value="PT01H30M00S"', "<x:p>01:30</x:p>", "long"),
        "no": cell("boolean", 'boolean-value="false"', "<x:p>FALSCH</x:p>"),
    }
    write_ods(tmp_path / "t.ods", [list("abcdef"), cells.values()], styles=styles)
    table = read_table(tmp_path / "t.ods")
    assert ([column[0] for column in table.columns.values()], table.decimal) == (list(cells), ",")


def test_hidden_rows_and_columns_are_left_out_and_said_to_be(workbook):
    rows = [
        ["name", "rate", "rate", "code"],
        ["Rose", 80, 31, "a"],
        ["Attic", 5, 1, "b"],
        ["Lily", 90, 35, "c"],
    ]
    path = workbook(rows, hidden_rows=[2], hidden_columns=[2, 3])
    task = load_task(drafted := new_task(path))
    assert task.domains[0].table.columns == {"name": ["Rose", "Lily"], "rate": ["80", "90"]}
    assert "hidden in the workbook: rate, code" in drafted.read_text()
    assert "row 3: left out, as hidden" in task.notes[0]
    named = read_table(path, ["name", "code"])
    assert named.columns["code"] == ["a", "c"]
    assert "'code': hidden, but read" in named.notes[0]


def test_a_header_of_two_rows_and_merged_cells(workbook):
    rows = [
        ["Our tours", "", "", ""],
        ["name", "price", "", "area"],
        ["", "adult", "child", ""],
        ["By boat", "", "", ""],
        ["Seals", 12, 6, "north"],
        ["Caves", 9, "", ""],
        ["On foot", "", "", ""],
        ["Walls", 4, 2, "south"],
    ]
    merges = [(0, 0, 0, 3), (1, 0, 2, 0), (1, 1, 1, 2), (1, 3, 2, 3), (3, 0, 3, 3), (6, 0, 6, 3)]
    path = workbook(rows, merges=[*merges, (4, 3, 5, 3), (5, 1, 5, 2)])
    table = read_table(path)
    assert table.columns == {
        "name": ["Seals", "Caves", "Walls"],
        "price adult": ["12", "9", "4"],
        "price child": ["6", "9", "2"],
        "area": ["north", "north", "south"],
    }
    assert "row 4, 7: left out, as a heading" in table.notes[0]
    assert read_table(path, ["name", "child"]).columns["child"] == ["6", "9", "2"]


def test_a_formula_with_no_stored_value_is_a_problem(tmp_path):
    rows = [["name", "net", "gross"], ["Ash", 10, "=B2*1.2"], ["Elm", 20, "=B3*1.2"]]
    write_sheets(tmp_path / "nothing.xlsx", {"Sheet": rows})
    write_xlsx(tmp_path / "zeros.xlsx", rows)
    formula = '<t:table-cell t:formula="of:=1"/>'
    write_ods(tmp_path / "nothing.ods", [rows[0], ["Ash", 10, formula], ["Elm", 20, formula]])
    for path in tmp_path.iterdir():
        with pytest.raises(RejoinderError, match="row 2, 3: gross is a formula whose value is not stored"):
            read_table(path)
        assert read_table(path, ["name", "net"]).rows == 2


def test_a_formula_gives_its_stored_value(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["name", "gross"])
        sheet.write_formula(1, 0, '="A"&"sh"', value="Ash")
        sheet.write_formula(1, 1, "=10*1.2", value=12)
    assert read_table(tmp_path / "t.xlsx").columns == {"name": ["Ash"], "gross": ["12"]}


@pytest.mark.parametrize(("address", "text"), [("Z1048576", " "), ("XFD1048576", "x"), ("Z1048576", "x")])
def test_a_stray_cell_far_away_takes_no_memory(tmp_path, address, text):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["name", "Ash"])
        sheet.write(address, text)
    tracemalloc.start()
    table = read_table(tmp_path / "t.xlsx")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert table.columns == {"name": ["Ash"]}
    assert peak < 5e6


@pytest.mark.parametrize("suffix", WRITERS)
def test_a_damaged_workbook_is_refused(tmp_path, suffix):
    WRITERS[suffix](path := tmp_path / f"t.{suffix}", [["name"], ["Ash"]])
    whole = path.read_bytes()
    for damaged in (b"", whole[: len(whole) // 3], b"name\nAsh\n"):
        path.write_bytes(damaged)
        with pytest.raises(RejoinderError, match="cannot be read"):
            read_table(path)


INN = {
    "Read me": [["Our inn"]],
    "Rooms": [["name", "view", "internal notes"], ["Rose", "sea", "damp"], ["Lily", "yard", "mice"]],
    "Halls": [["name", "floor"], ["Great", "first"]],
    "Customers": [
        ["name", "town", "email"],
        ["Ann", "Ely", "ann@example.org"],
        ["Bo", "Rye", "bo@example.org"],
    ],
    "Costs": [["name", "paid"], ["Rose", 4]],
}


def test_a_link_to_a_part_that_was_never_written_does_no_harm(tmp_path):
    write_xlsx(tmp_path / "whole.xlsx", [[2026, 2027], [1, 2]])
    with zipfile.ZipFile(tmp_path / "whole.xlsx") as whole, zipfile.ZipFile(tmp_path / "t.xlsx", "w") as cut:
        for name in set(whole.namelist()) - {"xl/styles.xml"}:
            cut.writestr(name, whole.read(name))
    assert read_table(tmp_path / "t.xlsx").columns == {"2026": ["1"], "2027": ["2"]}


def test_a_cover_sheet_is_passed_over(tmp_path):
    assert read_table(write_sheets(tmp_path / "inn.xlsx", INN), ["name"]).columns == {
        "name": ["Rose", "Lily"]
    }


def test_what_looks_private_is_a_comment_that_the_owner_can_switch_on(tmp_path):
    path = new_task(write_sheets(tmp_path / "inn.xlsx", INN, hidden=["Costs"]))
    columns = {domain.name: list(domain.table.columns) for domain in load_task(path).domains}
    assert columns == {"room": ["name", "view"], "hall": ["name", "floor"]}
    text = path.read_text()
    assert "look private (add one to `request` to offer it): internal notes" in text
    block = text[text.index("# [domains.customer]") :].partition("\n\n")[0]
    path.write_text(text.replace(block, "\n".join(line[2:] for line in block.split("\n"))))
    assert check_task(path)["problems"] == []
    assert list(load_task(path).domains[2].table.columns) == ["name", "town"]


def test_a_list_of_people_that_is_the_only_table_is_offered_without_its_contacts(tmp_path):
    path = new_task(write_sheets(tmp_path / "book.xlsx", {"Customers": INN["Customers"]}))
    assert list(load_task(path).domains[0].table.columns) == ["name", "town"]


def test_names_that_look_private_and_those_that_do_not():
    private = [
        "Internal Notes",
        "notes",
        "staff_comments",
        "ownerMobile",
        "Date of birth",
        "cost price",
        "PIN",
    ]
    public = [
        "private parking",
        "internal storage",
        "tasting notes",
        "phone",
        "customer service phone",
        "cost",
    ]
    assert list(filter(is_private_column, private + public)) == private
    private = ["Customers", "customer_list_2027", "Staff contacts", "Mailing list", "INTERNAL"]
    public = ["Guest rooms", "Private dining", "Doctors", "Sheet1", "Member offers", "data"]
    assert [name for name in private + public if is_private_table(name, ["name", "phone"])] == private
    assert is_private_table("Sheet2", ["First name", "Surname", "E-mail"])
    assert is_private_table("Bookings", ["name", "phone"]) and is_private_table("May", ["Guest", "Mobile"])
