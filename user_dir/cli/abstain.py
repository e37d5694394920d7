import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from ..errors import UserError
from ..storage import check_replaceable
from ..text.lines import STDIN, read_lines
from .options import Cpu, Encoding, Input, Model, Overwrite, print_lines, print_rows
from .rerank import dev_lists

if TYPE_CHECKING:
    from ..decoding.abstention import Calibration
    from ..decoding.reranking import Reranker

logger = logging.getLogger(__name__)


def abstain(
    model: Model,
    calibration: Annotated[Path, Option(help="The threshold: --fit writes it, else read.")],
    fit: Annotated[Path | None, Option(help="Calibrate on these dev files, without .LANG.")] = None,
    coverage: Annotated[
        float | None,
        Option(min=0.01, max=1, help="With --fit: the share to keep; 0.85 by default."),
    ] = None,
    mix: Annotated[Path | None, Option(help="With --fit: rerank, and use its scorers.")] = None,
    estimator: Annotated[
        str | None, Option(help="With --fit: a folder from `priormt estimate`.")
    ] = None,
    test: Annotated[Path | None, Option(help="Report on these files, without .LANG.")] = None,
    plot: Annotated[
        Path | None, Option(help="With --fit or --test: draw quality against coverage.")
    ] = None,
    job: Annotated[
        Path | None, Option(help="Write the doubtful lines as a job to annotate.")
    ] = None,
    source: Input = STDIN,
    cpu: Cpu = False,
    encoding: Encoding = "utf-8",
    overwrite: Overwrite = False,
) -> None:
    """Translate with a confidence for each line, and mark the doubtful ones."""
    from dataclasses import replace

    from ..decoding.abstention import Calibration
    from ..decoding.reranking import Mix, Reranker
    from ..decoding.settings import load_settings

    if not fit and (coverage or mix or estimator):
        raise UserError("--coverage, --mix and --estimator go with --fit DEV, which stores them")
    if job if fit or test else plot:
        raise UserError("--plot goes with --fit or --test, and --job with neither")
    for path in filter(None, (fit and calibration, plot, job)):
        check_replaceable(path, overwrite=overwrite)

    if fit:
        chooser = Mix.from_settings(load_settings(mix, "rerank"), mix) if mix else Mix(n_best=5)
        if estimator:
            chooser = replace(chooser, scorers=replace(chooser.scorers, estimator=estimator))
        reranker = Reranker(model, chooser, cpu=cpu)
        lists = dev_lists(reranker, fit, encoding)
        fitted = Calibration.fit(chooser, *lists, coverage or 0.85)
        fitted.save(calibration)
    else:
        fitted = Calibration.load(calibration)
        reranker = Reranker(model, fitted.mix, cpu=cpu)
    if not (fit or test):
        return _mark(reranker, fitted, source, encoding, job)

    from ..decoding.abstention_report import AbstentionReport

    report = AbstentionReport(fitted, *(dev_lists(reranker, test, encoding) if test else lists))
    print(f"On {test or fit}, with a calibration error of {report.calibration_error:.3f}:")
    print_rows(report.table())
    if plot:
        report.plot(plot)


def _mark(
    reranker: "Reranker", calibration: "Calibration", source: Path, encoding: str, job: Path | None
) -> None:
    from ..selection.job import Item, write_job

    doubtful = []
    for n_best in reranker.n_bests(read_lines(source, encoding)):
        fields = [n_best.best(calibration.mix.weights)]
        if n_best.candidates:
            confidence = calibration.confidence(n_best)
            fields += [
                f"{confidence:.3f}",
                "ok" if confidence >= calibration.threshold else "doubtful",
            ]
        if fields[2:] == ["doubtful"]:
            doubtful.append(Item(n_best.source, n_best.source, translation=fields[0]))
        print_lines(["\t".join(fields)])
    if job:
        write_job(job, doubtful)
    logger.info(f"{len(doubtful):,} lines are doubtful")
