"""Replaying strategies: what each buys, and how much of a test set's n-grams that covers."""

import logging
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ..errors import UserError
from ..evaluation.figures import new_figure, save_figure
from ..text.lines import paths_to_write, write_pairs
from ..text.tables import save_tsv
from .names import Strategy
from .pool import Pool
from .strategies import Purchase

logger = logging.getLogger(__name__)

ORDERS = (1, 4)
HEADER = ["strategy", "budget", "words", "items", *(f"{order}-gram" for order in ORDERS)]


class Point(NamedTuple):
    words: int  # bought
    shares: tuple[float, ...]  # in percent, for each of ORDERS


class CoverageMeter:
    """Counts the test set's n-grams each time that they occur."""

    def __init__(self, pool: Pool, test: Sequence[str]) -> None:
        self.pool = pool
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
            for ngram in _ngrams(self.pool.splitter(self.pool.lines[line])[start:stop]):
                left[len(ngram)] -= missing.pop(ngram, 0)
            points.append(self._point(spent := spent + stop - start, left))
        return points

    def _point(self, words: int, left: Counter[int]) -> Point:
        return Point(words, tuple(100 - 100 * left[n] / self._totals[n] for n in ORDERS))


@dataclass(frozen=True)
class Simulation:
    meter: CoverageMeter
    budgets: Sequence[int]
    languages: tuple[str, str]
    translate: Callable[[list[Purchase]], list[str]] | None

    def run(self, strategies: Sequence[Strategy], seed: int, folder: Path) -> list[list[str]]:
        """Writes the pairs bought for each budget, a plot, and the table that it returns."""
        pool, curves, rows = self.meter.pool, {}, [HEADER]
        for strategy in dict.fromkeys(strategies):
            name = strategy.value
            logger.info(f"buying with {name}")
            purchases = pool.select(strategy, max(self.budgets), seed)
            curve = curves[name] = self.meter.curve(purchases)
            answers = self.translate(purchases) if self.translate else []
            for words in sorted({0, *self.budgets}):
                items = bisect_right(curve, words, key=lambda point: point.words) - 1
                spent, shares = curve[items]
                counts = map(str, (words, spent, items))
                rows.append([name, *counts, *(f"{share:.2f}" for share in shares)])
                if words and self.translate:
                    self._write(folder / f"{name}.{words}", purchases[:items], answers[:items])
        save_tsv(folder / "coverage.tsv", rows)
        _plot_coverage(curves, folder / "coverage.png")
        return rows

    def _write(self, prefix: Path, purchases: list[Purchase], answers: list[str]) -> None:
        pairs = zip(map(self.meter.pool.phrase, purchases), answers, strict=True)
        paths = paths_to_write(prefix, self.languages, overwrite=False)
        write_pairs(paths, (pair for pair in pairs if pair[1].strip()))


def _ngrams(words: list[str]) -> Iterator[tuple[str, ...]]:
    for order in ORDERS:
        yield from zip(*(words[start:] for start in range(order)), strict=False)


def _by_order(ngrams: Counter[tuple[str, ...]]) -> Counter[int]:
    return Counter(map(len, ngrams.elements()))


def _plot_coverage(curves: dict[str, list[Point]], destination: Path) -> None:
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
