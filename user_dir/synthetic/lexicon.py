"""How well each side's words account for the other's, by IBM Model 1."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from ..batching import batches
from ..text.words import WordSplitter, is_raw_japanese
from .surface import Pair

STEM = 5  # characters; inflected forms then share their counts
MAX_WORDS = 150  # of a side
MAX_LINKS = 10_000_000  # word pairs to learn from, or to score at once
EM_STEPS = 5
TRUST = 0.7  # in the table, against a word's plain frequency
EMPTY, UNKNOWN = 0, 1  # the word that explains what no other does; any word not seen

Ids = list[np.ndarray]  # for each line


class _Words:
    def __init__(self, lines: Sequence[str]) -> None:
        self._splitter = WordSplitter(is_raw_japanese(lines), punctuation=True, lowercase=True)
        counts = Counter(stem for line in lines for stem in self._stems(line))
        self._id_of = {stem: index for index, stem in enumerate(counts, start=2)}
        self.counts = np.array([0, 0, *counts.values()])

    def __call__(self, lines: Sequence[str]) -> Ids:
        ids = ([self._id_of.get(stem, UNKNOWN) for stem in self._stems(line)] for line in lines)
        return [np.array(each or [UNKNOWN]) for each in ids]

    def _stems(self, line: str) -> list[str]:
        return [word[:STEM] for word in self._splitter(line)[:MAX_WORDS]]


class _Table:
    """p(word | given word), for the pairs of words that met in training."""

    def __init__(self, given: Ids, words: Ids, counts: np.ndarray) -> None:
        self._counts = counts
        keys, token = self._links(given, words)
        self._keys, entry = np.unique(keys, return_inverse=True)
        self._probs, of_given = np.ones(len(self._keys)), self._keys // len(counts)
        for _ in range(EM_STEPS):
            shares = self._probs[entry]
            expected = np.bincount(entry, shares / np.bincount(token, shares)[token])
            # The 1 keeps a rare word from claiming all that it happened to meet.
            self._probs = expected / (np.bincount(of_given, expected) + 1)[of_given]

    def gains(self, given: Ids, words: Ids) -> np.ndarray:
        """For each line, the mean log of how much likelier its words are beside the given ones."""
        keys, token = self._links(given, words)
        entry = np.searchsorted(self._keys, keys).clip(max=len(self._keys) - 1)
        probs = np.bincount(token, self._probs[entry] * (self._keys[entry] == keys))
        counts = self._counts[np.concatenate(words)]
        ratios = probs / np.bincount(token) / (counts.clip(min=1) / self._counts.sum())
        # A word seen once or twice says little by lacking its partner.
        trust = TRUST * counts / (counts + 2)
        line = np.repeat(np.arange(len(words)), [len(each) for each in words])
        return np.bincount(line, np.log(trust * ratios + 1 - trust)) / np.bincount(line)

    def _links(self, given: Ids, words: Ids) -> tuple[np.ndarray, np.ndarray]:
        """A key for each word and each given word of its line, and that word's place in all."""
        keys = [
            (np.append(others, EMPTY) * len(self._counts) + line[:, None]).ravel()
            for others, line in zip(given, words, strict=True)
        ]
        choices = np.repeat([len(each) + 1 for each in given], [len(each) for each in words])
        return np.concatenate(keys), np.repeat(np.arange(len(choices)), choices)


class Lexicon:
    def __init__(self, pairs: Sequence[Pair]) -> None:
        sides = list(zip(*next(batches(pairs, size=_most_links, limit=MAX_LINKS)), strict=True))
        self._words = [_Words(side) for side in sides]
        sources, targets = (words(side) for words, side in zip(self._words, sides, strict=True))
        self._forward = _Table(sources, targets, self._words[1].counts)
        self._backward = _Table(targets, sources, self._words[0].counts)

    def features(self, pairs: Sequence[Pair]) -> list[dict[str, float]]:
        rows = []
        for batch in batches(pairs, size=_most_links, limit=MAX_LINKS):
            sides = zip(self._words, zip(*batch, strict=True), strict=True)
            sources, targets = (words(side) for words, side in sides)
            gains = self._forward.gains(sources, targets), self._backward.gains(targets, sources)
            for source, target, forward, backward in zip(sources, targets, *gains, strict=True):
                rows.append(
                    {
                        "target_explained": forward,
                        "source_explained": backward,
                        "word_ratio": np.log(len(target) / len(source)),
                    }
                )
        return rows


def _most_links(pair: Pair) -> int:
    """A guess from the characters, which needs no splitting."""
    return min(len(pair[0]) // 3 + 1, MAX_WORDS) * min(len(pair[1]) // 3 + 1, MAX_WORDS)
