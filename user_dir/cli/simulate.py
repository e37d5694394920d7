from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

from ..errors import UserError
from ..selection.names import Strategy
from ..storage import whole_folder
from ..text.lines import read_lines, read_parallel
from .options import Encoding, Overwrite, Seed, SourceLanguage, TargetLanguage, print_rows
from .select import (
    Cache,
    IgnoreCase,
    Parser,
    SplitPunctuation,
    Translated,
    Trees,
    cache_folder,
    open_pool,
)

OWN_NAMES = ("coverage.tsv", "coverage.png", *(f"{name.value}.*.*" for name in Strategy))


def simulate(
    source_lang: SourceLanguage,
    target_lang: TargetLanguage,
    poolpref: Annotated[Path, Option(help="The parallel pool's files, without .LANG.")],
    test: Annotated[Path, Option(help="The source side of a test set from the pool's domain.")],
    budget: Annotated[list[int], Option(min=1, help="Words to report at. Repeatable.")],
    out: Annotated[Path, Option(help="The folder to write.")],
    translated: Translated = None,
    strategy: Annotated[
        list[Strategy] | None, Option(help="Repeatable. By default all that can run.")
    ] = None,
    alignments: Annotated[
        Path | None, Option(help="The pool's i-j word links, instead of eflomal's.")
    ] = None,
    model: Annotated[Path | None, Option(help="Translate phrases with this model instead.")] = None,
    coverage_only: Annotated[bool, Option("--coverage-only", help="Translate nothing.")] = False,
    trees: Trees = None,
    parser: Parser = None,
    cache: Cache = None,
    split_punctuation: SplitPunctuation = False,
    lowercase: IgnoreCase = False,
    seed: Seed = 1,
    encoding: Encoding = "utf-8",
    overwrite: Overwrite = False,
) -> None:
    """Replay selection on a pool whose translations are known, to compare strategies."""
    from ..decoding import Translator
    from ..selection import stand_ins
    from ..selection.simulation import CoverageMeter, Simulation

    if model and alignments:
        raise UserError("give either --model or --alignments, not both")
    languages, cache = (source_lang, target_lang), cache_folder(cache, out)
    lines, references = read_parallel(poolpref, languages, encoding)
    pool = open_pool(
        lines,
        translated or [],
        trees=trees,
        parser=parser,
        cache=cache,
        split_punctuation=split_punctuation,
        lowercase=lowercase,
        encoding=encoding,
    )
    strategies = strategy or [name for name in Strategy if pool.parses or not name.needs_parses]
    for name in strategies:
        pool.check(name)
    meter = CoverageMeter(pool, list(read_lines(test, encoding)))
    phrases: stand_ins.PhraseTranslator
    if model:
        translator = Translator(model)
        translator.check_languages(languages)
        phrases = lambda parts: translator.translate(map(pool.phrase, parts))  # noqa: E731
    else:
        phrases = stand_ins.AlignedPhrases(pool, references, alignments, cache)
    translate = partial(stand_ins.translate_purchases, pool, references, phrases=phrases)

    simulation = Simulation(meter, budget, languages, None if coverage_only else translate)
    with whole_folder(out, own_names=OWN_NAMES, overwrite=overwrite) as folder:
        rows = simulation.run(strategies, seed, folder)
    print_rows(rows)
