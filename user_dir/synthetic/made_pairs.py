"""Training pairs with one side that a model wrote."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from tqdm import tqdm

from ..decoding.abstention import threshold_for
from ..decoding.translator import Translator, line_batches
from ..errors import UserError
from ..text.binarize import ENCODED
from ..text.codec import one_line
from ..text.lines import MAX_LOG_LINE_CHARACTERS, read_lines
from ..text.pipeline import TextPipeline
from ..text.prepare import RAW
from ..text.words import WordSplitter, is_raw_japanese

Pair = tuple[str, str]
RARE_BELOW = 3  # occurrences in the training sources
CHARACTERS_AT_ONCE = 50_000


def _gist(line: str) -> str:
    """The same for lines that differ only in case, width, spacing or punctuation."""
    return re.sub(r"\W+", "", unicodedata.normalize("NFKC", line).casefold()) or line.strip()


class Synthesizer:
    """Makes pairs for the model of a data-bin, none of which holds its dev or test sentences."""

    def __init__(self, data: Path, translator: Translator) -> None:
        self._data, self._translator = data, translator
        self._text = TextPipeline.load(data)
        self.languages = self._text.languages
        self.left_out: Counter[str] = Counter()
        self.thresholds: dict[str, float] = {}
        if not (held_out := list((data / RAW).glob("*.*"))):
            raise UserError(f"{data} has no dev set; name a data-bin from `priormt prepare`")
        self._held_out = {_gist(line) for path in held_out for line in read_lines(path)}

    def back_translated(self, targets: Iterable[str], tag: str) -> Iterator[Pair]:
        self._translator.check_languages(self.languages[::-1])
        for target, source in self._translated(targets):
            yield f"{tag} {source}".strip(), target

    def distilled(self, sources: Iterable[str]) -> Iterator[Pair]:
        self._translator.check_languages(self.languages)
        return self._translated(sources)

    def self_trained(self, sources: Iterable[str], keep: float, keep_rare: float) -> Iterator[Pair]:
        """A bar is the score that the given share of the dev set's translations reaches."""
        self._translator.check_languages(self.languages)
        dev = list(filter(str.strip, read_lines(self._data / RAW / f"valid.{self.languages[0]}")))
        scores = [best[0].score for best in self._translator.candidates(dev, 1) if best]
        self.thresholds = {
            "usual": threshold_for(scores, keep),
            "rare": threshold_for(scores, keep_rare),
        }
        splitter, counts = self._training_words()

        for batch in self._batches(sources):
            for source, best in zip(batch, self._translator.candidates(batch, 1), strict=True):
                words = splitter(self._text.source.side.normalise(source))
                kind = "rare" if any(counts[word] < RARE_BELOW for word in words) else "usual"
                if not best or best[0].score < self.thresholds[kind]:
                    self.left_out["doubtful"] += 1
                elif self._is_usable(best[0].text):
                    yield source, best[0].text

    def _training_words(self) -> tuple[WordSplitter, Counter[str]]:
        path = self._data / ENCODED / f"train.{self.languages[0]}"
        encoded = read_lines(path, max_characters=MAX_LOG_LINE_CHARACTERS)
        lines = [self._text.source.codec.decode(line.split()) for line in encoded]
        splitter = WordSplitter(is_raw_japanese(lines), punctuation=True, lowercase=True)
        return splitter, Counter(word for line in lines for word in splitter(line))

    def _translated(self, lines: Iterable[str]) -> Iterator[Pair]:
        for batch in self._batches(lines):
            pairs = zip(batch, self._translator.translate(batch), strict=True)
            yield from (pair for pair in pairs if self._is_usable(pair[1]))

    def _batches(self, lines: Iterable[str]) -> Iterator[list[str]]:
        with tqdm(desc="translating", unit=" lines", disable=None) as progress:
            usable = filter(self._is_usable, map(one_line, lines))
            for batch in line_batches(usable, CHARACTERS_AT_ONCE):
                yield batch
                progress.update(len(batch))

    def _is_usable(self, line: str) -> bool:
        if line and _gist(line) not in self._held_out:
            return True
        self.left_out["in dev or test" if line else "blank"] += 1
        return False
