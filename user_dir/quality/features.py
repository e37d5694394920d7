"""Plain features of a text: its length, and ratios that carry over to other prompts.

The context's own length is left out, as it would only tell which prompt a text answers.
"""

import math
import re
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from .examples import Examples

ORDERS = (1, 2, 3, 5)
# Chinese and Japanese characters each count as a word.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+(?:'[a-z]+)?")
_QUOTATION = re.compile(r'["“「«„]([^"“”「」«»„]+)["”“」»]')
_SENTENCE_END = re.compile(r"[.!?]+(?=\s|$)|[。！？]")


def plain_features(examples: Examples) -> np.ndarray:
    rows = []
    for text, contexts in zip(examples.texts, examples.contexts, strict=True):
        words = _words(text)
        ngrams = [_ngrams(words, order) for order in ORDERS]
        sentences = list(filter(None, map(_words, _SENTENCE_END.split(text))))
        row = _of_text(text, words, ngrams, sentences)
        for context in contexts:
            row += _against_context(text, words, ngrams, sentences, context)
        rows.append(row)
    return np.c_[np.array(rows), examples.extras]


def _of_text(
    text: str, words: list[str], ngrams: list[list[tuple[str, ...]]], sentences: list[list[str]]
) -> list[float]:
    lengths = list(map(len, sentences))
    mean_length, length_spread = _mean_and_spread(lengths)
    return [
        len(words),
        len(text),
        _ratio(sum(map(len, words)), len(words)),
        _ratio(len(_SENTENCE_END.findall(text)), len(words)),
        _ratio(text.count(","), len(words)),
        _ratio(sum(map(str.isupper, text)), len(words)),
        _ratio(sum(map(len, _QUOTATION.findall(text))), len(text)),
        *(_ratio(len(set(each)), len(each)) for each in ngrams),
        _ratio(sum(word not in _english() for word in words), len(words)),
        _ratio(len(_content(words)), len(words)),
        *_mean_and_spread([math.log1p(_english()[word]) for word in words if word in _english()]),
        _ratio(length_spread, mean_length),
        _ratio(max(lengths, default=0), len(words)),
    ]


def _against_context(
    text: str,
    words: list[str],
    ngrams: list[list[tuple[str, ...]]],
    sentences: list[list[str]],
    context: str,
) -> list[float]:
    joined, known = _read_context(context)
    quotations = [" ".join(_words(quotation)) for quotation in _QUOTATION.findall(text)]
    unknown = [word for word in words if word not in _english()]

    def overlap(ngrams: list[tuple[str, ...]]) -> float:
        return _ratio(sum(map(known.__contains__, ngrams)), len(ngrams))

    is_copied = [overlap(_ngrams(each, ORDERS[-1])) > 0.5 for each in sentences]
    return [
        overlap(_ngrams(_content(words), 1)),
        _ratio(sum(is_copied), len(is_copied)),
        *map(overlap, ngrams),
        _ratio(sum(quotation in joined for quotation in quotations), len(quotations)),
        _ratio(sum((word,) not in known for word in unknown), len(words)),  # misspellings
    ]


@lru_cache(maxsize=256)
def _read_context(context: str) -> tuple[str, frozenset[tuple[str, ...]]]:
    words = _words(context)
    return " ".join(words), frozenset(ngram for n in ORDERS for ngram in _ngrams(words, n))


@cache
def _english() -> Any:
    from spellchecker import SpellChecker

    return SpellChecker().word_frequency.dictionary


def _words(text: str) -> list[str]:
    return _WORD.findall(text.lower().replace("’", "'"))


def _content(words: list[str]) -> list[str]:
    return [word for word in words if word not in ENGLISH_STOP_WORDS]


def _ngrams(words: list[str], order: int) -> list[tuple[str, ...]]:
    return list(zip(*(words[start:] for start in range(order)), strict=False))


def _mean_and_spread(values: Sequence[float]) -> tuple[float, float]:
    return (float(np.mean(values)), float(np.std(values))) if values else (0.0, 0.0)


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0.0
