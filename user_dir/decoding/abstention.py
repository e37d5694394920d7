"""A confidence for each translation, which is its expected chrF from 0 to 1, and a threshold."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from fastchrf import pairwise_chrf

from ..linear import LinearClassifier
from .reranking import Mix, NBest
from .settings import load_settings, save_settings

OWN_FEATURES = ("model", "total", "length", "consensus")


def evidence(n_best: NBest, mix: Mix) -> dict[str, float]:
    """What is known of the chosen candidate, in terms that compare across sentences."""
    choice = n_best.choice(mix.weights)
    log_probs = np.array(n_best.candidates[choice].log_probs)
    found = {
        "mean": log_probs.mean(),
        "weakest": log_probs.min(),
        "total": -math.log1p(-log_probs.sum()),
        "source_length": math.log(len(n_best.source)),
        "length": math.log(len(log_probs)),
        "consensus": n_best.features["consensus"][choice],
    }
    divisors = {"estimator": 1, "reverse": len(n_best.source)}
    for name, values in n_best.features.items():
        if name not in OWN_FEATURES:
            found[name] = values[choice] / divisors.get(name, len(log_probs))
    return found


def threshold_for(scores: Sequence[float] | np.ndarray, share: float) -> float:
    """The highest that this share of the scores reaches. Everything passes at a share of 1."""
    ranked = np.sort(scores)[::-1]
    return float(ranked[max(math.ceil(share * len(ranked)), 1) - 1]) if share < 1 else -1e30


@dataclass(frozen=True)
class Calibration:
    mix: Mix
    classifier: LinearClassifier
    coverage: float
    threshold: float

    @classmethod
    def fit(
        cls, mix: Mix, n_bests: Sequence[NBest], references: Sequence[str], coverage: float
    ) -> "Calibration":
        rows = [evidence(each, mix) for each in n_bests]
        quality = sentence_quality([each.best(mix.weights) for each in n_bests], references)
        # A line of quality q counts as q of a good line and 1 - q of a bad one.
        labels = ["good"] * len(rows) + ["bad"] * len(rows)
        classifier = LinearClassifier.fit(rows * 2, labels, np.r_[quality, 1 - quality])
        return cls(mix, classifier, coverage, threshold_for(classifier(rows)["good"], coverage))

    def confidence(self, n_best: NBest) -> float:
        return float(self.classifier([evidence(n_best, self.mix)])["good"][0])

    def save(self, path: Path) -> None:
        parts = {"mix": self.mix.to_settings(path), "classifier": vars(self.classifier)}
        save_settings(path, "abstain", vars(self) | parts)

    @classmethod
    def load(cls, path: Path) -> "Calibration":
        stored = load_settings(path, "abstain")
        mix, classifier = Mix.from_settings(stored["mix"], path), stored["classifier"]
        return cls(mix, LinearClassifier(**classifier), stored["coverage"], stored["threshold"])


def sentence_quality(translations: Sequence[str], references: Sequence[str]) -> np.ndarray:
    scores = pairwise_chrf([[line] for line in translations], [[line] for line in references])
    return np.array(scores)[:, 0, 0] / 100
