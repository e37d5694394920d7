from collections import Counter, defaultdict
from math import log

import pytest

from priormt.synthetic.lexicon import EM_STEPS, TRUST, Lexicon


def test_matches_model_1_written_with_loops():
    training = [("a b", "x y y"), ("a c", "x z"), ("b", "y"), ("c c a", "z x")]
    pairs = [([*source.split(), None], target.split()) for source, target in training]
    table = defaultdict(lambda: 1.0)
    for _ in range(EM_STEPS):
        expected, totals = Counter(), Counter()
        for given, words in pairs:
            for word in words:
                for other in given:
                    share = table[word, other] / sum(table[word, each] for each in given)
                    expected[word, other] += share
                    totals[other] += share
        table = Counter({link: count / (totals[link[1]] + 1) for link, count in expected.items()})
    counts = Counter(word for _, words in pairs for word in words)

    def gain(word, given):
        trust, prob = TRUST * counts[word] / (counts[word] + 2), sum(table[word, g] for g in given)
        return log(trust * prob / len(given) * counts.total() / max(counts[word], 1) + 1 - trust)

    (found,) = Lexicon(training).features([("b new", "y z other")])
    gains = [gain(word, ["b", "new", None]) for word in ("y", "z", "other")]
    assert found["target_explained"] == pytest.approx(sum(gains) / 3)
