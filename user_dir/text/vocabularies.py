"""Making a language's vocabulary from training text."""

import random
from collections import Counter
from collections.abc import Iterable

from .codec import Side, is_written_without_spaces
from .pipeline import Vocabulary
from .subwords import LMPieces, SentencePieces, train_sentencepiece
from .symbols import format_dictionary, symbol_for

SENTENCEPIECE_SAMPLE = 200_000  # lines; bounds the trainer's time and memory
CHARACTERS_PER_MERGE = 100


def default_size(language: str, lines: list[str]) -> int:
    """The reference size, or less where most of those pieces would hardly occur."""
    alphabet = 256 + len(set().union(*lines))
    merges = max(sum(map(len, lines)) // CHARACTERS_PER_MERGE, 50)
    return max(
        min(9000 if is_written_without_spaces(language) else 5000, alphabet + merges), alphabet + 50
    )


def learn_vocabulary(
    side: Side, lines: Iterable[str], *, size: int | None, lossless: bool
) -> Vocabulary:
    sample = _sample(lines)
    size = size or default_size(side.language, sample)
    model = train_sentencepiece(iter(sample), size=size, lossless=lossless)
    subwords = SentencePieces(model)
    pieces = (piece for index, piece in enumerate(subwords.pieces) if index != subwords.unknown)
    return Vocabulary(side, model, _dictionary_of(pieces))


def whole_lm_vocabulary(side: Side, tokenizer_json: bytes) -> Vocabulary:
    subwords = LMPieces(tokenizer_json)
    pieces = (piece for piece in subwords.pieces if piece != subwords.newline)
    return Vocabulary(side, tokenizer_json, _dictionary_of(pieces))


def narrowed(whole: Vocabulary, used: Counter[str]) -> Vocabulary:
    """An LM's vocabulary cut down to the symbols in use and those that spell any other text."""
    subwords = whole.codec.subwords
    assert isinstance(subwords, LMPieces)
    counts = dict(used.most_common())
    for piece in subwords.alphabet():
        if piece != subwords.newline:
            counts.setdefault(symbol_for(piece), 0)
    return Vocabulary(whole.side, whole.tokenizer, format_dictionary(counts))


def _dictionary_of(pieces: Iterable[str]) -> bytes:
    return format_dictionary(dict.fromkeys(map(symbol_for, pieces), 1))


def _sample(lines: Iterable[str]) -> list[str]:
    """A seeded reservoir sample, so that the same text always gives the same tokenizer."""
    rng = random.Random(1)
    sample: list[str] = []
    for seen, line in enumerate(lines):
        if seen < SENTENCEPIECE_SAMPLE:
            sample.append(line)
        elif (slot := rng.randrange(seen + 1)) < SENTENCEPIECE_SAMPLE:
            sample[slot] = line
    return sample
