import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from priormt.errors import UserError
from priormt.text.lines import read_lines, read_pairs

LINES = ["猫が好き。", "", "a\rb\u2028c\x85d\te\ff", "\u3000", "last"]
CLEAN = "".join(line + "\n" for line in LINES)


@pytest.mark.parametrize(
    ("name", "content", "encoding"),
    [
        ("clean", CLEAN.encode(), "utf-8"),
        ("bom", CLEAN.encode("utf-8-sig"), "utf-8"),
        ("crlf", CLEAN.replace("\n", "\r\n").encode(), "utf-8"),
        ("no final newline", CLEAN[:-1].encode(), "utf-8"),
        ("日本語 の 名前.gz", gzip.compress(CLEAN.encode()), "utf-8"),
        ("notepad", CLEAN.replace("\n", "\r\n").encode("utf-16"), "utf-16"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_files_as_people_save_them_read_alike(name, content, encoding, tmp_path):
    (tmp_path / name).write_bytes(content)
    assert list(read_lines(tmp_path / name, encoding)) == LINES


@given(
    lines=st.lists(
        st.text(st.characters(codec="utf-8", exclude_characters="\n\0\ufeff")).map(
            lambda line: line.rstrip("\r")
        )
    ),
    end=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_lines_come_back(lines, end, encoding, tmp_path_factory):
    path = tmp_path_factory.getbasetemp() / "any lines"
    path.write_bytes("".join(line + end for line in lines).encode(encoding))
    assert list(read_lines(path, encoding.removesuffix("-sig"))) == lines


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("sjis", b"ok\n" * 5000 + "猫\n".encode("cp932"), "sjis, line 5001: .*--encoding"),
        ("wide", "cat\n".encode("utf-16"), "wide, line 1: .*--encoding"),
        ("unmarked", "cat\n".encode("utf-16-le"), "unmarked, line 1: .*--encoding"),
        ("old mac", b"one\rtwo\rthree\r", "CR alone"),
        ("huge", b"ok\n" + b"a" * 10_000_000, "line 2: .*limit of 100,000"),
        ("cut.gz", gzip.compress(CLEAN.encode())[:-9], "not a whole gzip"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_refusals_name_the_cause(name, content, message, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=message):
        list(read_lines(tmp_path / name))


def test_a_bom_alone_is_an_empty_file(tmp_path):
    (tmp_path / "file").write_bytes("".encode("utf-8-sig"))
    assert list(read_lines(tmp_path / "file")) == []


def test_an_unknown_encoding_is_a_users_mistake(tmp_path):
    (tmp_path / "file").write_text("a")
    with pytest.raises(UserError, match="--encoding klingon"):
        list(read_lines(tmp_path / "file", "klingon"))


@pytest.mark.parametrize("counts", [(3, 7), (7, 3)])
def test_unequal_files_give_both_counts(counts, tmp_path):
    for name, count in zip("ab", counts, strict=True):
        (tmp_path / name).write_text("x\n" * count)
    with pytest.raises(UserError, match="a has {} lines but .*b has {}".format(*counts)):
        list(read_pairs(tmp_path / "a", tmp_path / "b"))
