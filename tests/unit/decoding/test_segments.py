import pytest
from hypothesis import given
from hypothesis import strategies as st

from priormt.decoding.segments import join_translations, split_line
from priormt.text.codec import Side, one_line
from priormt.text.vocabularies import learn_vocabulary


@pytest.fixture(scope="module")
def codec(corpus):
    lines = (corpus / "train.ja").read_text().splitlines()
    return learn_vocabulary(
        Side("ja"), [*lines, "ab, c. 「、！」"] * 9, size=None, lossless=True
    ).codec


@given(line=st.text("先生は本を。、！」ab,. ", max_size=300).map(one_line))
def test_loses_no_text_and_keeps_to_the_limit(codec, line):
    segments = split_line(line, codec, limit=12)
    assert all(0 < len(segment) <= 12 for segment in segments)
    joined = codec.decode([symbol for segment in segments for symbol in segment])
    assert joined.replace(" ", "") == line.replace(" ", "")


def test_cuts_at_sentence_ends_first(codec):
    sentences = ["「先生は、本を読みました。」", "It costs 3.5 yen.", "母は家で魚を食べます。"]
    segments = split_line("{}{} {}".format(*sentences), codec, limit=30)
    assert list(map(codec.decode, segments)) == sentences


@pytest.mark.parametrize(
    ("parts", "language", "joined"),
    [
        (["A.", "B."], "en", "A. B."),
        (["あ。", "い。"], "ja", "あ。い。"),
        (["あ 。", "い"], "ja", "あ 。 い"),
    ],
)
def test_joins_as_the_language_is_written(parts, language, joined):
    assert join_translations(parts, language) == joined
