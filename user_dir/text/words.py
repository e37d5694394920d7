"""Words, as phrases are counted and translators are paid."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import regex

from .codec import without_spaces

_KANA = regex.compile("[\u3041-\u30ff]")
# Unlike re's, this \w takes in combining marks, such as Devanagari's vowels.
_WORD_OR_MARK = regex.compile(r"\w+(?:['’-]\w+|(?<=\d)[.,]\d+)*|\S")
_SAMPLED_LINES = 1000


def is_raw_japanese(lines: Sequence[str]) -> bool:
    """Segmented Japanese has a space after every two or three characters."""
    text = "".join(lines[:: len(lines) // _SAMPLED_LINES + 1])
    spaces = text.count(" ")
    return len(_KANA.findall(text)) > max(0.05 * len(text), 3 * spaces) and len(text) > 10 * spaces


@dataclass(frozen=True)
class WordSplitter:
    """By default a word is whatever stands between spaces."""

    japanese: bool = False
    punctuation: bool = False  # each mark is a word of its own
    lowercase: bool = False

    def __call__(self, line: str) -> list[str]:
        """In the form in which they are matched."""
        words = self.as_written(line)
        if not unicodedata.is_normalized("NFC", line):
            words = [unicodedata.normalize("NFC", word) for word in words]
        return [word.lower() for word in words] if self.lowercase else words

    def as_written(self, line: str) -> list[str]:
        if self.japanese:
            return _mecab().parse(without_spaces(line)).split()
        return _WORD_OR_MARK.findall(line) if self.punctuation else line.split()

    def cut(self, line: str, start: int, stop: int) -> str:
        """A run of a line's words, with the line's own spacing."""
        if not (self.japanese or self.punctuation):
            return " ".join(line.split()[start:stop])
        line, end, bounds = without_spaces(line) if self.japanese else line, 0, []
        for word in self.as_written(line)[:stop]:
            end = line.index(word, end) + len(word)
            bounds.append(end - len(word))
        return line[bounds[start] : end]


@cache
def _mecab() -> Any:
    import ipadic
    import MeCab

    return MeCab.Tagger(f"{ipadic.MECAB_ARGS} -Owakati")
