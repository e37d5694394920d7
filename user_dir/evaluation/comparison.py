"""Telling a gain from noise: sacreBLEU's paired bootstrap, extended to several runs a system.

A system's score is the mean over its runs, on the whole test set and on each resample of it.
With one run each, the numbers are those of `sacrebleu --paired-bs`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sacrebleu.significance import estimate_ci

from .scores import metrics_for

RESAMPLES = 1000
SEED = 12345  # sacreBLEU's


@dataclass(frozen=True)
class Estimate:
    score: float
    interval: float  # half the 95% interval over resampled test sets
    spread: float | None  # standard deviation over runs
    p_value: float | None  # against the baseline

    def __str__(self) -> str:
        return f"{self.score:.2f} ± {self.interval:.2f}"


def sentence_counts(metric: Any, lines: Sequence[str], references: Sequence[str]) -> np.ndarray:
    """[sentences, counts]. sacreBLEU has no public way to its sufficient statistics."""
    return np.array(metric._extract_corpus_statistics(lines, [references]))


def score_of_counts(metric: Any, totals: np.ndarray) -> float:
    return metric._compute_score_from_stats(totals.tolist()).score


class Measure:
    """One system under one metric."""

    def __init__(self, metric: Any, runs: Sequence[Sequence[str]], references: Sequence[str]):
        self._metric = metric
        self._counts = np.array([sentence_counts(metric, run, references) for run in runs])

    def by_run(self, sentences: np.ndarray | slice = slice(None)) -> np.ndarray:
        totals = self._counts[:, sentences].sum(1)
        return np.array([score_of_counts(self._metric, total) for total in totals])

    @cached_property
    def resampled(self) -> np.ndarray:
        rng, size = np.random.default_rng(SEED), self._counts.shape[1]
        return np.array([self.by_run(draw).mean() for draw in rng.choice(size, (RESAMPLES, size))])

    def estimate(self, baseline: "Measure") -> Estimate:
        runs = self.by_run()
        p_value = None
        if baseline is not self:
            gaps = np.abs(self.resampled - baseline.resampled)
            # >= where sacreBLEU has >, which calls two identical systems significantly different.
            as_large = gaps - gaps.mean() >= abs(runs.mean() - baseline.by_run().mean())
            p_value = float(as_large.sum() + 1) / (RESAMPLES + 1)
        spread = float(runs.std(ddof=1)) if len(runs) > 1 else None
        return Estimate(float(runs.mean()), float(estimate_ci(self.resampled)[1]), spread, p_value)


class Comparison:
    """The first system is the baseline."""

    def __init__(
        self,
        references: list[str],
        systems: dict[str, list[list[str]]],
        *,
        tokenize: str | None = None,
        lowercase: bool = False,
    ) -> None:
        self.references = references
        self.systems = systems
        metrics = metrics_for(references, tokenize=tokenize, lowercase=lowercase)
        self.bleu = metrics["BLEU"]
        self.measures = {
            name: {label: Measure(metric, runs, references) for label, metric in metrics.items()}
            for name, runs in systems.items()
        }
        baseline = next(iter(self.measures.values()))
        self.estimates = {
            name: {label: measure.estimate(baseline[label]) for label, measure in measures.items()}
            for name, measures in self.measures.items()
        }
        self.notes = [
            f"± is the 95% interval over {RESAMPLES} resampled test sets; sd is over runs.",
            "p is the paired bootstrap against the first system; it does not cover luck in "
            "training, so compare a gain with sd too.",
            *(f"{label} {metric.get_signature()}" for label, metric in metrics.items()),
        ]

    def table(self) -> list[list[str]]:
        rows = [["system", "runs", "BLEU", "sd", "p", "chrF", "sd", "p"]]
        for name, estimates in self.estimates.items():
            rows.append([name, str(len(self.systems[name]))])
            for each in estimates.values():
                spread = "-" if each.spread is None else f"{each.spread:.2f}"
                rows[-1] += [
                    str(each),
                    spread,
                    "-" if each.p_value is None else f"{each.p_value:.3f}",
                ]
        return rows
