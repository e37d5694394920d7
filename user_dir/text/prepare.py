"""From parallel text files to a data-bin. Every step streams, so memory stays flat."""

import logging
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import IO

from tqdm import tqdm

from ..batching import batches
from ..errors import UserError
from ..storage import whole_folder
from .binarize import ENCODED, binarize, preprocess_arguments
from .codec import Side
from .lines import create_text_file, files_of_prefix, read_lines, read_pairs
from .pipeline import FILE_NAMES, MAX_TOKENS, Lengths, TextPipeline, Vocabulary
from .vocabularies import learn_vocabulary, narrowed, whole_lm_vocabulary

logger = logging.getLogger(__name__)

RAW = "raw"
CHARACTERS_AT_ONCE = 500_000
OWN_NAMES = (ENCODED, RAW, *FILE_NAMES, "*.*-*.*.bin", "*.*-*.*.idx", "preprocess.log")


@dataclass(frozen=True)
class NewVocabularies:
    """How to make the tokenizers and dictionaries."""

    source: Side
    target: Side
    source_size: int | None = None
    target_size: int | None = None
    lm: str | None = None
    lm_tokenizer: bytes = b""
    full_vocab: bool = False
    extra_target_text: Sequence[Path] = ()


@dataclass(frozen=True)
class PairLimits:
    """Which training pairs to keep, by their numbers of tokens."""

    min_length: int = 1
    max_length: int = MAX_TOKENS
    max_ratio: float | None = None

    def objection(self, source_tokens: int, target_tokens: int) -> str | None:
        shorter, longer = sorted((source_tokens, target_tokens))
        if shorter < self.min_length:
            return f"under --min-length {self.min_length}"
        if longer > self.max_length:
            return f"over --max-length {self.max_length}"
        if self.max_ratio and longer > self.max_ratio * shorter:
            return f"over --max-ratio {self.max_ratio}"
        return None


def prepare(
    prefixes: dict[str, Path],
    destdir: Path,
    vocabularies: NewVocabularies | TextPipeline,
    *,
    limits: PairLimits,
    encoding: str = "utf-8",
    overwrite: bool = False,
) -> str:
    """Make a data-bin of PREFIX.LANG files, and return the command that binarized it."""
    if isinstance(vocabularies, TextPipeline):
        sides = vocabularies.source.side, vocabularies.target.side
    else:
        sides = vocabularies.source, vocabularies.target
    languages = sides[0].language, sides[1].language
    inputs = {split: files_of_prefix(prefix, languages) for split, prefix in prefixes.items()}
    if any(destdir.resolve() in path.resolve().parents for path in chain(*inputs.values())):
        raise UserError(f"the input files lie inside {destdir}; choose another --destdir")

    with whole_folder(destdir, own_names=OWN_NAMES, overwrite=overwrite) as folder:
        builder = _Builder(folder, sides, encoding)
        held_out = [split for split in inputs if split != "train"]
        for split in held_out:
            builder.copy_held_out(split, inputs[split])
        builder.normalise_training_text(inputs["train"])
        if isinstance(vocabularies, TextPipeline):
            pipeline, _ = builder.encode_training_text(vocabularies, limits)
        else:
            pipeline = builder.encode_with_new_vocabularies(vocabularies, limits)
        for split in held_out:
            builder.encode_held_out(split, pipeline)
        pipeline.save(folder)
        logger.info("binarizing")
        binarize(folder, languages, inputs)
    return shlex.join(["fairseq-preprocess", *preprocess_arguments(destdir, languages, inputs)])


class _Builder:
    """The steps that fill a data-bin's folder."""

    def __init__(self, folder: Path, sides: tuple[Side, Side], encoding: str) -> None:
        self.folder = folder
        self.sides = sides
        self.encoding = encoding
        self.dropped: Counter[str] = Counter()
        self.normalised = self._files(".", "normalised")
        self.pairs = 0

    def copy_held_out(self, split: str, inputs: list[Path]) -> None:
        count = 0
        with _writers(self._files(RAW, split)) as outputs:
            for pair in read_pairs(inputs[0], inputs[1], self.encoding):
                count += 1
                for side, line, output in zip(self.sides, pair, outputs, strict=True):
                    print(side.as_written(line), file=output)
        if not count:
            raise UserError(f"{inputs[0]} is empty; --{split}pref needs at least one pair")
        logger.info(f"{split}: {count:,} pairs")

    def normalise_training_text(self, inputs: list[Path]) -> None:
        pairs = read_pairs(inputs[0], inputs[1], self.encoding)
        with _writers(self.normalised) as (sources, targets):
            for source, target in tqdm(pairs, "reading", unit=" pairs", disable=None):
                source, target = self.sides[0].normalise(source), self.sides[1].normalise(target)
                if source and target:
                    sources.write(source + "\n")
                    targets.write(target + "\n")
                    self.pairs += 1
                else:
                    self.dropped["with a blank side"] += 1
        if not self.pairs:
            raise UserError(f"{inputs[0]} and {inputs[1]} hold no pair with text on both sides")

    def encode_with_new_vocabularies(
        self, plan: NewVocabularies, limits: PairLimits
    ) -> TextPipeline:
        def extra_text() -> Iterator[str]:
            for path in plan.extra_target_text:
                yield from map(plan.target.normalise, read_lines(path, self.encoding))

        def whole_vocabulary(side: Side, lines: Iterable[str], size: int | None) -> Vocabulary:
            if side.tokenizer == "lm":
                return whole_lm_vocabulary(side, plan.lm_tokenizer)
            logger.info(f"learning {side.language} subwords")
            return learn_vocabulary(side, lines, size=size, lossless=side is plan.target)

        source_text, target_text = map(_own_lines, self.normalised)
        source = whole_vocabulary(plan.source, source_text, plan.source_size)
        target = whole_vocabulary(plan.target, chain(target_text, extra_text()), plan.target_size)
        pipeline = TextPipeline(source, target, Lengths(0, 0), plan.lm)
        pipeline, (source_used, target_used) = self.encode_training_text(pipeline, limits)

        if plan.source.tokenizer == "lm" and not plan.full_vocab:
            source = narrowed(source, source_used)
        if plan.target.tokenizer == "lm" and not plan.full_vocab:
            for lines in batches(extra_text(), size=len, limit=CHARACTERS_AT_ONCE):
                target_used.update(" ".join(target.codec.encode_normalised(lines)).split())
            target = narrowed(target, target_used)
        for vocabulary in (source, target):
            logger.info(
                f"{vocabulary.side.language} dictionary: {len(vocabulary.symbols):,} entries"
            )
        return replace(pipeline, source=source, target=target)

    def encode_training_text(
        self, pipeline: TextPipeline, limits: PairLimits
    ) -> tuple[TextPipeline, tuple[Counter[str], Counter[str]]]:
        """Return the pipeline with lengths that admit the kept pairs, and the symbols they use."""
        used: tuple[Counter[str], Counter[str]] = Counter(), Counter()
        kept: Counter[tuple[int, int]] = Counter()
        pairs = zip(
            _encoded(pipeline.source, _own_lines(self.normalised[0])),
            _encoded(pipeline.target, _own_lines(self.normalised[1])),
            strict=True,
        )
        with _writers(self._files(ENCODED, "train")) as (sources, targets):
            for source, target in tqdm(pairs, "encoding", self.pairs, unit=" pairs", disable=None):
                source_symbols, target_symbols = source.split(), target.split()
                if objection := limits.objection(len(source_symbols), len(target_symbols)):
                    self.dropped[objection] += 1
                    continue
                sources.write(source + "\n")
                targets.write(target + "\n")
                used[0].update(source_symbols)
                used[1].update(target_symbols)
                kept[len(source_symbols), len(target_symbols)] += 1
        for path in self.normalised:
            path.unlink()

        dropped = "".join(f"; dropped {count:,} {reason}" for reason, count in self.dropped.items())
        if not kept:
            raise UserError(f"no training pair is left{dropped}; loosen those limits")
        logger.info(f"train: {kept.total():,} pairs{dropped}")
        return replace(pipeline, lengths=pipeline.lengths.widest(Lengths.of(kept))), used

    def encode_held_out(self, split: str, pipeline: TextPipeline) -> None:
        vocabularies = pipeline.source, pipeline.target
        with _writers(self._files(ENCODED, split)) as outputs:
            for vocabulary, raw, output in zip(
                vocabularies, self._files(RAW, split), outputs, strict=True
            ):
                lines = map(vocabulary.side.normalise, _own_lines(raw))
                output.writelines(line + "\n" for line in _encoded(vocabulary, lines))

    def _files(self, subfolder: str, stem: str) -> list[Path]:
        return [self.folder / subfolder / f"{stem}.{side.language}" for side in self.sides]


def _encoded(vocabulary: Vocabulary, normalised: Iterable[str]) -> Iterator[str]:
    for lines in batches(normalised, size=len, limit=CHARACTERS_AT_ONCE):
        yield from vocabulary.codec.encode_normalised(lines)


def _own_lines(path: Path) -> Iterator[str]:
    """A file written here needs none of `read_lines`' checks."""
    with path.open(encoding="utf-8", newline="\n") as file:
        for line in file:
            yield line[:-1]


@contextmanager
def _writers(paths: list[Path]) -> Iterator[list[IO[str]]]:
    with ExitStack() as stack:
        yield [stack.enter_context(create_text_file(path)) for path in paths]
