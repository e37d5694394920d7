"""Cutting a line that is longer than a model can translate into parts that it can."""

import re

from ..batching import batches
from ..text.codec import Codec, is_written_without_spaces
from ..text.pipeline import MAX_TOKENS, Lengths

_CLOSERS = "」』）)\"'”’"
_SENTENCE = re.compile(rf".*?(?:[。！？]+[{_CLOSERS}]*|[.!?]+[{_CLOSERS}]*\s|$)")
_CLAUSE = re.compile(r".*?(?:[、，；：]|[,;:]\s|$)")


def longest_whole_line(lengths: Lengths) -> int:
    """Well past the length of its training sources, a model skips text without any sign."""
    return min(max(2 * lengths.usual_source, 32), MAX_TOKENS)


def split_line(line: str, codec: Codec, limit: int) -> list[list[str]]:
    """The symbols of each part: a sentence or, if that is too long as well, a run of clauses."""

    def encode(pattern: re.Pattern[str], text: str) -> list[tuple[str, list[str]]]:
        parts = [part for part in pattern.findall(text) if part.strip()]
        return list(zip(parts, map(str.split, codec.encode(parts)), strict=True))

    segments = []
    for sentence, symbols in encode(_SENTENCE, line):
        if len(symbols) <= limit:
            segments.append(symbols)
            continue
        clauses = (symbols for _, symbols in encode(_CLAUSE, sentence))
        for run in batches(clauses, size=len, limit=limit // 2):
            segments += _even_parts([symbol for clause in run for symbol in clause], limit)
    return [segment for segment in segments if segment]


def join_translations(parts: list[str], language: str) -> str:
    unspaced = is_written_without_spaces(language) and not any(" " in part for part in parts)
    return ("" if unspaced else " ").join(filter(None, parts))


def _even_parts(symbols: list[str], limit: int) -> list[list[str]]:
    count = 1 if len(symbols) <= limit else -(-len(symbols) // (limit // 2))
    return [
        symbols[i * len(symbols) // count : (i + 1) * len(symbols) // count] for i in range(count)
    ]
