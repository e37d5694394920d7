import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from priormt.errors import UserError
from priormt.selection.names import Strategy
from priormt.selection.pool import MAX_LINE_WORDS, Pool
from priormt.text.words import WordSplitter
from tests import plain_selection

LINE = st.lists(st.sampled_from("aabbcd"), max_size=9)
POOL = st.lists(LINE, min_size=1, max_size=12).filter(any)
TRANSLATED = st.lists(st.lists(st.sampled_from("abce"), max_size=5), max_size=3)
BY_COUNT = [strategy.value for strategy in Strategy if "rand" not in strategy.value]


def bought(pool, translated, strategy, budget, subtrees=None, seed=1):
    lines = [[" ".join(words) for words in text] for text in (pool, translated)]
    source = Pool(*lines, WordSplitter(), lambda _: iter(subtrees))  # a word is one character
    purchases = source.select(Strategy(strategy), budget, seed)
    return [(tuple(source.phrase(each).split()), each.occurrences) for each in purchases]


def spans_of(words):
    spans = [(start, stop) for stop in range(len(words) + 1) for start in range(stop)]
    return st.lists(st.sampled_from(spans), max_size=12) if spans else st.just([])


@pytest.mark.parametrize("strategy", BY_COUNT)
@settings(max_examples=150)
@given(POOL, TRANSLATED, st.integers(1, 60), st.data())
def test_matches_brute_force(strategy, pool, translated, budget, data):
    subtrees = [data.draw(spans_of(words)) for words in pool]
    pool, subtrees = pool + pool[::3], subtrees + subtrees[::3]
    arguments = pool, translated, strategy, budget, subtrees
    assert bought(*arguments) == plain_selection.select(*arguments)


@pytest.mark.parametrize("strategy", ["sent-rand", "4gram-rand"])
@given(POOL, TRANSLATED, st.integers(1, 60))
def test_random_strategies_buy_uncovered_candidates_until_none_fits(
    strategy, pool, translated, budget
):
    offered = {tuple(words) for words in pool if words}
    if strategy == "4gram-rand":
        offered = set(plain_selection.candidates(pool, strategy))
    covered = {run for words in translated for run in plain_selection.runs_of(words)}
    for item, _ in bought(pool, translated, strategy, budget):
        assert item in offered - covered
        covered.update(plain_selection.runs_of(item))
        budget -= len(item)
    assert budget >= 0
    assert all(len(item) > budget for item in offered - covered)


@pytest.mark.parametrize("strategy", ["sent-rand", "4gram-rand"])
def test_the_seed_sets_the_order(strategy):
    pool = [[f"w{n}", "x"] for n in range(30)] * 2
    first, again, other = (bought(pool, [], strategy, 20, seed=seed) for seed in (1, 1, 2))
    assert first == again != other


def test_the_papers_example():
    longest = "any one of the preceding claims"
    pool = [longest.split()] * 19 + [longest.split()[1:]]
    maximal = [" ".join(item) for item, _ in bought(pool, [], "maxsubst-freq", 99)]
    assert maximal == ["one of the preceding claims", longest]
    assert bought(pool, [], "reduced-maxsubst-freq", 99) == [(tuple(longest.split()), 19)]


def test_a_vocabulary_whose_codes_take_three_bytes():
    pool = [[f"w{n}", f"w{n * 7 % 20_000}", f"w{n // 2}"] for n in range(20_000)] * 2
    arguments = pool, pool[:50], "4gram-freq", 3000
    assert bought(*arguments) == plain_selection.select(*arguments)


def test_raw_japanese_is_segmented_and_matched_with_segmented_text():
    lines = ["私は京都の寺を見た。", "京都の寺は古い。", "猫が好きです。", "猫が好きです。"]
    pool = Pool(lines, ["猫 が 好き です 。", "は"], WordSplitter())
    assert [pool.phrase(each) for each in pool.select(Strategy.MAXSUBST, 99)] == ["京都の寺"]


def test_punctuation_and_case_options_keep_the_lines_own_spelling():
    lines = ["Kyoto's (old) temple, then.", "KYOTO'S (old) temple; now"]
    pool = Pool(lines, [], WordSplitter(punctuation=True, lowercase=True))
    assert pool.phrase(pool.select(Strategy.MAXSUBST, 99)[0]) == "Kyoto's (old) temple"


def test_combining_marks_stay_in_their_words():
    assert WordSplitter(punctuation=True)("cafe\u0301, हिन्दी 1,000") == [
        "café",
        ",",
        "हिन्दी",
        "1,000",
    ]


def test_an_endless_line_is_refused():
    with pytest.raises(UserError, match="line 2 of the pool is over the limit"):
        Pool(["a", "a " * (MAX_LINE_WORDS + 1)], [], WordSplitter()).select(Strategy.NGRAM, 1)
