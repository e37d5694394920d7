"""What plays the translator in a simulation: it maps purchases to translations."""

import hashlib
import json
import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from ..errors import UserError, import_extra
from ..storage import whole_file
from ..text.lines import read_lines
from ..text.words import WordSplitter, is_raw_japanese
from .pool import Pool
from .strategies import Purchase

logger = logging.getLogger(__name__)

PhraseTranslator = Callable[[Sequence[Purchase]], list[str]]


def translate_purchases(
    pool: Pool, references: Sequence[str], purchases: Sequence[Purchase], phrases: PhraseTranslator
) -> list[str]:
    """A whole line gets its reference. A phrase that has no translation gets ""."""
    parts = [
        each
        for each in purchases
        if each.stop - each.start < len(pool.splitter(pool.lines[each.line]))
    ]
    of_part = dict(zip(parts, phrases(parts) if parts else [], strict=True))
    return [of_part.get(each, references[each.line]) for each in purchases]


@dataclass
class AlignedPhrases:
    """The reference from the first word that is linked to a phrase to the last."""

    pool: Pool
    references: Sequence[str]
    alignments: Path | None  # by default eflomal makes them
    cache: Path

    def __call__(self, purchases: Sequence[Purchase]) -> list[str]:
        return [self._translate(purchase) for purchase in purchases]

    def _translate(self, purchase: Purchase) -> str:
        reference, links = self.references[purchase.line], _links(self._lines[purchase.line])
        linked = [target for source, target in links if purchase.start <= source < purchase.stop]
        if not linked:
            return ""
        if max(linked) >= len(self._splitter(reference)):
            raise UserError(
                f"{self.alignments}, line {purchase.line + 1}: a link points past the last word; "
                "align the pool's own words, source first"
            )
        return self._splitter.cut(reference, min(linked), max(linked) + 1)

    @cached_property
    def _splitter(self) -> WordSplitter:
        own = self.pool.splitter
        return WordSplitter(is_raw_japanese(self.references), own.punctuation, own.lowercase)

    @cached_property
    def _lines(self) -> list[str]:
        lines = list(read_lines(self.alignments or self._align()))
        if len(lines) != len(self.references):
            raise UserError(
                f"{self.alignments} has {len(lines)} lines but the pool has "
                f"{len(self.references)}; give one line of i-j links for each pair"
            )
        return lines

    def _align(self) -> Path:
        sources = [" ".join(self.pool.splitter(line)) for line in self.pool.lines]
        targets = [" ".join(self._splitter(line)) for line in self.references]
        key = hashlib.sha256(json.dumps([sources, targets]).encode()).hexdigest()[:32]
        if (path := self.cache / f"v1-{key}.links").exists():
            return path
        logger.info(f"aligning {len(sources):,} pairs with eflomal")
        with TemporaryDirectory(prefix="priormt-") as scratch, whole_file(path) as partial:
            forward, reverse = Path(scratch, "forward"), Path(scratch, "reverse")
            import_extra("eflomal", "align").Aligner(n_samplers=1).align(
                sources, targets, links_filename_fwd=str(forward), links_filename_rev=str(reverse)
            )
            # One stray link would stretch a translation, so both directions must agree.
            both = zip(read_lines(forward), read_lines(reverse), strict=True)
            agreed = (sorted(set(one.split()) & set(other.split())) for one, other in both)
            partial.write_text("".join(" ".join(links) + "\n" for links in agreed))
        return path


def _links(line: str) -> list[tuple[int, int]]:
    return [(int(source), int(target)) for source, target in re.findall(r"(\d+)-(\d+)", line)]
