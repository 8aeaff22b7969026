import csv
import io
import random
import unicodedata

import pytest

from transom.common.errors import TransomError
from transom.tools.evaluation.ground_truth import check_times_within_recording, read_ground_truth

CLEAN_CSV = "time,direction\n4.5,in\n62,out\n62,out\n"
EXPECTED_ENTRIES = [(4.5, "in"), (62, "out"), (62, "out")]


@pytest.fixture
def read_content(tmp_path):
    def write_and_read(content, line_names=("door",)):
        path = tmp_path / "truth.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_ground_truth(path, line_names)

    return write_and_read


def list_entries(ground_truth):
    return [(entry.t, entry.dir) for entry in ground_truth]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN_CSV,
        "4.5,in\n62,out\n62,out",
        "4,5;IN\r\n62;Out\r\n62;out\r\n",
        "in\t4.5\rout\t62\rout\t62\r",
        "4.5   in\n1:02  out\n1:02  out\n",
        'Time,Direction\n"4,5",in\n62 s,out\n62s,out\n',
        "Door: time and direction of each person;;\n;;\nTime (s);Dir;Note\n4,5;in;a, b\n;;\n62;out\n62;out\n",
        "sep=;\ntime;direction\n0:04.5;entry\n00:01:02;exit\n01:02;O\n",
        ",,\n,Direction,Time,People\n,in,4.5,\n,out,62,2\n,Total,,3\n",
        "time,direction\n\uff14\uff0e\uff15,\uff49\uff4e\n62,out\n62,out\n",  # Full-width characters.
        "time;direction;count\n4,50;in;1,00\n62.0;out;2.0\n",
        'time,direction,note\n4.5,in,"two\nlines"\n62,out,"a,"\n62,out,"6"" tall"\n',
        *(
            CLEAN_CSV.encode(encoding)
            for encoding in ("utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-8-sig")
        ),
        "time,direction,note\n4.5,in,café\n62,out\n62,out\n".encode("cp1252"),
        "time,direction,note\n4.5,in,子供、二人\n62,out\n62,out\n".encode("shift_jis"),
        "time,direction,note\n4.5,in,ребёнок\n62,out\n62,out\n".encode("cp1251"),
    ],
)
def test_entries_are_the_same_in_every_file_format(read_content, content):
    assert list_entries(read_content(content)) == EXPECTED_ENTRIES


@pytest.mark.parametrize(
    "content",
    [
        'time,direction,note\n4.5,in,"\n62,out,adult\n62,out,"\n',
        'time,note,direction\n4.5,adult,in\n62, " ,out\n62,",out\n',
        'time,direction\n4.5,in\n62,out\n","\n',
        'time;direction\n4.5;in\n62;out\n62;""""\n',
        '4.5 in\n62 out\n62 "\n',
        "time,direction\n4.5,in\n62,out\n62,\N{RIGHT DOUBLE QUOTATION MARK}\n",
    ],
)
def test_ditto_mark_repeats_the_cell_above(read_content, content):
    assert list_entries(read_content(content)) == EXPECTED_ENTRIES


@pytest.mark.parametrize(
    "content",
    [
        "#,time,direction\n1,4.5,in\n2,62,out\n3,62,out\n",
        "#;time;direction\n#1;4.5;in\n#2;62;out\n#3;62;out\n",
        "#,time,direction\n1,4.5,in\n#2,9,in\n3,62,out\n4,62,out\n",
        "time,direction,# of people\n4.5,in,1\n62,out,2\n",
        "# time,direction\n4.5,in\n# 9,in\n62,out\n62,out\n",
    ],
)
def test_hash_sign_marks_a_column_or_a_comment(read_content, content):
    assert list_entries(read_content(content)) == EXPECTED_ENTRIES


@pytest.mark.parametrize("configured_form", ["NFC", "NFD"])
@pytest.mark.parametrize(("form", "encoding"), [("NFC", "cp1252"), ("NFC", "utf-8"), ("NFD", "utf-8")])
def test_accented_line_name_matches_in_every_encoding(read_content, configured_form, form, encoding):
    line_name = unicodedata.normalize(configured_form, "Tür")
    content = unicodedata.normalize(form, "time,direction,line\n1,in,TÜR\n").encode(encoding)
    (entry,) = read_content(content, [line_name, "Tor"])
    assert entry.line == line_name


@pytest.mark.parametrize("seed", range(4))
def test_random_spreadsheet_export_round_trips(read_content, seed):
    rng = random.Random(seed)
    line_names = ["Tür", "Entrée", "Cœur", "año", "Öst", "Größe", "door"]
    notes = ["", '"', "a, b; c", "two\nlines", "café €5", 'said "hi"', "#1", "…", "±½°"]
    for _ in range(25):
        expected = [
            (rng.randrange(600), rng.choice(["in", "out"]), rng.choice(line_names))
            for _ in range(rng.randint(1, 8))
        ]
        text = io.StringIO()
        quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        writer = csv.writer(text, delimiter=rng.choice(",;\t"), quoting=quoting)
        writer.writerow(["#", "time", "direction", "line", "note"])
        writer.writerows(
            [number, *entry, rng.choice(notes)] for number, entry in enumerate(expected, start=1)
        )
        content = text.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
        entries = [(entry.t, entry.dir, entry.line) for entry in read_content(content, line_names)]
        assert entries == expected, content


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        ("", "no table found"),
        (b"PK\x03\x04rest", "save the sheet as CSV"),
        ("time,direction\n4.5,in\n5,up\n", r":3: the direction 'up'"),
        ("time,direction\n4,5,in\n", r":2: .*decimal comma"),
        ("time,direction\nsoon,in\n", r":2: the time 'soon'"),
        ("time,direction\n1:75,in\n", r":2: the time '1:75'"),
        ("time,direction\n,in\n", r":2: the time ''"),
        ("4.5,inn\n6,in\n", r":1: the direction 'inn'"),
        ("4.5s.,in\n6,in\n", r":1: the time"),
        ("time,seconds,direction\n1,2,in\n", "two columns could be the time"),
        ("time,direction,line\n1,in,gate\n", r":2: no line is called 'gate'"),
        ("time,direction,count\n" + "1,in,999\n" * 30, "over 20000 crossings"),
        ('time,direction\n1,"\n', r":2: the direction"),
        ('time,direction,note\n1,in,"tall\n2,in,\n3,out,"short\n', r':2: .* " that is not closed'),
        ("time,direction,#\n1,in,2\n5,in,1\n9,out,2\n", r"'#' has repeated numbers"),
    ],
)
def test_invalid_file_raises_with_row_and_cause(read_content, content, expected_message):
    with pytest.raises(TransomError, match=expected_message):
        read_content(content)


def test_line_column_selects_among_several_lines(read_content):
    (entry,) = read_content("time,direction,line\n1,in,BACK\n", ["front", "back"])
    assert entry.line == "back"


def test_line_column_is_required_with_several_lines(read_content):
    with pytest.raises(TransomError, match="must name one of: front, back"):
        read_content("1,in\n", ["front", "back"])


def test_time_of_day_is_rejected(read_content, tmp_path):
    with pytest.raises(TransomError, match=r":1: .*not time of day"):
        check_times_within_recording(read_content("14:03:22,in\n"), tmp_path / "truth.csv", duration_s=600)


@pytest.mark.parametrize("error_value", ["#DIV/0!", "#N/A", "#NAME?", "#####"])
def test_spreadsheet_error_value_is_not_a_comment(read_content, error_value):
    with pytest.raises(TransomError, match=r"truth\.csv:3: the time"):
        read_content(f"time,direction\n# 1,in\n{error_value},in\n7,out\n")
