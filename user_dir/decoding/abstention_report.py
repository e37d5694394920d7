"""What abstaining gains on lines whose references are known."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..evaluation.comparison import RESAMPLES, SEED, Measure
from ..evaluation.figures import new_figure, save_figure
from ..evaluation.scores import metrics_for
from .abstention import Calibration, sentence_quality
from .reranking import NBest

CALIBRATION_GROUPS = 10


class AbstentionReport:
    def __init__(
        self, calibration: Calibration, n_bests: Sequence[NBest], references: Sequence[str]
    ) -> None:
        translations = [each.best(calibration.mix.weights) for each in n_bests]
        self._measures = {
            label: Measure(metric, [translations], references)
            for label, metric in metrics_for(references).items()
        }
        confidence = np.array([calibration.confidence(each) for each in n_bests])
        self._kept = int((confidence >= calibration.threshold).sum())
        self._orders = {  # from the first line to keep to the last
            "most confident": np.argsort(-confidence, kind="stable"),
            "shortest": np.argsort([len(each.source) for each in n_bests], kind="stable"),
        }
        gaps = (confidence - sentence_quality(translations, references))[np.argsort(confidence)]
        groups = np.array_split(gaps, CALIBRATION_GROUPS)
        self.calibration_error = sum(abs(group.sum()) for group in groups) / len(gaps)

    def table(self) -> list[list[str]]:
        """p is the share of resampled test sets on which the confident lines' BLEU is no higher."""
        size = len(self._orders["shortest"])
        chosen = {name: order[: self._kept] for name, order in self._orders.items()}
        draws = np.random.default_rng(SEED).choice(size, (RESAMPLES, size))
        rows, confident = [["lines", "share", *self._measures, "p"]], None
        for name, lines in (chosen | {"all": np.arange(size)}).items():
            is_in = np.isin(np.arange(size), lines)
            bleu = np.array([self._measures["BLEU"].by_run(d[is_in[d]])[0] for d in draws])
            p = (
                "-"
                if confident is None
                else f"{((confident <= bleu).sum() + 1) / (RESAMPLES + 1):.3f}"
            )
            confident = bleu if confident is None else confident
            scores = (f"{measure.by_run(lines)[0]:.2f}" for measure in self._measures.values())
            rows.append([name, f"{len(lines) / size:.1%}", *scores, p])
        return rows

    def plot(self, destination: Path) -> None:
        figure, panels = new_figure(len(self._measures), destination)
        shares = np.linspace(0.1, 1, 37)
        for axes, (label, measure) in zip(panels, self._measures.items(), strict=True):
            for name, order in self._orders.items():
                kept = (order[: math.ceil(share * len(order))] for share in shares)
                axes.plot(100 * shares, [measure.by_run(lines)[0] for lines in kept], label=name)
            axes.set(title=f"{label} of the kept lines", xlabel="lines kept (%)")
        panels[0].legend(fontsize="small")
        save_figure(figure, destination)
