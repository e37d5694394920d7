"""Plain features of a text: its length, and ratios that carry over to other prompts.

The context's own length is left out, as it would only tell which prompt a text answers.
"""

import re
from functools import cache, lru_cache
from typing import Any

import numpy as np

from .examples import Examples

ORDERS = (1, 2, 3)
# Chinese and Japanese characters each count as a word.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+(?:'[a-z]+)?")
_QUOTATION = re.compile(r'["“「«„]([^"“”「」«»„]+)["”“」»]')
_SENTENCE_END = re.compile(r"[.!?]+(?=\s|$)|[。！？]")


def plain_features(examples: Examples) -> np.ndarray:
    rows = []
    for text, contexts in zip(examples.texts, examples.contexts, strict=True):
        words = _words(text)
        ngrams = [_ngrams(words, order) for order in ORDERS]
        row = _of_text(text, words, ngrams)
        for context in contexts:
            row += _against_context(text, words, ngrams, context)
        rows.append(row)
    return np.c_[np.array(rows), examples.extras]


def _of_text(text: str, words: list[str], ngrams: list[list[tuple[str, ...]]]) -> list[float]:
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
    ]


def _against_context(
    text: str, words: list[str], ngrams: list[list[tuple[str, ...]]], context: str
) -> list[float]:
    joined, known = _read_context(context)
    quotations = [" ".join(_words(quotation)) for quotation in _QUOTATION.findall(text)]
    unknown = [word for word in words if word not in _english()]
    return [
        *(_ratio(sum(map(known.__contains__, each)), len(each)) for each in ngrams),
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


def _ngrams(words: list[str], order: int) -> list[tuple[str, ...]]:
    return list(zip(*(words[start:] for start in range(order)), strict=False))


def _ratio(part: int, whole: int) -> float:
    return part / whole if whole else 0.0
