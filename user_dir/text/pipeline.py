"""All that leads from raw text to ids and back, as a few small files.

A data-bin, a checkpoint and an exported model each hold these same files.
"""

import json
from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, astuple, dataclass
from functools import cached_property
from itertools import accumulate
from pathlib import Path

from ..errors import UserError
from ..storage import check_format
from .codec import Codec, Side
from .subwords import LMPieces, SentencePieces, Subwords, Words
from .symbols import SPECIALS, parse_dictionary

FORMAT = 1
MANIFEST = "priormt.json"
FILE_NAMES = (MANIFEST, "dict.*.txt", "tokenizer.*.model", "tokenizer.*.json")
MAX_TOKENS = 1023  # fairseq's default of 1,024 positions, less </s>
LONGEST_SENTENCE = 4096  # tokens; attention takes memory in the square of it
OUTPUT_TOKENS_PER_SOURCE_TOKEN = 3
SMALLEST_OUTPUT_MARGIN = 30


@dataclass(frozen=True)
class Lengths:
    """What the training pairs say about the inputs and outputs that a model can handle."""

    usual_source: int = MAX_TOKENS  # 99% of the sources are no longer
    output_margin: int = 200  # with it, `longest_output` cuts no training target

    @classmethod
    def of(cls, pairs: Counter[tuple[int, int]]) -> "Lengths":
        """From the number of training pairs with each source and target length."""
        ordered = sorted(pairs)
        last_usual = bisect_left(
            list(accumulate(map(pairs.__getitem__, ordered))), 0.99 * pairs.total()
        )
        margins = (target - OUTPUT_TOKENS_PER_SOURCE_TOKEN * source for source, target in pairs)
        return cls(ordered[last_usual][0], max(SMALLEST_OUTPUT_MARGIN, *margins))

    def longest_output(self, source_tokens: int) -> int:
        return OUTPUT_TOKENS_PER_SOURCE_TOKEN * source_tokens + self.output_margin

    def widest(self, other: "Lengths") -> "Lengths":
        return Lengths(*map(max, astuple(self), astuple(other)))


@dataclass(frozen=True)
class Vocabulary:
    """One language's settings, tokenizer file and dictionary file."""

    side: Side
    tokenizer: bytes
    dictionary: bytes

    @cached_property
    def symbols(self) -> list[str]:
        return parse_dictionary(self.dictionary)

    @cached_property
    def codec(self) -> Codec:
        subwords: Subwords
        if self.side.tokenizer == "words":
            subwords = Words(self.symbols[len(SPECIALS) :])
        else:
            subwords = (LMPieces if self.side.tokenizer == "lm" else SentencePieces)(self.tokenizer)
        return Codec(self.side, subwords, self.symbols)


def dictionary_name(language: str) -> str:
    return f"dict.{language}.txt"


def _file_names(side: Side) -> dict[str, str]:
    """The file that holds each field of a Vocabulary."""
    names = {"dictionary": dictionary_name(side.language)}
    if suffix := {"sentencepiece": "model", "lm": "json"}.get(side.tokenizer):
        names["tokenizer"] = f"tokenizer.{side.language}.{suffix}"
    return names


@dataclass(frozen=True)
class TextPipeline:
    source: Vocabulary
    target: Vocabulary
    lengths: Lengths = Lengths()
    lm: str | None = None  # the model whose tokenizer the target uses

    @property
    def languages(self) -> tuple[str, str]:
        return self.source.side.language, self.target.side.language

    @property
    def reads_raw_text(self) -> bool:
        """False for an ordinary data-bin, whose text its user has cut."""
        return self.target.side.tokenizer != "words"

    def has_same_ids(self, other: "TextPipeline") -> bool:
        return (self.source.symbols, self.target.symbols) == (
            other.source.symbols,
            other.target.symbols,
        )

    def to_files(self) -> dict[str, bytes]:
        manifest = {
            "format": FORMAT,
            "source": asdict(self.source.side),
            "target": asdict(self.target.side),
            "lengths": asdict(self.lengths),
            "lm": self.lm,
        }
        files = {MANIFEST: (json.dumps(manifest, indent=2) + "\n").encode()}
        for vocabulary in (self.source, self.target):
            for field, name in _file_names(vocabulary.side).items():
                files[name] = getattr(vocabulary, field)
        return files

    def save(self, folder: Path) -> None:
        for name, content in self.to_files().items():
            (folder / name).write_bytes(content)

    @classmethod
    def from_files(cls, files: "Mapping[str, bytes] | _Folder", origin: object) -> "TextPipeline":
        try:
            manifest = json.loads(files[MANIFEST])
        except ValueError:
            raise UserError(f"{MANIFEST} in {origin} is damaged; copy or make it again") from None
        check_format(manifest["format"], newest=FORMAT, what=origin)

        def vocabulary(side: Side) -> Vocabulary:
            contents = {field: files[name] for field, name in _file_names(side).items()}
            return Vocabulary(side, contents.get("tokenizer", b""), contents["dictionary"])

        source, target = (vocabulary(Side(**manifest[role])) for role in ("source", "target"))
        return cls(source, target, Lengths(**manifest["lengths"]), manifest["lm"])

    @classmethod
    def load(cls, folder: Path) -> "TextPipeline":
        if not (folder / MANIFEST).exists():
            raise UserError(f"{folder} has no {MANIFEST}; name a folder that priormt has made")
        return cls.from_files(_Folder(folder), folder)

    @classmethod
    def of_stock_data(
        cls,
        folder: Path,
        languages: tuple[str, str],
        sentencepiece: tuple[Path, Path] | None = None,
    ) -> "TextPipeline":
        """For fairseq dictionaries made without priormt, from words or SentencePiece pieces."""
        models = [path.read_bytes() for path in sentencepiece] if sentencepiece else [b"", b""]
        source, target = (
            Vocabulary(
                Side(language, "sentencepiece" if model else "words"),
                model,
                (folder / dictionary_name(language)).read_bytes(),
            )
            for language, model in zip(languages, models, strict=True)
        )
        return cls(source, target)


@dataclass
class _Folder:
    path: Path

    def __getitem__(self, name: str) -> bytes:
        return (self.path / name).read_bytes()
