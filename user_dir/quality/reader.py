"""A backbone's upper layers and a linear head, trained to predict all targets at once."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from ..batching import batches
from .backbone import Backbone, Row, copied

HEAD_PENALTIES = np.logspace(0, 5, 11)
HEAD_LEARNING_RATE = 1e-3
ROWS_SORTED_TOGETHER = 800  # batches of like lengths waste little on padding
TOKENS_IN_A_PASS = 4096  # a batch beyond this accumulates its gradient


@dataclass(frozen=True)
class Training:
    epochs: int
    learning_rate: float
    batch_size: int
    seed: int


class Reading(NamedTuple):
    vectors: np.ndarray  # [rows, width]
    predictions: np.ndarray  # [rows, targets]


@dataclass(frozen=True)
class Reader:
    """Readers share one backbone, and each puts its own weights into it to run."""

    backbone: Backbone
    weights: dict[str, Tensor]  # of the upper layers, and "head.weight" and "head.bias"

    @classmethod
    def fit(
        cls, backbone: Backbone, rows: Sequence[Row], targets: np.ndarray, training: Training
    ) -> "Reader":
        """Targets are NaN where they are missing."""
        torch.manual_seed(training.seed)
        head = nn.Linear(backbone.width, targets.shape[1], device=backbone.device)
        with backbone.borrowed() as upper:
            if upper:
                _fine_tune(backbone, head, rows, targets, training)
            else:
                _solve(head, backbone.all_vectors(rows).numpy(), targets)
            return cls(backbone, copied(upper) | copied(head, "head."))

    def __call__(self, rows: Sequence[Row]) -> Reading:
        with self.backbone.borrowed() as upper:
            upper.load_state_dict(self.weights, strict=False)
            vectors = self.backbone.all_vectors(rows)
        predictions = vectors @ self.weights["head.weight"].T + self.weights["head.bias"]
        return Reading(vectors.numpy(), predictions.numpy())


@torch.no_grad()
def _solve(head: nn.Linear, vectors: np.ndarray, targets: np.ndarray) -> None:
    """On frozen vectors, ridge regression gives the best head at once."""
    from sklearn.linear_model import RidgeCV

    scale = vectors.std(0, dtype=np.float64) + 1e-6
    for index, target in enumerate(targets.T):
        is_rated = ~np.isnan(target)
        ridge = RidgeCV(HEAD_PENALTIES).fit(vectors[is_rated] / scale, target[is_rated])
        head.weight[index] = torch.from_numpy(ridge.coef_ / scale)
        head.bias[index] = float(ridge.intercept_)


def _fine_tune(
    backbone: Backbone,
    head: nn.Linear,
    rows: Sequence[Row],
    targets: np.ndarray,
    training: Training,
) -> None:
    # The head learns standardised targets, and takes on their scale at the end.
    mean, spread = np.nanmean(targets, 0), np.nanstd(targets, 0) + 1e-9
    wanted = torch.tensor((targets - mean) / spread, dtype=torch.float32, device=backbone.device)
    nn.init.zeros_(head.weight)
    random = np.random.default_rng(training.seed)
    steps = [b for _ in range(training.epochs) for b in _epoch(rows, training.batch_size, random)]
    optimizer = torch.optim.AdamW(backbone.upper.parameters(), training.learning_rate, fused=True)
    optimizer.add_param_group({"params": head.parameters(), "lr": HEAD_LEARNING_RATE})
    warmup = math.ceil(0.1 * len(steps))
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / warmup, 1 - step / len(steps))
    )

    backbone.upper.requires_grad_(True)  # left in eval mode: dropout's noise biases a regression
    for batch in tqdm(steps, "training", unit=" updates", disable=None, leave=False):
        for part in batches(batch, size=lambda index: len(rows[index]), limit=TOKENS_IN_A_PASS):
            predictions = head(backbone.vectors([rows[index] for index in part]))
            errors = (predictions - wanted[part])[~wanted[part].isnan()]
            (errors.square().sum() / len(batch)).backward()
        nn.utils.clip_grad_norm_([*backbone.upper.parameters(), *head.parameters()], 1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
    with torch.no_grad():
        head.weight.mul_(head.weight.new_tensor(spread)[:, None])
        head.bias.mul_(head.bias.new_tensor(spread)).add_(head.bias.new_tensor(mean))


def _epoch(rows: Sequence[Row], batch_size: int, random: np.random.Generator) -> list[list[int]]:
    order = random.permutation(len(rows)).tolist()
    found: list[list[int]] = []
    for first in range(0, len(order), ROWS_SORTED_TOGETHER):
        alike = sorted(order[first : first + ROWS_SORTED_TOGETHER], key=lambda i: len(rows[i]))
        found += batches(alike, size=lambda _: 1, limit=batch_size)
    return [found[index] for index in random.permutation(len(found))]
