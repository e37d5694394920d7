import io
from collections import Counter

import pytest
from fairseq.data import Dictionary
from hypothesis import example, given
from hypothesis import strategies as st

from priormt.errors import UserError
from priormt.prior.hub import tokenizer_json
from priormt.text.codec import Side, one_line
from priormt.text.vocabularies import learn_vocabulary, narrowed, whole_lm_vocabulary
from tests.teachers import make_tokenizer

AWKWARD = [
    "Mr. 𠮷田 🙂",
    "x != y",
    "the word 'social'",
    "a </s> b <pad> c <unk> d <s> e <|eot_id|>",
    "madeupword0000 <0x41> <hex:20> #fairseq:overwrite",
    "全角\u3000ＡＢＣ ½\u00a0ﬁ",
    "Zebras never worry!",
    "▁low ▁ block▁",
]


@pytest.fixture(
    scope="module",
    params=[
        (style, seen)
        for style in ("sentencepiece", "plain", "merging", "metaspace", "whole")
        for seen in ("seen", "unseen")
    ],
    ids="-".join,
)
def vocabulary(request, english):
    style, seen = request.param
    text = english + AWKWARD * 20 * (seen == "seen")
    if style == "sentencepiece":
        return learn_vocabulary(Side("en"), text, size=None, lossless=True)
    tokenizer = make_tokenizer(text, "plain" if style == "whole" else style)
    whole = whole_lm_vocabulary(Side("en", "lm"), tokenizer_json(tokenizer))
    used = Counter(" ".join(whole.codec.encode(text)).split())
    return whole if style == "whole" else narrowed(whole, used)


def through_fairseq(vocabulary, line):
    dictionary = Dictionary.load(io.StringIO(vocabulary.dictionary.decode()))
    ids = dictionary.encode_line(vocabulary.codec.encode([line])[0], add_if_not_exist=False)
    assert (ids[:-1] >= dictionary.nspecial).all()
    return vocabulary.codec.decode(dictionary.string(ids).split())


@pytest.mark.parametrize("line", AWKWARD)
def test_awkward_targets_survive(vocabulary, line):
    assert through_fairseq(vocabulary, line) == line


@given(line=st.text(st.characters(codec="utf-8", exclude_characters="\0\ufdd0")))
@example(line="a\rb\u2028c\n")
def test_any_target_survives_as_one_line(vocabulary, line):
    assert through_fairseq(vocabulary, line) == one_line(line)


def test_a_narrowed_dictionary_spells_the_tokens_that_it_lacks(english):
    whole = whole_lm_vocabulary(Side("en", "lm"), tokenizer_json(make_tokenizer(english)))
    narrow = narrowed(whole, Counter({"Ġpen": 1}))
    assert whole.codec.encode(["penguins"]) == ["Ġpenguins"]
    assert narrow.codec.encode(["penguins"]) == ["Ġpen g u i n s"]
    assert len(narrow.symbols) == 4 + 1 + 255 + 4  # specials, used, bytes but newline, fillers


@pytest.mark.parametrize(
    ("side", "raw", "normalised", "restored"),
    [
        (Side("en", lowercase=True), " A\tB ", "a b", "a b"),
        (Side("en", moses=True), "It's A&B, no?", "It 's A & B , no ?", "It's A & B, no?"),
        (
            Side("ja", remove_spaces=True),
            "私 は New York へ 。",
            "私はNew Yorkへ。",
            "私はNew Yorkへ。",
        ),
    ],
)
def test_text_options(side, raw, normalised, restored):
    assert side.normalise(raw) == normalised
    assert side.restore(normalised) == restored


def test_a_size_too_large_shrinks_and_one_too_small_names_the_least():
    assert len(learn_vocabulary(Side("en"), ["a b"], size=5000, lossless=True).symbols) < 300
    with pytest.raises(UserError, match=r"-vocab-size to 26\d"):
        learn_vocabulary(Side("en"), ["a b"], size=100, lossless=True)
