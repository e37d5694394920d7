from dataclasses import replace
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from ..errors import UserError
from ..storage import check_replaceable
from ..text.lines import STDIN, read_lines, read_parallel
from .options import Cpu, Encoding, Input, Model, Overwrite, print_lines, print_rows

if TYPE_CHECKING:
    from ..decoding.reranking import NBest, Reranker


class Metric(str, Enum):
    BLEU = "bleu"
    CHRF = "chrf"


def rerank(
    model: Model,
    mix: Annotated[Path | None, Option(help="The weights: --fit writes them, else read.")] = None,
    fit: Annotated[Path | None, Option(help="Tune on these dev files, without .LANG.")] = None,
    mbr: Annotated[bool, Option("--mbr", help="Minimum Bayes risk; needs no weights.")] = False,
    lm: Annotated[str | None, Option(help="A causal LM, by name or folder.")] = None,
    kenlm: Annotated[str | None, Option(help="An n-gram model of words between spaces.")] = None,
    kenlm_pieces: Annotated[str | None, Option(help="One of the model's own symbols.")] = None,
    reverse: Annotated[str | None, Option(help="A model for the other direction.")] = None,
    estimator: Annotated[str | None, Option(help="A folder from `priormt estimate`.")] = None,
    nbest: Annotated[int | None, Option(min=1, max=200, help="The beam; 10 by default.")] = None,
    segmentations: Annotated[
        int | None, Option(min=1, max=20, help="Pool candidates from this many; 1 by default.")
    ] = None,
    lenpen: Annotated[float | None, Option(help="Of the search; 1 by default.")] = None,
    metric: Annotated[Metric, Option(help="What --fit maximises.")] = Metric.BLEU,
    source: Input = STDIN,
    cpu: Cpu = False,
    encoding: Encoding = "utf-8",
    overwrite: Overwrite = False,
) -> None:
    """Translate by choosing from n-best lists, or tune that choice on dev."""
    from ..decoding.reranking import MBR, Mix, Reranker
    from ..decoding.scorers import ScorerNames
    from ..decoding.settings import load_settings, save_settings

    scorers = ScorerNames(lm, kenlm, kenlm_pieces, reverse, estimator)
    search = {"n_best": nbest, "segmentations": segmentations, "length_penalty": lenpen}
    chosen = {name: value for name, value in search.items() if value is not None}
    if mbr == bool(mix) or (fit and mbr):
        raise UserError("give --fit DEV --mix FILE to tune, then --mix FILE; or --mbr alone")
    if not fit and scorers != ScorerNames():
        raise UserError("a scorer needs a weight; name it with --fit DEV, and --mix remembers it")

    if mix and fit:
        check_replaceable(mix, overwrite=overwrite)
        reranker = Reranker(model, replace(Mix(scorers=scorers), **chosen), cpu=cpu)  # type: ignore[arg-type]
        weights = _tune(reranker, *dev_lists(reranker, fit, encoding), metric)
        save_settings(mix, "rerank", replace(reranker.mix, weights=weights).to_settings(mix))
    else:
        stored = Mix.from_settings(load_settings(mix, "rerank"), mix) if mix else Mix(weights=MBR)
        reranker = Reranker(model, replace(stored, **chosen), cpu=cpu)  # type: ignore[arg-type]
        for n_best in reranker.n_bests(read_lines(source, encoding)):
            print_lines([n_best.best(stored.weights)])


def dev_lists(reranker: "Reranker", prefix: Path, encoding: str) -> tuple[list["NBest"], list[str]]:
    """The n-best lists and references of the pairs that are not blank."""
    text = reranker.translator.text
    sources, references = read_parallel(prefix, text.languages, encoding)
    pairs = zip(reranker.n_bests(sources), references, strict=True)
    kept = [(each, line) for each, line in pairs if each.candidates and line.strip()]
    if len(kept) < 10:
        raise UserError(f"{prefix} has {len(kept)} usable pairs; give a few hundred")
    return [each for each, _ in kept], [text.target.side.as_written(line) for _, line in kept]


def _tune(
    reranker: "Reranker", n_bests: list["NBest"], references: list[str], metric: Metric
) -> dict[str, float]:
    from ..decoding.reranking import MBR
    from ..decoding.tuning import tuned_weights
    from ..evaluation.scores import metrics_for

    metrics = metrics_for(references, lowercase=reranker.translator.text.target.side.lowercase)
    weights = tuned_weights(n_bests, references, metrics["BLEU" if metric == "bleu" else "chrF"])
    print_rows([["feature", "weight"], *([name, f"{w:.4f}"] for name, w in weights.items())])
    rows = [["on dev", *metrics]]
    for name, each in (("model", reranker.mix.weights), ("--mbr", MBR), ("tuned", weights)):
        lines = [n_best.best(each) for n_best in n_bests]
        rows.append(
            [name, *(f"{m.corpus_score(lines, [references]).score:.2f}" for m in metrics.values())]
        )
    print()
    print_rows(rows)
    return weights
