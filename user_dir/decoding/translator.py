"""Raw lines in, raw lines out, from a checkpoint or an exported model."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Protocol

from ..batching import batches
from ..errors import UserError
from ..text.codec import one_line
from ..text.pipeline import TextPipeline
from .segments import join_translations, longest_whole_line, split_line

CHARACTERS_AT_ONCE = 100_000  # read ahead to batch by length; bounds the memory


class Search(Protocol):
    text: TextPipeline

    def __call__(self, sources: list[list[str]]) -> list[list[str]]:
        """The best translation of each source, both as dictionary symbols without </s>."""


class Translator:
    """Translates with a checkpoint, or with the folder that `priormt export` made of one.

    An exported model needs neither torch nor fairseq. A checkpoint of stock fairseq carries no
    dictionaries, so it needs `text`.
    """

    def __init__(
        self,
        model: str | Path,
        *,
        beam: int = 5,
        length_penalty: float = 1.0,
        cpu: bool = False,
        text: TextPipeline | None = None,
    ) -> None:
        path = Path(model)
        self._search: Search
        if not path.exists():
            raise UserError(f"{path} does not exist; name a checkpoint or an exported folder")
        if path.is_dir():
            from .exported import ExportedSearch

            self._search = ExportedSearch(path, beam=beam, length_penalty=length_penalty, cpu=cpu)
        else:
            from .checkpoint import CheckpointSearch

            self._search = CheckpointSearch(
                path, text, beam=beam, length_penalty=length_penalty, cpu=cpu
            )
        self.text = self._search.text

    def translate(self, lines: Iterable[str]) -> list[str]:
        """One translation for each line, in order. Blank lines stay blank."""
        if isinstance(lines, str):
            raise TypeError("translate takes a list of lines; wrap a single one in [...]")
        return [line for batch in self.in_batches(lines) for line in batch]

    def in_batches(self, lines: Iterable[str]) -> Iterator[list[str]]:
        """Like `translate`, but yields results as it goes, for input of any size."""
        for batch in batches(lines, size=lambda line: len(line) + 1, limit=CHARACTERS_AT_ONCE):
            segments_by_line = self._segments([one_line(line) for line in batch])
            sources = [segment for segments in segments_by_line for segment in segments]
            outputs = map(self._readable, sources, self._search(sources) if sources else [])
            yield [
                join_translations([next(outputs) for _ in segments], self.text.languages[1])
                for segments in segments_by_line
            ]

    def _segments(self, lines: list[str]) -> list[list[list[str]]]:
        codec, limit = self.text.source.codec, longest_whole_line(self.text.lengths)
        return [
            [symbols] if line and 0 < len(symbols) <= limit else split_line(line, codec, limit)
            for line, symbols in zip(lines, map(str.split, codec.encode(lines)), strict=True)
        ]

    def _readable(self, source: list[str], output: list[str]) -> str:
        # A search stops a runaway output at its batch's limit; this makes that its own.
        return self.text.target.codec.decode(
            output[: self.text.lengths.longest_output(len(source))]
        )
