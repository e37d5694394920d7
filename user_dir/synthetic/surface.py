"""What a pair's characters alone give away. It is learned from the corpus, for any languages."""

import math
from collections import Counter
from collections.abc import Sequence

from rapidfuzz.fuzz import ratio

from ..text.pipeline import MAX_TOKENS

Pair = tuple[str, str]
MAX_CHARACTERS = MAX_TOKENS  # of a side; in bytes, four times as many tokens can still be scored
LEARNING_PAIRS = 20_000
ENDINGS = (1, 3, 5)  # characters


def broken_rule(source: str, target: str) -> str | None:
    if not (source and target):
        return "blank"
    # Numbers, names and codes do stay the same.
    if source.casefold() == target.casefold() and sum(map(str.isalpha, source)) > 30:
        return "untranslated"
    return None


def _bigrams(line: str) -> list[str]:
    text = f" {line.casefold()} "
    return [text[start : start + 2] for start in range(len(text) - 1)]


class Surface:
    def __init__(self, pairs: Sequence[Pair]) -> None:
        sides = list(zip(*pairs[:: len(pairs) // LEARNING_PAIRS + 1], strict=True))
        source, target = (
            Counter(gram for line in side for gram in _bigrams(line)) for side in sides
        )
        totals = source.total(), target.total()
        # From -1 for a bigram of the target language alone to 1 for one of the source language.
        self._leaning = {
            gram: 2 / (1 + (target[gram] + 0.1) / totals[1] / ((source[gram] + 0.1) / totals[0]))
            - 1
            for gram in source | target
        }
        self._endings = [
            Counter((size, line[-size:]) for line in side for size in ENDINGS) for side in sides
        ]
        self._rare = 1 + 0.002 * len(sides[0])  # an ending below this may be damage itself
        ratios = sorted(map(_log_ratio, *sides))
        self._usual_ratio = ratios[len(ratios) // 2]

    def features(self, source: str, target: str) -> dict[str, float]:
        gap = _log_ratio(source, target) - self._usual_ratio
        return {
            "source_language": self._language(source),
            "target_language": self._language(target),
            "likeness": ratio(source[:MAX_CHARACTERS], target[:MAX_CHARACTERS]) / 100,
            "target_longer": max(gap, 0),
            "target_shorter": max(-gap, 0),
            **{
                f"{name}_ending_{size}": math.log(endings[size, line[-size:]] + self._rare)
                for name, line, endings in zip(
                    ("source", "target"), (source, target), self._endings, strict=True
                )
                for size in ENDINGS
            },
        }

    def _language(self, line: str) -> float:
        known = [self._leaning[gram] for gram in _bigrams(line) if gram in self._leaning]
        return sum(known) / max(len(known), 1)


def _log_ratio(source: str, target: str) -> float:
    return math.log((len(target) + 3) / (len(source) + 3))
