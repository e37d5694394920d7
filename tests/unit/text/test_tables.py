import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from priormt.errors import UserError
from priormt.text.tables import read_table


def read(tmp_path, text):
    (tmp_path / "table").write_bytes(text.encode())
    return read_table(tmp_path / "table")


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ('\ufeffa,b\r\n"x\r\n\r\ny",\r\n\r\n', [["x\n\ny", ""]]),
        ('a\n""\n\nx\n', [[""], ["x"]]),
        ("a;b\n1,5;NA\n;\n", [["1,5", "NA"], ["", ""]]),
        ('"a, b, c";d\n1\n', [["1", ""]]),
        ('a\tb\n"Go," he said\t1\n"x"\t2\n', [['"Go," he said', "1"], ['"x"', "2"]]),
        ('a\tb\n"opens\t1\ncloses"\t2\n', [['"opens', "1"], ['closes"', "2"]]),
        ('a\tb\n"opens\ncloses"\t2\n', [["opens\ncloses", "2"]]),
        ('a\tb\n"say ""x"""\t1\n', [['say "x"', "1"]]),
        ('a\tb\tc\n"Go," he said\t1\nx\t2\t3\n', [['"Go," he said', "1", ""], ["x", "2", "3"]]),
    ],
)
def test_tables_as_people_save_them(tmp_path, text, rows):
    assert read(tmp_path, text).rows == rows


@given(
    st.lists(st.lists(st.text('a ",;\t\n'), min_size=2, max_size=2), max_size=4),
    st.sampled_from(",;\t"),
)
def test_standard_quoting_is_read_back(tmp_path_factory, cells, separator):
    rows = [[str(number), *row] for number, row in enumerate(cells)]
    path = tmp_path_factory.mktemp("table") / "table"
    with path.open("w", newline="") as file:
        csv.writer(file, delimiter=separator).writerows([["id", "a", "b"], *rows])
    assert read_table(path).rows == rows


@pytest.mark.parametrize(
    ("text", "message"),
    [("", "is empty"), ("a,b\n1,2,3\n", "line 2: 3 cells"), ('a,b\n1,2\n"x,1\ny,2\n', "line 3")],
)
def test_a_broken_table_is_refused(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, text)


def test_a_column_name_may_differ_in_case(tmp_path):
    table = read(tmp_path, "ID,a,A\n1,2,3\n")
    assert [table.column(name) for name in ("id", "a", "A")] == [["1"], ["2"], ["3"]]


def test_a_wrong_column_name_lists_the_real_ones(tmp_path):
    with pytest.raises(UserError, match="no column c; its first row has a, b"):
        read(tmp_path, "a, b\n").column("c")
