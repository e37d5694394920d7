"""The eight strategies: what each offers, in which order, and how a budget is spent on it."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import NamedTuple

import numpy as np

from .coverage import Coverage
from .index import PhraseIndex, Phrases, by_falling_count
from .names import Strategy

NGRAM = 4
OFFERS_AT_ONCE = 20_000

Subtrees = tuple[np.ndarray, np.ndarray]  # positions and lengths


class Purchase(NamedTuple):
    """Words start to stop of a line of the pool."""

    line: int
    start: int
    stop: int
    occurrences: int  # in the pool, of the phrase that it was chosen for


@dataclass(frozen=True)
class _Offers:
    """If a phrase is not covered, the stretch at its position is worth buying."""

    phrases: Phrases
    positions: np.ndarray
    costs: np.ndarray

    def __getitem__(self, which: np.ndarray | slice) -> "_Offers":
        return _Offers(self.phrases[which], self.positions[which], self.costs[which])


def select(
    index: PhraseIndex,
    strategy: Strategy,
    budget: int,
    *,
    seed: int = 1,
    subtrees: Subtrees | None = None,
) -> list[Purchase]:
    """The index's other text is what is translated already. Skips what the budget cannot pay."""
    coverage, translated = Coverage(index), slice(index.pool_lines, None)
    coverage.add_all(index.line_starts[translated], index.line_lengths[translated])
    bought = []
    for group in _offers(index, strategy, seed, subtrees):
        for first in range(0, len(group.costs), OFFERS_AT_ONCE):
            offers = group[first : first + OFFERS_AT_ONCE]
            offers = offers[offers.costs <= budget]
            offers = offers[~coverage.has_each(offers.phrases)]
            columns = offers.positions, offers.costs, *_columns(offers.phrases)
            for position, cost, *phrase, count in np.column_stack(columns).tolist():
                if cost <= budget and not coverage.has(*phrase):
                    coverage.add(position, cost)
                    bought.append((position, cost, count))
                    if not (budget := budget - cost):
                        return _purchases(index, bought)
    return _purchases(index, bought)


def _columns(phrases: Phrases) -> list[np.ndarray]:
    return [getattr(phrases, field.name) for field in fields(phrases)]


def _purchases(index: PhraseIndex, bought: list[tuple[int, int, int]]) -> list[Purchase]:
    positions, costs, counts = np.array(bought, np.int32).reshape(-1, 3).T
    lines = index.line_of(positions)
    starts = positions - index.line_starts[lines]
    return [Purchase(*row) for row in np.c_[lines, starts, starts + costs, counts].tolist()]


def _offers(
    index: PhraseIndex, strategy: Strategy, seed: int, subtrees: Subtrees | None
) -> Iterator[_Offers]:
    random = np.random.default_rng(seed)
    if strategy == Strategy.SENT_RAND:
        lines = random.permutation(np.flatnonzero(index.line_lengths[: index.pool_lines]))
        positions, lengths = index.line_starts[lines], index.line_lengths[lines]
        yield _Offers(index.locate(positions, lengths), positions, lengths)
    elif strategy == Strategy.NGRAM_RAND:
        ngrams = _in_fixed_order(index, _ngrams(index))
        yield ngrams[random.permutation(len(ngrams.costs))]
    else:
        for group in _ranked(index, strategy, subtrees):
            offers = _in_fixed_order(index, group)
            if strategy == Strategy.SENT_BY_NGRAM:
                lines = index.shortest_lines(offers.phrases)
                offers = _Offers(
                    offers.phrases, index.line_starts[lines], index.line_lengths[lines]
                )
            yield offers


def _in_fixed_order(index: PhraseIndex, phrases: Phrases) -> _Offers:
    """Longer phrases first, since they may cover shorter ones; then by first occurrence."""
    positions = index.first_positions(phrases)
    order = np.argsort(positions - phrases.length.astype(np.int64) * index.size)
    return _Offers(phrases, positions, phrases.length)[order]


def _ranked(index: PhraseIndex, strategy: Strategy, subtrees: Subtrees | None) -> Iterator[Phrases]:
    if strategy in (Strategy.NGRAM, Strategy.SENT_BY_NGRAM):
        return by_falling_count(_ngrams(index))
    if not strategy.needs_parses:
        share = 0.5 if strategy == Strategy.REDUCED_MAXSUBST else 1.0
        return _not_inside_longer(index, index.branching_repeats(), share)
    assert subtrees
    phrases = _constituents(index, subtrees)
    if strategy == Strategy.STRUCT:
        return by_falling_count(phrases)
    return _not_inside_longer(index, phrases, 0.5)


def _ngrams(index: PhraseIndex) -> Phrases:
    by_length = [_columns(index.repeats(length)) for length in range(1, NGRAM + 1)]
    return Phrases(*map(np.concatenate, zip(*by_length, strict=True)))


def _constituents(index: PhraseIndex, subtrees: Subtrees) -> Phrases:
    """Repeated phrases, counted only where they are a subtree. Every single word is one."""
    words = np.flatnonzero(index.words_to_end[: index.pool_size])
    is_longer = subtrees[1] > 1
    found = index.locate(
        np.concatenate([words, subtrees[0][is_longer]]),
        np.concatenate([np.ones_like(words), subtrees[1][is_longer]]).astype(np.int32),
    )
    keys = found.length.astype(np.int64) * index.size + found.first_rank
    _, first, counts = np.unique(keys, return_index=True, return_counts=True)
    return replace(found[first], count=counts)[counts > 1]


def _not_inside_longer(index: PhraseIndex, phrases: Phrases, share: float) -> Iterator[Phrases]:
    """By falling count, those that no longer one contains with `share` of their count or more."""
    inside_longer = Coverage(index)
    groups = list(by_falling_count(phrases))
    waiting = deque(groups)
    for group in groups:
        while waiting and waiting[0].count[0] >= share * group.count[0]:
            longer = waiting.popleft()
            positions = index.position[longer.first_rank]
            for skipped in (0, 1):  # without its last word, and without its first
                inside_longer.add_all(positions + skipped, longer.length - 1)
        yield group[~inside_longer.has_each(group)]
