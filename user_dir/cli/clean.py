from collections import Counter
from itertools import compress, count
from pathlib import Path
from typing import Annotated

from typer import Option

from ..errors import UserError
from ..storage import whole_folder
from ..text.lines import paths_to_write, read_parallel, write_pairs
from .options import Cpu, Encoding, Overwrite, SourceLanguage, TargetLanguage

OWN_NAMES = ("scores.tsv", "clean.json", "kept.*")


def clean(
    source_lang: SourceLanguage,
    target_lang: TargetLanguage,
    pref: Annotated[Path, Option(help="The parallel files, without .LANG.")],
    out: Annotated[Path, Option(help="The folder for kept.LANG and scores.tsv.")],
    threshold: Annotated[float, Option(min=0, max=1, help="Keep pairs that score this.")] = 0.5,
    folds: Annotated[int, Option(min=2, max=10, help="Each is judged by models of the rest.")] = 5,
    neural: Annotated[
        int | None,
        Option(min=1, metavar="UPDATES", help="Also train a small Transformer for each fold."),
    ] = None,
    estimator: Annotated[Path | None, Option(help="A folder from `priormt estimate`.")] = None,
    cpu: Cpu = False,
    encoding: Encoding = "utf-8",
    overwrite: Overwrite = False,
) -> None:
    """Find misaligned, untranslated, truncated and swapped pairs."""
    from ..decoding.settings import save_settings
    from ..synthetic.cleaning import Cleaner
    from ..text.codec import one_line
    from ..text.tables import save_tsv

    if out.resolve() in pref.resolve().parents:
        raise UserError(f"the input files lie inside {out}; choose another --out")
    languages = source_lang, target_lang
    pairs = list(zip(*read_parallel(pref, languages, encoding), strict=True))
    scorer = None
    if estimator:
        from ..quality import load_pair_scorer

        scorer = load_pair_scorer(estimator, cpu=cpu)
    cleaner = Cleaner(folds, neural, scorer, cpu)

    with whole_folder(out, own_names=OWN_NAMES, overwrite=overwrite) as folder:
        paths = paths_to_write(folder / "kept", languages, overwrite=False)
        verdicts, classifier = cleaner.judge([(one_line(s), one_line(t)) for s, t in pairs])
        kept = [verdict.score >= threshold for verdict in verdicts]
        reasons = ["ok" if keep else each.fault for each, keep in zip(verdicts, kept, strict=True)]
        write_pairs(paths, compress(pairs, kept))
        scores = (f"{verdict.score:.6g}" for verdict in verdicts)
        rows = zip(count(1), scores, reasons, map(int, kept))
        save_tsv(folder / "scores.tsv", [("line", "score", "reason", "kept"), *rows])
        settings = {"threshold": threshold, "classifier": vars(classifier)}
        save_settings(folder / "clean.json", "clean", settings)
    faults = "".join(
        f"; {n:,} {name}" for name, n in Counter(reasons).most_common() if name != "ok"
    )
    print(f"Kept {sum(kept):,} of {len(pairs):,} pairs in {out}{faults}.")
