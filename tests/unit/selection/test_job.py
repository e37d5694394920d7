import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from priormt.errors import UserError
from priormt.selection.job import Item, Job, write_job
from priormt.text.codec import one_line

HEADER = "id\tphrase\tcount\tcontext\ttranslation\tconfidence\n"


@given(st.text("='+-@\"\t,;a1 あ#", min_size=1).map(one_line).filter(bool))
def test_any_text_comes_back_unchanged(tmp_path_factory, text):
    path = tmp_path_factory.mktemp("job") / "job.tsv"
    write_job(path, [Item(text, text)])
    Job(path).answer(0, text, 2, 1.5)
    assert Job(path).items == [Item(text, text, translation=text, confidence=2, seconds=1.5)]


@pytest.mark.parametrize(
    ("phrase", "is_guarded"),
    [
        *((text, True) for text in ("=1+1", "+ a", "- a", "@a", "007", "1/2", "March 3", "TRUE")),
        *((text, True) for text in ("1e5", "3月4日", "'s")),
        *((text, False) for text in ("a = b", "in 1868", "March", "3 temples")),
    ],
)
def test_cells_that_a_spreadsheet_would_change_start_with_an_apostrophe(
    tmp_path, phrase, is_guarded
):
    write_job(tmp_path / "job.tsv", [Item(phrase, "x")])
    _, row = csv.reader((tmp_path / "job.tsv").read_text().splitlines(), delimiter="\t")
    assert row[1] == "'" * is_guarded + phrase


def test_a_spreadsheets_own_habits(tmp_path):
    rows = (
        'note;id;phrase;count;context;translation;confidence\r\nhm;1;=a;2;b;"x\ny";３\r\n;;;;;;\r\n'
    )
    (path := tmp_path / "job.csv").write_bytes(rows.encode("cp932"))
    job = Job(path, "cp932")
    assert job.items == [Item("=a", "b", translation="x y", confidence=3)]
    job.answer(0, "z", 1, 2)
    assert path.read_text("utf-8-sig").splitlines()[1] == "hm;1;=a;2;b;z;1;2.0"


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("7\ta\t2\ta\tx\t5", "id 7: the confidence is 5"),
        ("7\ta\t2\ta\tx\tsure", "id 7: the confidence is 'sure'"),
        ("7\ta\t2\ta\t#NAME?\t3", "id 7: the translation is #NAME?"),
        ("7\t\t2\ta\tx\t3", "id 7: the phrase is empty"),
    ],
)
def test_wrong_cells_are_named(tmp_path, row, message):
    (tmp_path / "job.tsv").write_text(HEADER + row)
    with pytest.raises(UserError, match=message):
        Job(tmp_path / "job.tsv")
