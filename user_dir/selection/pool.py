"""Untranslated text, and the translated text beside it, ready to select from."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from tqdm import tqdm

from ..errors import UserError
from ..text.words import WordSplitter, is_raw_japanese
from .index import PhraseIndex
from .names import Strategy
from .parses import ParseSource, word_spans
from .strategies import Purchase, Subtrees, select

logger = logging.getLogger(__name__)

MAX_LINE_WORDS = 5_000  # a repeated line has phrases in the square of its length
MAX_WORDS = 200_000_000  # positions are 32 bits wide


@dataclass
class Pool:
    lines: Sequence[str]
    translated: Sequence[str]
    splitter: WordSplitter
    parses: ParseSource | None = None

    def __post_init__(self) -> None:
        if not any(map(str.strip, self.lines)):
            raise UserError("the pool is empty; give a file with one sentence on each line")
        if is_raw_japanese(self.lines) or is_raw_japanese(self.translated):
            logger.info("segmenting Japanese into words with MeCab")
            self.splitter = replace(self.splitter, japanese=True)

    def check(self, strategy: Strategy) -> None:
        if strategy.needs_parses and not self.parses:
            raise UserError(f"{strategy.value} needs parses; give --trees FILE or --parser MODEL")

    def select(self, strategy: Strategy, budget: int, seed: int = 1) -> list[Purchase]:
        self.check(strategy)
        subtrees = self._subtrees if strategy.needs_parses else None
        return select(self._index, strategy, budget, seed=seed, subtrees=subtrees)

    def phrase(self, purchase: Purchase) -> str:
        return self.splitter.cut(self.lines[purchase.line], purchase.start, purchase.stop)

    @cached_property
    def _index(self) -> PhraseIndex:
        return PhraseIndex(self._checked_words(), map(self.splitter, self.translated))

    def _checked_words(self) -> Iterator[list[str]]:
        total = 0
        lines = tqdm(self.lines, "indexing", unit=" lines", disable=None, delay=1)
        for number, words in enumerate(map(self.splitter, lines), start=1):
            if len(words) > MAX_LINE_WORDS:
                raise UserError(
                    f"line {number} of the pool is over the limit of {MAX_LINE_WORDS:,} words; "
                    "put one sentence on each line"
                )
            if (total := total + len(words)) > MAX_WORDS:
                raise UserError(f"the pool is over the limit of {MAX_WORDS:,} words; use a sample")
            yield words

    @cached_property
    def _subtrees(self) -> Subtrees:
        assert self.parses
        parsed = zip(self.lines, self.parses(self.lines), self._index.line_starts, strict=False)
        spans = (
            (line_start + start, stop - start)
            for line, subtrees, line_start in parsed
            for start, stop in word_spans(self.splitter.as_written(line), subtrees)
        )
        positions, lengths = np.fromiter(spans, np.dtype((np.int32, 2))).T
        return positions, lengths
