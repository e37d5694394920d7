"""How near each stage's predictions come to the ratings."""

import numpy as np


def report(stages: dict[str, np.ndarray], targets: np.ndarray, names: list[str]) -> list[list[str]]:
    """MCRMSE is the mean of the targets' RMSEs. Missing ratings are left out."""
    rows = [
        ["stage", *(f"RMSE {name}" for name in names), "MCRMSE", *(f"r {name}" for name in names)]
    ]
    for stage, predictions in stages.items():
        errors = np.sqrt(np.nanmean(np.square(predictions - targets), axis=0))
        correlations = map(_pearson, predictions.T, targets.T)
        rows.append([stage, *(f"{x:.3f}" for x in (*errors, errors.mean(), *correlations))])
    return rows


def _pearson(predictions: np.ndarray, ratings: np.ndarray) -> float:
    is_rated = ~np.isnan(ratings)
    with np.errstate(invalid="ignore", divide="ignore"):  # a constant has none
        return float(np.corrcoef(predictions[is_rated], ratings[is_rated])[0, 1])
