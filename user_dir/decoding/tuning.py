"""Fitting a reranker's weights to a corpus-level metric."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from ..evaluation.comparison import score_of_counts, sentence_counts
from .reranking import NBest

START = 3.0  # the model's own weight, in units of its spread within a list
FINE = 1e9  # sacreBLEU rounds lengths to whole numbers, which would make steps in the slope
CAUTION = 20.0  # metric points, times dev sentences, for each squared unit away from the start


def tuned_weights(
    n_bests: Sequence[NBest], references: Sequence[str], metric: Any
) -> dict[str, float]:
    """Maximises the metric as expected under a softmax of the mix (Smith and Eisner, 2006).

    That is smooth, where the metric of the single best has many false peaks on a small dev set.
    """
    names = list(n_bests[0].features)
    longest = max(len(each.candidates) for each in n_bests)
    is_real = np.array([np.arange(longest) < len(each.candidates) for each in n_bests])
    flat_features = np.concatenate([_centred(each, names) for each in n_bests])
    spread = flat_features.std(0)
    spread[spread < 1e-9] = np.inf  # such a feature tells nothing
    features = np.zeros((*is_real.shape, len(names)))
    features[is_real] = flat_features / spread
    counts = sentence_counts(
        metric,
        [candidate.text for each in n_bests for candidate in each.candidates],
        [line for each, line in zip(n_bests, references, strict=True) for _ in each.candidates],
    )
    start = np.array([START * (name == "model") for name in names])

    def loss(weights: np.ndarray) -> float:
        chances = softmax(np.where(is_real, features @ weights, -np.inf), axis=1)[is_real]
        caution = CAUTION / len(n_bests) * np.square(weights - start).sum()
        return caution - score_of_counts(metric, FINE * chances @ counts)

    weights = minimize(loss, start, method="L-BFGS-B", options={"eps": 1e-5}).x / spread
    return dict(zip(names, weights.tolist(), strict=True))


def _centred(n_best: NBest, names: list[str]) -> np.ndarray:
    values = np.column_stack([n_best.features[name] for name in names])
    return values - values.mean(0)
