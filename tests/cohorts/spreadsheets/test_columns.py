from datetime import UTC, date, datetime

import pytest

from cohorts.errors import Refusal
from cohorts.spreadsheets import EMAIL_HEADERS, ReadOptions, read_table


def column(*cells, separator=";", **options):
    rows = [f'"{cell}"{separator}n' for cell in ("x", *cells)]
    rows[0] = f"x{separator}other"
    return read_table("\n".join(rows).encode(), ReadOptions(**options))


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["3.0", "1e3", "-2", "−2", "３"], [3, 1000, -2, -2, 3]),
        (["1,5", "1.234", "1.234,5"], [1.5, 1234, 1234.5]),
        (["1.5", "1,234", "1,234.5"], [1.5, 1234, 1234.5]),
        (["1\xa0234,5", "1'234,5", "0,125"], [1234.5, 1234.5, 0.125]),
        (["", "NA", "n/a", ".", "NaN"], [None] * 5),
    ],
)
def test_the_decimal_mark_is_decided_for_the_whole_column(cells, numbers):
    assert column(*cells).numbers(0) == numbers


def test_a_number_that_could_be_one_or_a_thousand_is_asked_about():
    with pytest.raises(Refusal, match=r"Row 3, column x: .*1.234 or 1234.*--decimal"):
        column("7", "1.234").numbers(0)
    assert column("1.234", decimal="point").numbers(0) == [1.234]
    assert column("1.234", decimal="comma").numbers(0) == [1234]


def test_between_commas_a_point_is_decimal_but_a_comma_is_asked_about():
    assert column("1.234", separator=",").numbers(0) == [1.234]
    with pytest.raises(Refusal, match="--decimal"):
        column("1,234", separator=",").numbers(0)


def test_every_cell_that_is_no_number_is_listed():
    with pytest.raises(Refusal) as refusal:
        column("1", "about 3", "inf", "1e999", "5 kg", "1,2,3", "1_000", "2²").numbers(0)
    assert [fault[:5] for fault in refusal.value.faults] == [f"Row {row}" for row in range(3, 10)]


@pytest.mark.parametrize(
    "text",
    [
        "2026-01-31",
        "2026/1/31",
        "20260131",
        "31.01.2026",
        "1/31/26",
        "31-Jan-26",
        "January 31st, 2026",
        "46053",
        "Sat, 31 Jan 2026",
        "31. Januar 2026",
        "2026-01-31 00:00:00",
        "2026-01-31T23:30:00-05:00",
    ],
)
def test_usual_spellings_of_a_date_are_read(text):
    assert column(text).dates(0) == [date(2026, 1, 31)]


def test_one_telling_date_decides_the_order_for_its_column():
    assert column("01/02/2026", "13/02/2026").dates(0)[0] == date(2026, 2, 1)
    assert column("01/02/2026", "02/13/2026").dates(0)[0] == date(2026, 1, 2)


def test_a_column_that_cannot_tell_its_order_asks_once():
    with pytest.raises(Refusal, match="--day-first or --month-first") as refusal:
        column("01/02/2026", "03/04/2026").dates(0)
    assert len(refusal.value.faults) == 1
    assert column("01/02/2026", date_order="month-first").dates(0) == [date(2026, 1, 2)]


def test_a_header_can_spell_out_the_order():
    assert read_table(b"Start (MM/DD/YYYY)\n01/02/2026\n").dates(0) == [date(2026, 1, 2)]


def test_a_column_in_both_orders_is_refused_with_or_without_the_option():
    with pytest.raises(Refusal, match="Write all one way"):
        column("13/02/2026", "02/13/2026").dates(0)
    with pytest.raises(Refusal, match=r"Row 3.*day-first"):
        column("13/02/2026", "02/13/2026", date_order="day-first").dates(0)


@pytest.mark.parametrize("text", ["2026-02-30", "2026", "34", "soon", "0026-01-01", "2026-01-31 25:00"])
def test_what_is_no_date_is_a_fault(text):
    with pytest.raises(Refusal, match="Row 2, column x"):
        column(text).dates(0)


def test_times_keep_their_offsets():
    same = [
        "2026-01-31T15:15:00Z",
        "2026-01-31 20:45+05:30",
        "2026-01-31T10:15:00-0500",
        "1/31/2026 3:15 PM UTC",
    ]
    assert column(*same).moments(0) == [datetime(2026, 1, 31, 15, 15, tzinfo=UTC)] * 4
    assert column("46053,5").moments(0) == [datetime(2026, 1, 31, 12)]


def test_ids_stay_as_they_are_spelled():
    assert column("001017", "1017", "1e5", "3.10").ids(0) == ["001017", "1017", "1e5", "3.10"]
    assert read_table(b'id,n\n"=""007""",1\n').ids(0) == ["007"]
    assert column("7.0", "", "12.0").ids(0) == ["7", None, "12"]


@pytest.mark.parametrize(("text", "cause"), [("1.23457E+11", "rounded"), ("Subtotal", "totals")])
def test_a_rounded_id_or_a_totals_row_never_becomes_a_person(text, cause):
    with pytest.raises(Refusal, match=cause):
        column("1", text, "2").ids(0)


def test_yes_and_no_have_usual_spellings_and_nothing_else_counts():
    assert column("Yes", "n", "TRUE", "0", "oui", "").yes_no(0) == [True, False, True, False, True, None]
    with pytest.raises(Refusal, match="neither yes nor no"):
        column("maybe").yes_no(0)


def test_headers_match_in_any_spelling_but_numbers_stay_apart():
    table = read_table(b"E-mail address,MentalDemand,Q1_1\na@example.org,1,2\n")
    assert (table.find(*EMAIL_HEADERS), table.find("mental_demand"), table.find("q11")) == (0, 1, None)


def test_two_columns_of_one_name_are_refused_unless_they_agree():
    assert read_table(b"age,age\n1,1\n").find("age") == 0
    with pytest.raises(Refusal, match=r"Columns A .* and B "):
        read_table(b"Age,AGE\n1,2\n").find("age")
