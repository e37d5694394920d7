"""Raw lines in, raw lines out, from checkpoints or an exported model."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from ..batching import batches
from ..errors import UserError
from ..text.codec import one_line
from ..text.pipeline import LONGEST_SENTENCE, TextPipeline
from .segmentation import sampled_segmentation
from .segments import join_translations, longest_whole_line, split_line

CHARACTERS_AT_ONCE = 100_000  # read ahead to batch by length; bounds the memory

Symbols = list[str]  # of a dictionary, without </s>


@dataclass(frozen=True)
class SearchOptions:
    beam: int
    length_penalty: float = 1.0
    no_repeat_ngram_size: int = 0  # 0 allows any repetition


class Search(Protocol):
    text: TextPipeline

    def __call__(self, sources: list[Symbols], n_best: int) -> list[list[Symbols]]:
        """The best translations of each source, best first."""

    def log_probs(self, pairs: list[tuple[Symbols, Symbols]]) -> list[list[float]]:
        """Of each target's tokens and its </s>, given its source, in nats."""


@dataclass(frozen=True)
class Candidate:
    text: str
    symbols: Symbols
    log_probs: list[float]
    score: float  # the search's own: the total over length ** length_penalty


class Translator:
    """Translates with a checkpoint, an ensemble, or the folder that `priormt export` made.

    An exported model needs neither torch nor fairseq. A checkpoint of stock fairseq carries no
    dictionaries, so it needs `text`.
    """

    def __init__(
        self,
        model: str | Path,
        *,
        beam: int = 5,
        length_penalty: float = 1.0,
        no_repeat_ngram_size: int = 0,
        cpu: bool = False,
        text: TextPipeline | None = None,
    ) -> None:
        self._name, self._length_penalty = model, length_penalty
        options = SearchOptions(beam, length_penalty, no_repeat_ngram_size)
        self._search: Search
        if Path(model).is_dir():
            from .exported import ExportedSearch

            self._search = ExportedSearch(Path(model), options, cpu=cpu)
        else:
            from .ensemble import Ensemble

            ensemble = Ensemble.named(model)  # a wrong name is refused before the slow import
            from .checkpoint import CheckpointSearch

            self._search = CheckpointSearch(ensemble, text, options, cpu=cpu)
        self.text = self._search.text

    def check_languages(self, languages: tuple[str, str]) -> None:
        if self.text.languages != languages:
            found, wanted = "-".join(self.text.languages), "-".join(languages)
            raise UserError(f"{self._name} translates {found}; give a model for {wanted}")

    def translate(self, lines: Iterable[str]) -> list[str]:
        """One translation for each line, in order. Blank lines stay blank."""
        if isinstance(lines, str):
            raise TypeError("translate takes a list of lines; wrap a single one in [...]")
        return [line for batch in self.in_batches(lines) for line in batch]

    def in_batches(self, lines: Iterable[str]) -> Iterator[list[str]]:
        """Like `translate`, but yields results as it goes, for input of any size."""
        for batch in line_batches(lines):
            segments_by_line = self._segments(batch)
            sources = [segment for segments in segments_by_line for segment in segments]
            outputs = (self._readable(best) for (best,) in self._outputs(sources, 1))
            yield [self._joined(next(outputs) for _ in segments) for segments in segments_by_line]

    def candidates(
        self, lines: Sequence[str], n_best: int, segmentations: int = 1
    ) -> list[list[Candidate]]:
        """Distinct translations of each line, by falling score. A blank line has none.

        Further segmentations add candidates, which are all scored on the usual one. Where a line
        is translated in parts, its Nth candidate joins their Nth.
        """
        segments_by_line = self._segments(lines)
        sources = [segment for segments in segments_by_line for segment in segments]
        pooled = self._outputs(sources, n_best)
        for sample in range(1, segmentations):
            known = self.text.source.codec.piece_ids
            others = [sampled_segmentation(source, known, sample) for source in sources]
            for outputs, more in zip(pooled, self._outputs(others, n_best), strict=True):
                outputs += [output for output in more if output not in outputs]
        pairs = [
            (source, output)
            for source, outputs in zip(sources, pooled, strict=True)
            for output in outputs
        ]
        log_probs = iter(self._search.log_probs(pairs))
        lists = (
            _distinct(
                self._candidate(self._readable(each), each, next(log_probs)) for each in outputs
            )
            for outputs in pooled
        )
        return [self._of_line([next(lists) for _ in segments]) for segments in segments_by_line]

    def log_probs(self, sources: Sequence[str], targets: Sequence[str]) -> list[list[float]]:
        """Of each target's tokens and its end, given its source, in nats."""
        return self._search.log_probs(encoded_pairs(self.text, sources, targets))

    def _segments(self, raw_lines: Sequence[str]) -> list[list[Symbols]]:
        codec, limit = self.text.source.codec, longest_whole_line(self.text.lengths)
        lines = [one_line(line) for line in raw_lines]
        return [
            [symbols] if line and 0 < len(symbols) <= limit else split_line(line, codec, limit)
            for line, symbols in zip(lines, map(str.split, codec.encode(lines)), strict=True)
        ]

    def _outputs(self, sources: list[Symbols], n_best: int) -> list[list[Symbols]]:
        # A search stops a runaway output at its batch's limit; this makes that its own.
        return [
            [output[: self.text.lengths.longest_output(len(source))] for output in outputs]
            for source, outputs in zip(sources, self._search(sources, n_best), strict=True)
        ]

    def _readable(self, output: Symbols) -> str:
        return self.text.target.codec.decode(output)

    def _joined(self, parts: Iterable[str]) -> str:
        return join_translations(list(parts), self.text.languages[1])

    def _candidate(self, text: str, symbols: Symbols, log_probs: list[float]) -> Candidate:
        score = sum(log_probs) / len(log_probs) ** self._length_penalty
        return Candidate(text, symbols, log_probs, score)

    def _of_line(self, lists: list[list[Candidate]]) -> list[Candidate]:
        return [
            self._candidate(
                self._joined(part.text for part in parts),
                [symbol for part in parts for symbol in part.symbols],
                [log_prob for part in parts for log_prob in part.log_probs],
            )
            for parts in zip(*lists, strict=False)
        ]


def line_batches(lines: Iterable[str], characters: int = CHARACTERS_AT_ONCE) -> Iterator[list[str]]:
    return batches(lines, size=lambda line: len(line) + 1, limit=characters)


def encoded_pairs(
    text: TextPipeline, sources: Sequence[str], targets: Sequence[str]
) -> list[tuple[Symbols, Symbols]]:
    encoded = zip(text.source.codec.encode(sources), text.target.codec.encode(targets), strict=True)
    pairs = [(source.split(), target.split()) for source, target in encoded]
    if any(len(side) > LONGEST_SENTENCE for pair in pairs for side in pair):
        raise UserError(
            f"a line is over the limit of {LONGEST_SENTENCE:,} tokens; "
            "put one sentence on each line"
        )
    return pairs


def _distinct(candidates: Iterable[Candidate]) -> list[Candidate]:
    best: dict[str, Candidate] = {}
    for candidate in sorted(candidates, key=lambda candidate: -candidate.score):
        best.setdefault(candidate.text, candidate)
    # Some scorers would favour an empty text.
    return [each for each in best.values() if each.text] or list(best.values())
