"""Small fitted models whose weights are plain numbers, so that JSON can hold them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

EM_STEPS = 200

Row = Mapping[str, float]


@dataclass(frozen=True)
class LinearClassifier:
    """Logistic regression on named features."""

    labels: list[str]
    weights: dict[str, list[float]]  # for each feature, one for each label
    biases: list[float]

    @classmethod
    def fit(
        cls, rows: Sequence[Row], labels: Sequence[str], importance: np.ndarray | None = None
    ) -> "LinearClassifier":
        from sklearn.linear_model import LogisticRegression
        from sklearn.preprocessing import StandardScaler

        names = list(rows[0])
        scaler = StandardScaler().fit(values := _matrix(rows, names))
        model = LogisticRegression(max_iter=1000).fit(scaler.transform(values), labels, importance)
        weights = model.coef_ / scaler.scale_
        biases = model.intercept_ - weights @ scaler.mean_
        if len(model.classes_) == 2:  # scikit-learn leaves out the first label's zeros
            weights, biases = np.r_[0 * weights, weights], np.r_[0, biases]
        by_name = dict(zip(names, weights.T.tolist(), strict=True))
        return cls(model.classes_.tolist(), by_name, biases.tolist())

    def __call__(self, rows: Sequence[Row]) -> dict[str, np.ndarray]:
        """Each label's probability for every row."""
        logits = (
            _matrix(rows, list(self.weights)) @ np.array([*self.weights.values()]) + self.biases
        )
        odds = np.exp(logits - logits.max(1, keepdims=True))
        return dict(zip(self.labels, odds.T / odds.sum(1), strict=True))


def likeliest_weights(log_probs: np.ndarray) -> np.ndarray:
    """The mixture that best predicts some events, from their log-probabilities [events, parts]."""
    probs = np.exp(log_probs - log_probs.max(1, keepdims=True), dtype=np.float64)
    weights = np.full(probs.shape[1], 1 / probs.shape[1])
    for _ in range(EM_STEPS):
        weights = weights * (probs / (probs @ weights)[:, None]).mean(0)
    return weights.clip(min=1e-6)


def _matrix(rows: Sequence[Row], names: list[str]) -> np.ndarray:
    return np.array([[row[name] for name in names] for row in rows]).reshape(-1, len(names))
