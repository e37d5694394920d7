"""Which phrases occur inside a growing set of stretches of the indexed text."""

import numpy as np

from .index import PhraseIndex, Phrases, reduce_runs, runs

STRETCHES_AT_ONCE = 100_000


class Coverage:
    """Keeps, for each suffix, how many of its first words lie inside one stretch."""

    def __init__(self, index: PhraseIndex) -> None:
        self._index = index
        self._covered = np.zeros(index.size, np.int32)  # by rank

    def add_all(self, positions: np.ndarray, lengths: np.ndarray) -> None:
        for first in range(0, len(positions), STRETCHES_AT_ONCE):
            starts, sizes = (
                each[first : first + STRETCHES_AT_ONCE] for each in (positions, lengths)
            )
            inside, _ = runs(starts, sizes)
            left = (np.repeat(starts + sizes, sizes) - inside).astype(np.int32)
            np.maximum.at(self._covered, self._index.rank[inside], left)

    def has_each(self, phrases: Phrases) -> np.ndarray:
        longest = reduce_runs(np.maximum, self._covered, phrases.first_rank, phrases.ranks)
        return longest >= phrases.length

    # For one phrase at a time, these cost a tenth as much.

    def add(self, position: int, length: int) -> None:
        ranks = self._index.rank[position : position + length]
        self._covered[ranks] = np.maximum(self._covered[ranks], np.arange(length, 0, -1))

    def has(self, first_rank: int, ranks: int, length: int) -> bool:
        return self._covered[first_rank : first_rank + ranks].max() >= length
