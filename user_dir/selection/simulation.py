"""How much of a test set's n-grams a strategy covers as it buys."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ..errors import UserError
from ..evaluation.figures import new_figure, save_figure
from .pool import Pool
from .strategies import Purchase

ORDERS = (1, 4)


class Point(NamedTuple):
    words: int  # bought
    shares: tuple[float, ...]  # in percent, for each of ORDERS


class CoverageMeter:
    """Counts the test set's n-grams each time that they occur."""

    def __init__(self, pool: Pool, test: Sequence[str]) -> None:
        self._pool = pool
        self._missing = Counter(ngram for line in test for ngram in _ngrams(pool.splitter(line)))
        self._totals = _by_order(self._missing)
        if not all(self._totals[order] for order in ORDERS):
            raise UserError(f"the test set has no line of {max(ORDERS)} words; give a real one")
        for line in pool.translated:
            for ngram in _ngrams(pool.splitter(line)):
                self._missing.pop(ngram, None)

    def curve(self, purchases: Sequence[Purchase]) -> list[Point]:
        """The coverage before any purchase, and after each."""
        missing, left, spent = dict(self._missing), _by_order(self._missing), 0
        points = [self._point(spent, left)]
        for line, start, stop, _ in purchases:
            for ngram in _ngrams(self._pool.splitter(self._pool.lines[line])[start:stop]):
                left[len(ngram)] -= missing.pop(ngram, 0)
            points.append(self._point(spent := spent + stop - start, left))
        return points

    def _point(self, words: int, left: Counter[int]) -> Point:
        return Point(words, tuple(100 - 100 * left[n] / self._totals[n] for n in ORDERS))


def _ngrams(words: list[str]) -> Iterator[tuple[str, ...]]:
    for order in ORDERS:
        yield from zip(*(words[start:] for start in range(order)), strict=False)


def _by_order(ngrams: Counter[tuple[str, ...]]) -> Counter[int]:
    return Counter(map(len, ngrams.elements()))


def plot_coverage(curves: dict[str, list[Point]], destination: Path) -> None:
    figure, panels = new_figure(len(ORDERS), destination)
    largest = max(curve[-1].words for curve in curves.values())
    for place, axes in enumerate(panels):
        for name, curve in curves.items():
            shown = [point for point in curve if point.words > largest / 1000]
            axes.plot([p.words for p in shown], [p.shares[place] for p in shown], label=name)
        axes.set(
            title=f"test {ORDERS[place]}-grams covered (%)", xlabel="words bought", xscale="log"
        )
    panels[-1].legend(fontsize="small")
    save_figure(figure, destination)
