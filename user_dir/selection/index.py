"""A suffix array over words, and the phrases that it shows to be repeated.

A position counts words from the start of the text, with one more for each line end. A rank is a
suffix's place in sorted order, so a phrase's occurrences are one run of ranks.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import chain, count

import numpy as np
from pydivsufsort import divsufsort, kasai

LINE_END = ""


@dataclass(frozen=True)
class Phrases:
    """Arrays with one entry for each phrase."""

    first_rank: np.ndarray
    ranks: np.ndarray  # how many there are, in the pool and in the other text
    length: np.ndarray
    count: np.ndarray  # in the pool

    def __len__(self) -> int:
        return len(self.length)

    def __getitem__(self, which: np.ndarray | slice) -> "Phrases":
        return Phrases(*(getattr(self, field.name)[which] for field in fields(self)))


class PhraseIndex:
    """Indexes the pool's lines and then those of another text, whose phrases it does not count."""

    def __init__(self, pool: Iterable[list[str]], other: Iterable[list[str]]) -> None:
        id_of = defaultdict(count(1).__next__, {LINE_END: 0})

        def ids(lines: Iterable[list[str]]) -> np.ndarray:
            words = chain.from_iterable(line + [LINE_END] for line in lines)
            return np.fromiter(map(id_of.__getitem__, words), np.uint32)

        pool_ids = ids(pool)
        text = np.concatenate([pool_ids, ids(chain(other, [[]]))])
        self.pool_size, self.size = len(pool_ids), len(text)

        ends = np.flatnonzero(text == 0).astype(np.int32)
        sizes = np.diff(ends, prepend=np.int32(-1))
        self.line_starts, self.line_lengths = ends - sizes + 1, sizes - 1
        self.pool_lines = int(np.searchsorted(ends, self.pool_size))
        self.words_to_end = np.repeat(ends, sizes) - np.arange(self.size, dtype=np.int32)

        self.position = _suffix_array(text)  # by rank
        self.rank = np.empty_like(self.position)  # by position
        self.rank[self.position] = np.arange(self.size, dtype=np.int32)
        # shared[r] words are common to ranks r - 1 and r, within their lines.
        self._shared = np.zeros(self.size + 1, np.int32)
        self._shared[1:] = np.minimum(kasai(text, self.position), self.words_to_end[self.position])
        self._pool_before = np.zeros(self.size + 1, np.int32)
        np.cumsum(self.position < self.pool_size, out=self._pool_before[1:])

    def line_of(self, positions: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.line_starts, positions, "right") - 1

    def first_positions(self, phrases: Phrases) -> np.ndarray:
        return reduce_runs(np.minimum, self.position, phrases.first_rank, phrases.ranks)

    def shortest_lines(self, phrases: Phrases) -> np.ndarray:
        """For each phrase, the first of the pool's shortest lines that have it."""
        keys = reduce_runs(np.minimum, self._line_keys, phrases.first_rank, phrases.ranks)
        return keys % self.size

    def locate(self, positions: np.ndarray, lengths: np.ndarray) -> Phrases:
        """The phrases that start at these positions."""
        before, after = self._nearest_smaller
        ranks = self.rank[positions]
        start, stop = (
            self._widen(edge, lengths, onward)
            for edge, onward in ((ranks, before), (ranks + 1, after))
        )
        return self._phrases(start, stop, lengths)

    def repeats(self, length: int) -> Phrases:
        """Every phrase of this length that the pool has twice or more."""
        steps = np.flatnonzero(np.diff(self._shared >= length)).astype(np.int32)
        found = self._phrases(steps[::2], steps[1::2] + 1, np.full_like(steps[::2], length))
        return found[found.count > 1]

    def branching_repeats(self) -> Phrases:
        """The repeats that not one and the same word always follows. Maximal ones are such."""
        before, after = self._nearest_smaller
        edges = np.flatnonzero(self._shared)
        # A phrase with several branches has an edge between each two. One edge will do.
        keys = before[edges].astype(np.int64) * (int(self._shared.max()) + 1) + self._shared[edges]
        edges = edges[np.unique(keys, return_index=True)[1]]
        found = self._phrases(before[edges], after[edges], self._shared[edges])
        return found[found.count > 1]

    def _phrases(self, start: np.ndarray, stop: np.ndarray, lengths: np.ndarray) -> Phrases:
        counts = self._pool_before[stop] - self._pool_before[start]
        return Phrases(start, stop - start, lengths, counts)

    def _widen(self, edges: np.ndarray, lengths: np.ndarray, onward: np.ndarray) -> np.ndarray:
        edges, moving = edges.copy(), np.arange(len(edges))
        while len(moving := moving[self._shared[edges[moving]] >= lengths[moving]]):
            edges[moving] = onward[edges[moving]]
        return edges

    @cached_property
    def _line_keys(self) -> np.ndarray:
        """By rank: the suffix's line, as a number that sorts by length and then by place."""
        keys = self.line_lengths.astype(np.int64) * self.size + np.arange(len(self.line_lengths))
        keys[self.pool_lines :] = np.iinfo(np.int64).max
        return np.repeat(keys, self.line_lengths + 1)[self.position]

    @cached_property
    def _nearest_smaller(self) -> tuple[np.ndarray, np.ndarray]:
        """For each nonzero entry of `_shared`, the nearest smaller one before it and after it."""
        found = []
        for step in (-1, 1):
            nearest = np.arange(step, self.size + 1 + step, dtype=np.int32)
            moving = np.flatnonzero(self._shared)
            while len(moving := moving[self._shared[nearest[moving]] >= self._shared[moving]]):
                nearest[moving] = nearest[nearest[moving]]
            found.append(nearest)
        return found[0], found[1]


def _suffix_array(text: np.ndarray) -> np.ndarray:
    """divsufsort sorts bytes, and its time goes by their number. So common words get few.

    The order is that of the words' codes, which serves as well as any.
    """
    frequency = np.bincount(text)
    frequency[0] = len(text) + 1
    by_frequency = np.empty(len(frequency), np.uint32)
    by_frequency[np.argsort(-frequency)] = np.arange(len(frequency))
    # Seven bits a byte; the eighth says that another byte follows.
    shifts = np.arange(0, 35, 7, dtype=np.uint32)
    rest = by_frequency[:, None] >> shifts
    sizes = np.maximum((rest > 0).sum(1), 1).astype(np.int32)
    codes = (rest & 0x7F | (rest > 0x7F) * np.uint32(0x80)).astype(np.uint8)

    word_sizes = sizes[text]
    starts = np.cumsum(word_sizes) - word_sizes
    encoded = np.empty(int(word_sizes.sum()), np.uint8)
    for byte in range(sizes.max()):
        has_byte = np.flatnonzero(word_sizes > byte)
        encoded[starts[has_byte] + byte] = codes[text[has_byte], byte]
    word_at = np.full(len(encoded), -1, np.int32)
    word_at[starts] = np.arange(len(text))
    words = word_at[divsufsort(encoded)]
    return words[words >= 0]


def runs(starts: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """range(start, start + size) for each, end to end, and where each begins in the result."""
    offsets = np.cumsum(sizes) - sizes
    return np.arange(sizes.sum()) + np.repeat(starts - offsets, sizes), offsets


def reduce_runs(
    operation: np.ufunc, values: np.ndarray, starts: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    members, offsets = runs(starts, sizes)
    return operation.reduceat(values[members], offsets)


def by_falling_count(phrases: Phrases) -> Iterator[Phrases]:
    """The phrases in groups of one count."""
    order = np.argsort(-phrases.count, kind="stable")
    for group in np.split(order, np.flatnonzero(np.diff(phrases.count[order])) + 1):
        if len(group):
            yield phrases[group]
