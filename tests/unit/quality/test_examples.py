import numpy as np
import pytest

from priormt.errors import UserError
from priormt.quality.examples import Columns, rated_examples
from priormt.text.tables import Table

COLUMNS = Columns("text", ["source"], [], ["rating"])


def table(*rows):
    return Table(["source", "text", "rating"], [row.split(";") for row in rows], ";")


def test_ratings_are_read_as_people_type_them():
    rows = "a;b;\N{MINUS SIGN}1.5", "a;b;０．５", "a;b; 2,5", "a;b;n/a", "a;;0", ";;"
    _, ratings = rated_examples(table(*rows), COLUMNS)
    np.testing.assert_array_equal(ratings[:, 0], [-1.5, 0.5, 2.5, np.nan, 0, np.nan])


def test_a_superscript_is_not_taken_for_a_digit():
    with pytest.raises(UserError, match="write a number"):
        rated_examples(table("a;b;10²"), COLUMNS)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["a;b;1", "c;d;2", ";;3", ";;"], "row 3 .* look like a total"),
        (["a;b;"], "no rating under rating"),
        ([], "no rating under rating"),
    ],
)
def test_a_total_or_no_rating_at_all_is_refused(rows, message):
    with pytest.raises(UserError, match=message):
        rated_examples(table(*rows), COLUMNS)
