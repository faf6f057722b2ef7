import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from rejoinder.tasks import values
from rejoinder.tasks.schema.definition import DomainSchema
from rejoinder.tasks.tables.columns import Column
from rejoinder.tasks.tables.files import Table
from rejoinder.tasks.values import Names, Scale, parse_number, parse_time


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("40", 40), ("4.50", 4.5), ("4,50", 4.5), (".5", 0.5), ("0,125", 0.125), ("1234.567", 1234.567),
        ("1,234.5", 1234.5), ("1.234,5", 1234.5), ("1\u00a0234,5", 1234.5), ("1'234", 1234),
        ("1,234,567", 1234567), ("1,23,456", 123456), ("4.55E+01", 45.5), ("\uff14\uff10", 40),
        ("$40", 40), ("-$5", -5), ("\u22123", -3), ("EUR 12", 12), ("40 pounds", 40), ("45,5 m²", 45.5),
        ("2k", 2000), ("2 km", 2), ("1.5 million", 1_500_000),
        ("1,234", None), ("1.234", None), ("1,2,3", None), ("10-20", None), ("<5", None), ("nan", None),
        ("2024-01-05", None), ("1/2", None), ("1e999", None), ("", None),
    ],
)  # fmt: skip
def test_numbers(text, number):
    assert parse_number(text) == number


def test_the_decimal_mark_settles_only_what_is_in_doubt():
    assert [parse_number("1,234", mark) for mark in ".,"] == [1234, 1.234]
    assert parse_number("4,5", ".") == 4.5


@pytest.mark.parametrize(
    ("text", "minutes"),
    [("9:05", 545), ("09:05", 545), ("9h05", 545), ("9:05:00 AM", 545), ("12:10 am", 10), ("5 pm", 1020),
     ("noon", 720), ("17:30 Uhr", 1050), ("24:08", 1448), ("9:65", None), ("afternoon", None)],
)  # fmt: skip
def test_times(text, minutes):
    assert parse_time(text) == minutes


@pytest.mark.parametrize(
    ("column", "decimal", "amount"),
    [
        ([800, 1400], None, 1200),
        ([799.5, 1400], ",", 1200),  # nobody means a rent of 1.2
        ([0.9, 1.75], ".", 1.2),
        ([1, 5000], ",", 1.2),
        ([1, 5000], None, None),
    ],
)
def test_a_bound_typed_as_1200_with_a_comma(column, decimal, amount):
    schema = DomainSchema(table="t", search=["name", "rent"], decimal=decimal)
    assert Column(Table({"rent": list(map(str, column))}, "t"), "rent", schema).amount("1,200") == amount


@given(st.lists(st.integers(-(10**7), 10**7), min_size=1), st.booleans())
def test_each_step_of_a_scale_reads_back_from_its_text(thousandths, at_most):
    scale = Scale([number / 1000 for number in thousandths], "number", at_most, parse_number)
    assert all(scale.code(scale.text(code)) == code for code in range(1, len(scale) + 1))


@given(st.text("0123456789.,' -+e:hk$m²½٣\u0301\0\n"))
def test_no_text_makes_a_reader_raise(text):
    assert len(values.readings(text)) <= 2
    assert parse_time(text) is None or parse_time(text) >= 0
    assert values.as_text(values.as_text(text)) == values.as_text(text)


@given(st.lists(st.text("019.,:h aApPmM¨éİ²\0\n", min_size=1, max_size=6)))
@example(["9:05", "09:05", "9h05", "9 a.m.", "9:00", "4.50", "4,5", "04.5", "A  b", "a b "])
def test_a_column_of_names_is_coded_as_its_cells_would_be(texts):
    assert Names({}).add_all(texts) == list(map(Names({}).add, texts))


def test_names_match_in_any_spelling_but_a_leading_zero_counts():
    names = Names({"Café Zoë": ["zoe's"]})
    cafe, phone, time = map(names.add, ("Café Zoë", "0123", "09:05"))
    assert [names.code(text) for text in ("CAFE ZOE", "Zoe's", "0123", "123", "9:05")] == [
        cafe,
        cafe,
        phone,
        None,
        time,
    ]
