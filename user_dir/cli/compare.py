import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..errors import UserError
from ..storage import check_replaceable, whole_file
from .options import (
    Encoding,
    HypothesesEncoding,
    Json,
    Lowercase,
    Overwrite,
    Tokenize,
    print_rows,
    short_names,
)


def compare(
    reference: Annotated[Path, Argument(help="Raw reference translations.")],
    systems: Annotated[
        list[str], Argument(help="FILE, or NAME=FILE,FILE,... for several seeds. Baseline first.")
    ],
    html: Annotated[Path | None, Option(help="Also write a report to this file.")] = None,
    tokenize: Tokenize = None,
    lowercase: Lowercase = False,
    as_json: Json = False,
    encoding: Encoding = "utf-8",
    hypotheses_encoding: HypothesesEncoding = None,
    overwrite: Overwrite = False,
) -> None:
    """Compare systems, with confidence intervals and a paired bootstrap test."""
    from ..evaluation.comparison import Comparison
    from ..evaluation.hypotheses import read_hypotheses, read_references
    from ..evaluation.report import render_report

    if html:
        check_replaceable(html, overwrite=overwrite)
    references = read_references(reference, encoding)
    translations = {
        name: [read_hypotheses(run, references, hypotheses_encoding or encoding) for run in runs]
        for name, runs in _named_runs(systems).items()
    }
    comparison = Comparison(references, translations, tokenize=tokenize, lowercase=lowercase)
    if as_json:
        print(json.dumps(comparison.estimates, default=asdict))
    else:
        print_rows(comparison.table())
        print("", *comparison.notes, sep="\n")
    if html:
        with whole_file(html) as partial:
            partial.write_text(render_report(comparison), encoding="utf-8")


def _named_runs(systems: list[str]) -> dict[str, list[Path]]:
    names, runs = [], []
    for system in systems:
        is_file = Path(system).exists()  # whose name may hold = or ,
        name, _, files = ("", "", system) if is_file else system.rpartition("=")
        names.append(name)
        runs.append([Path(file) for file in ([files] if is_file else files.split(","))])
    labels = iter(
        short_names([files[0] for name, files in zip(names, runs, strict=True) if not name])
    )
    names = [name or next(labels) for name in names]
    if len(set(names)) < len(names):
        raise UserError("two systems have one name; tell them apart with NAME=FILE")
    return dict(zip(names, runs, strict=True))
