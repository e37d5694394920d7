from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from ..errors import UserError
from ..selection.names import Strategy
from ..storage import check_replaceable
from ..text.lines import read_lines
from .options import Encoding, Overwrite, Seed

if TYPE_CHECKING:
    from ..selection.pool import Pool

Translated = Annotated[
    list[Path] | None, Option(help="The source side of what is translated already. Repeatable.")
]
Trees = Annotated[Path | None, Option(help="A bracketed tree for each line of the pool.")]
Parser = Annotated[str | None, Option(help="A spaCy model, such as en_core_web_sm or ja_ginza.")]
Cache = Annotated[
    Path | None, Option(help="For parses and alignments; priormt-cache beside --out by default.")
]
SplitPunctuation = Annotated[
    bool, Option("--split-punctuation", help="Take each mark as a word; for raw text.")
]
IgnoreCase = Annotated[bool, Option("--lowercase", help="Ignore case when matching words.")]


def select(
    pool: Annotated[Path, Option(help="Untranslated text, one sentence on each line.")],
    budget: Annotated[int, Option(min=1, help="Source words to buy, at most.")],
    out: Annotated[Path, Option(help="The job file to write.")],
    translated: Translated = None,
    strategy: Strategy = Strategy.SENT_BY_NGRAM,
    trees: Trees = None,
    parser: Parser = None,
    cache: Cache = None,
    split_punctuation: SplitPunctuation = False,
    lowercase: IgnoreCase = False,
    seed: Seed = 1,
    encoding: Encoding = "utf-8",
    overwrite: Overwrite = False,
) -> None:
    """Choose the sentences or phrases that are most worth having translated."""
    from ..selection.job import Item, write_job

    check_replaceable(out, overwrite=overwrite)
    source = open_pool(
        list(read_lines(pool, encoding)),
        translated or [],
        trees=trees,
        parser=parser,
        cache=cache_folder(cache, out),
        split_punctuation=split_punctuation,
        lowercase=lowercase,
        encoding=encoding,
    )
    purchases = source.select(strategy, budget, seed)
    write_job(out, (Item(source.phrase(p), source.lines[p.line], p.occurrences) for p in purchases))
    words = sum(purchase.stop - purchase.start for purchase in purchases)
    rest = "" if words == budget else "; no other uncovered candidate fits the budget"
    print(f"Wrote {len(purchases):,} items of {words:,} words to {out}{rest}.")


def cache_folder(cache: Path | None, out: Path) -> Path:
    return cache or out.resolve().parent / "priormt-cache"


def open_pool(
    lines: list[str],
    translated: list[Path],
    *,
    trees: Path | None,
    parser: str | None,
    cache: Path,
    split_punctuation: bool,
    lowercase: bool,
    encoding: str,
) -> "Pool":
    from ..selection.parses import SpacyParser, TreeFile
    from ..selection.pool import Pool
    from ..text.words import WordSplitter

    if trees and parser:
        raise UserError("give either --trees or --parser, not both")
    return Pool(
        lines,
        [line for path in translated for line in read_lines(path, encoding)],
        WordSplitter(punctuation=split_punctuation, lowercase=lowercase),
        TreeFile(trees, encoding) if trees else SpacyParser(parser, cache) if parser else None,
    )
