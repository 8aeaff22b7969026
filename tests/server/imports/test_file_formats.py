import csv
import io
from datetime import datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.server.imports.helpers import create_site, read_file
from transom.common.errors import TransomError
from transom.server.db.base import open_database
from transom.server.db.site_filter import SiteFilter
from transom.server.imports import table
from transom.server.imports.preview import preview_import

DATE_FORMATS = ["%Y-%m-%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%y", "%d-%b-%y", "%A, %B %d, %Y", "%Y%m%d"]
EDGE_CELLS = ["2026-06-13", "9999-12-31 24:00", "9:00+99", "31/31/26", "1e9", "0", "-", "may", '"']
CELL_ALPHABET = "0123456789:./-, apmtz"
TIME_FORMATS = ["%H:%M", "%H:%M:%S", "%I:%M %p", "%I:%M:%S %p"]


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    with open_database(str(tmp_path_factory.mktemp("imports") / "counts.db"), write=True) as database:
        create_site(database, timezone="Europe/Berlin", display_name="Café Nord", day_starts="04:00")
        create_site(database, "kiosk")
        yield database


def preview_file(database, content, kind, **options):
    return preview_import(database, read_file(database, content, kind, **{"default_site": "shop"} | options))


def read_periods(database, content, kind, **options):
    rows = preview_file(database, content, kind, **options).rows
    return [(f"{row.start:%m-%d %H:%M}", f"{row.end:%m-%d %H:%M}", row.entered) for row in rows]


@pytest.mark.parametrize(
    "content",
    [
        "date,time,in,out\n2026-06-13,09:00,1200,7\n2026-06-13,10:00,5,6\n",
        "sep=;\r\nFootfall report;;\r\n\r\nDatum;Date;Hour;Visitors In;Out\r\nx;13.06.2026;9;1.200;7\r\n"
        ";;;;\r\nx;13.06.2026;10;5;6\r\nTotal;;;1.205;13\r\nPrinted by the office\r\n",
        'Timestamp,In,Out\n"Jun 13, 2026 9:00 AM","1,200",7.0\n6/13/26 10:00,5,6\n',
        "START\tENTERED\tEXITED\n2026-06-13T07:00:00Z\t1 200\t7\n2026-06-13T10:00+02:00\t5\t6\n".encode(
            "utf-16"
        ),
        'Store,Day,Time,Entries,Exits\nCAFÉ NORD,46186,0.375,1200,7\nshop,",10:00-11:00,5,6\n'.encode(
            "cp1252"
        ),
        "time,in,out\ns,people,people\n1781334000,1.2E+03,7\ntime,in,out\n# a comment\n1781337600000,5,6\n",
    ],
)
def test_history_is_the_same_in_each_format(database, content):
    expected = [("06-13 09:00", "06-13 10:00", 1200), ("06-13 10:00", "06-13 11:00", 5)]
    assert read_periods(database, content, "history") == expected


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    sales=st.lists(st.tuples(st.integers(0, 3000), st.integers(0, 10**7)), min_size=1, max_size=8),
    date_format=st.sampled_from(DATE_FORMATS),
    time_format=st.sampled_from(TIME_FORMATS),
    separator=st.sampled_from(",;\t|"),
    marks=st.sampled_from([",.", ".,", " ,", "'."]),
    currency_format=st.sampled_from(["{}", "€{}", "{} €", "{} EUR"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_sales_keep_their_number_revenue_and_first_time_in_any_locale(
    database, sales, date_format, time_format, separator, marks, currency_format, encoding
):
    first_time = datetime(2026, 6, 20)
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator)
    writer.writerow(["Receipt No.", "Date", "Time", "Total (EUR)"])
    for receipt, (minute, cents) in enumerate([(1, 0), *sales]):
        sale_time = first_time + timedelta(minutes=minute)
        amount = currency_format.format(f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks)))
        writer.writerow(
            [f"#{receipt}", sale_time.strftime(date_format), sale_time.strftime(time_format), amount]
        )
    preview = preview_file(database, text.getvalue().encode(encoding), "transactions")
    assert preview.sites[0].transactions == len(sales) + 1
    assert preview.sites[0].revenue == sum(cents for _, cents in sales) / 100
    assert preview.rows[0].start.replace(tzinfo=None) == first_time


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(EDGE_CELLS) | st.text(CELL_ALPHABET, max_size=12), min_size=3, max_size=3))
def test_any_cells_give_a_period_or_an_error_with_the_file_name(database, cells):
    try:
        [row] = preview_file(database, "start;end;in\n" + ";".join(cells), "corrections").rows
    except TransomError as error:
        message = str(error)
    else:
        message = "data.csv" if row.start < row.end and row.entered >= 0 else "invalid period"
    assert message.startswith("data.csv")


def test_items_of_a_receipt_are_one_transaction_and_a_refund_is_none(database):
    content = (
        "receipt,time,amount\n1,2026-06-13 09:01,2.50\n1,2026-06-13 09:01,1\n2,2026-06-13 09:05,(0.50)\n"
    )
    [summary] = preview_file(database, content, "transactions").sites
    assert (summary.transactions, summary.revenue) == (1, 3.0)


def test_count_beside_a_receipt_number_is_not_a_number_of_transactions(database):
    content = "receipt,time,count,amount\n1,2026-06-13 09:01,3,2.50\n"
    assert preview_file(database, content, "transactions").sites[0].transactions == 1


@pytest.mark.parametrize("date_cell", ["2026-06-13", "2026-06-13 00:00:00", "13 June 2026", "46186"])
def test_date_without_time_is_a_business_day(database, date_cell):
    assert read_periods(database, f"date,in\n{date_cell},3", "history") == [("06-13 04:00", "06-14 04:00", 3)]


def test_repeated_hour_at_the_end_of_daylight_saving_is_kept_twice(database):
    rows = preview_file(database, "time,in\n2026-10-25 02:00,1\n2026-10-25 02:00,2\n", "history").rows
    assert [(row.start.isoformat(), row.entered) for row in rows] == [
        ("2026-10-25T02:00:00+02:00", 1),
        ("2026-10-25T02:00:00+01:00", 2),
    ]


@pytest.mark.parametrize(
    ("content", "expected_start", "expected_end"),
    [
        ("date,from,to,in\n2026-06-13,22:10,01:00,9", "06-13 22:00", "06-14 01:00"),
        ("from,to,in\n2026-06-13,2026-06-14,9", "06-13 04:00", "06-15 04:00"),
        ("start,end,in\n2026-06-13 10:00,2026-06-14 24:00,9", "06-13 10:00", "06-15 00:00"),
    ],
)
def test_correction_has_the_period_of_its_start_and_end(database, content, expected_start, expected_end):
    assert read_periods(database, content, "corrections") == [(expected_start, expected_end, 9)]


@pytest.mark.parametrize(("date_order", "expected_start"), [("dmy", "02-01 04:00"), ("mdy", "01-02 04:00")])
def test_date_order_resolves_an_ambiguous_date(database, date_order, expected_start):
    assert (
        read_periods(database, "date,in\n01/02/2026,3", "history", date_order=date_order)[0][0]
        == expected_start
    )


@pytest.mark.parametrize(
    ("kind", "content", "expected_message"),
    [
        ("history", "", "no header found"),
        ("history", b"PK\x03\x04", "workbook"),
        ("history", "date,in\n", "no row has a value"),
        ("history", "date,in\n01/02/2026,3", ":2: .*day or the month first"),
        ("history", "date,in\n13/02/2026,3\n02/14/2026,3", ":3: .*date order"),
        ("history", "date,in\nJune 2026,3", ":2: 'june 2026' is not a date"),
        ("history", "date,in\n2026-02-30,3", "is not a date"),
        ("history", "date,in\n2062-02-03,3", "not between 2000-01-01 and today"),
        ("history", "date,in\n2026-06-13,-3", "'-3' is not an integer"),
        ("history", "date,in\n2026-06-13,#REF!", "'#ref!' is not an integer"),
        ("history", "date,in\n2026-06-13,1,200", "in quotes"),
        ("history", "date,in\n2026-06-13,3\n,4", ":3: the date is missing"),
        ("history", "date,in\n2026-06-13,3\n2026-06-13,3", ":3: .*overlaps that of row 2"),
        ("history", "date,in,in\n2026-06-13,3,4", "two columns"),
        ("history", "from,to,in\n2026-06-13,2026-06-14,9", "within one business day"),
        ("history", "site,date,in\nshopp,2026-06-13,3", "did you mean `shop`"),
        ("history", "site,date,in\nkiosk,2026-06-13,3\n,2026-06-14,3", ":3: the site is missing"),
        ("history", 'date,in,note\n2026-06-13,3,"wet\n2026-06-14,3,dry', "not closed"),
        ("corrections", "from,to,in\n2026-06-13,2026-06-11,9", "end is not after the start"),
        ("corrections", "from,to,in\n2026-01-13,2026-06-11,9", "longer than 31 days"),
        ("transactions", "time;amount\n2026-06-13 09:01;1.234", "can mean 1.234 or 1234"),
        ("transactions", "date,amount\n2026-06-13,900\n2026-06-14,800", "look like totals"),
        ("transactions", "date,sales\n2026-06-13,11", "rename it"),
    ],
)
def test_invalid_file_gives_the_cause(database, kind, content, expected_message):
    with pytest.raises(TransomError, match=f"^data.csv.*{expected_message}"):
        preview_file(database, content, kind)


def test_site_outside_the_filter_is_unknown_and_is_not_suggested(database):
    with pytest.raises(TransomError, match=r"unknown site 'shop'; use one of: kiosk$"):
        read_file(database, "site,date,in\nshop,2026-06-13,3", "history", SiteFilter(("kiosk",)))


def test_file_without_a_site_is_refused_if_there_are_several(database):
    with pytest.raises(TransomError, match="names no site"):
        read_file(database, "date,in\n2026-06-13,3", "history")


def test_file_above_the_row_limit_is_refused(database, monkeypatch):
    monkeypatch.setattr(table, "MAX_ROWS", 2)
    with pytest.raises(TransomError, match="more than 2 rows"):
        preview_file(database, "date,in\n" + "2026-06-13,3\n" * 3, "history")
