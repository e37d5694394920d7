"""One language's way from raw text to dictionary symbols and back."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Literal

from .subwords import Subwords
from .symbols import UNK, symbol_for

# Whatever some program takes for the end of a line or of a field.
_BREAKS = re.compile("[ \t\n\v\f\r\x1c-\x1f\x85\u2028\u2029]+")
# SentencePiece writes spaces as "▁", so a real one travels as a Unicode noncharacter.
_LOW_BLOCK, _STAND_IN = "▁", "\ufdd0"
_JAPANESE = "\u3000-\u30ff\u3400-\u9fff\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff"
_SPACE_BESIDE_JAPANESE = re.compile(f"(?<=[{_JAPANESE}]) | (?=[{_JAPANESE}])")


def one_line(text: str) -> str:
    return _BREAKS.sub(" ", text).strip()


def without_spaces(text: str) -> str:
    """Japanese as it was before a word segmenter ran."""
    return _SPACE_BESIDE_JAPANESE.sub("", text)


def is_written_without_spaces(language: str) -> bool:
    return language.partition("_")[0] in ("ja", "jp", "jpn", "zh")


@dataclass(frozen=True)
class Side:
    """What is done to one language's text."""

    language: str
    tokenizer: Literal["sentencepiece", "lm", "words"] = "sentencepiece"
    lowercase: bool = False
    remove_spaces: bool = False
    moses: bool = False

    def as_written(self, line: str) -> str:
        """The line as a reference should hold it: raw, but for a word segmenter's spaces."""
        return without_spaces(line) if self.remove_spaces else line

    def normalise(self, line: str) -> str:
        """The text that is cut into subwords."""
        line = self.as_written(one_line(line))
        if self.tokenizer != "words":
            line = line.replace(_LOW_BLOCK, _STAND_IN)
        if self.moses:
            line = _moses(self.language)[0].tokenize(line, escape=False, return_str=True)
        return line.lower() if self.lowercase else line

    def restore(self, text: str) -> str:
        """Readable text from joined subwords."""
        if self.moses:
            text = _moses(self.language)[1].detokenize(text.split(), unescape=False)
        return one_line(text.replace(_STAND_IN, _LOW_BLOCK))


@cache
def _moses(language: str) -> tuple[Any, Any]:
    from sacremoses import MosesDetokenizer, MosesTokenizer

    return MosesTokenizer(language), MosesDetokenizer(language)


class Codec:
    """Encoded text is dictionary symbols with spaces between them, as fairseq reads it."""

    def __init__(self, side: Side, subwords: Subwords, symbols: Sequence[str]) -> None:
        self.side = side
        self.subwords = subwords
        self.symbols = symbols
        self._known = frozenset(symbols)
        self._spelling = cache(self._spell)

    def encode(self, lines: Iterable[str]) -> list[str]:
        return self.encode_normalised([self.side.normalise(line) for line in lines])

    def encode_normalised(self, lines: list[str]) -> list[str]:
        return [" ".join(map(self._spelling, ids)).strip() for ids in self.subwords.encode(lines)]

    def decode(self, symbols: Iterable[str]) -> str:
        ids = [self.piece_ids[symbol] for symbol in symbols if symbol in self.piece_ids]
        return self.side.restore(self.subwords.decode(ids))

    @cached_property
    def piece_ids(self) -> dict[str, int]:
        """The tokenizer's id of each dictionary symbol that stands for text."""
        symbols = enumerate(map(symbol_for, self.subwords.pieces))
        return {symbol: index for index, symbol in symbols if symbol in self._known}

    def _spell(self, piece_id: int) -> str:
        """A piece's symbol or, if the dictionary lacks it, the longest ones that add up to it."""
        if piece_id == self.subwords.unknown:
            return UNK
        rest = self.subwords.pieces[piece_id]
        symbols = []
        while rest and rest != self.subwords.newline:
            prefixes = (rest[:length] for length in range(len(rest), 0, -1))
            if prefix := next((p for p in prefixes if symbol_for(p) in self._known), ""):
                symbols.append(symbol_for(prefix))
            else:
                as_bytes = [f"<0x{byte:02X}>" for byte in rest[0].encode()]
                symbols += as_bytes if self._known.issuperset(as_bytes) else [UNK]
            rest = rest[len(prefix) or 1 :]
        return " ".join(symbols)
