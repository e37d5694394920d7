"""LightGBM, one model for each target."""

from dataclasses import dataclass

import lightgbm
import numpy as np

ROUNDS = 300
WIDE = 200  # columns, from which on each tree sees fewer of them


@dataclass(frozen=True)
class Trees:
    boosters: list[lightgbm.Booster]

    @classmethod
    def fit(cls, inputs: np.ndarray, targets: np.ndarray, seed: int) -> "Trees":
        settings = {
            "objective": "regression",
            "learning_rate": 0.03,
            "num_leaves": 12,
            "max_bin": 63,
            "min_data_in_leaf": max(min(len(inputs) // 20, 40), 2),
            "feature_fraction": 0.2 if inputs.shape[1] > WIDE else 0.4,
            "seed": seed,
            "deterministic": True,
            "force_col_wise": True,
            "verbosity": -1,
        }
        rated = ((~np.isnan(target), target) for target in targets.T)
        data = (lightgbm.Dataset(inputs[rows], target[rows]) for rows, target in rated)
        return cls([lightgbm.train(settings, each, ROUNDS) for each in data])

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        return np.column_stack([booster.predict(inputs) for booster in self.boosters])

    def to_texts(self) -> list[str]:
        return [booster.model_to_string() for booster in self.boosters]

    @classmethod
    def from_texts(cls, texts: list[str]) -> "Trees":
        return cls([lightgbm.Booster(model_str=text) for text in texts])
