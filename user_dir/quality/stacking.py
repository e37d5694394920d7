"""Training the estimator so that no stage sees a prediction made with that row's own label.

Trees learn from out-of-fold readings. To score a fold, they learn from readers that were trained
without that fold as well. So nothing that predicts a row has met its fold's labels in any way.
"""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold

from ..errors import UserError
from .backbone import Backbone, Row
from .estimator import (
    BRANCHES,
    Estimator,
    best_long_share,
    long_rows,
    short_rows_and_features,
    tree_inputs,
    with_blends,
)
from .examples import Columns, Examples
from .reader import Reader, Reading, Training
from .trees import Trees

logger = logging.getLogger(__name__)

FEWEST_FOLDS = 3
FEWEST_RATINGS = 3  # of each target in each fold


def assign_folds(groups: Sequence[str], targets: np.ndarray, folds: int) -> np.ndarray:
    """Each row's fold. With fewer groups than folds, each group is one."""
    folds = min(folds, len(set(groups)))
    assigned = np.zeros(len(groups), int)
    if folds >= FEWEST_FOLDS:
        for fold, (_, rows) in enumerate(GroupKFold(folds).split(assigned, groups=groups)):
            assigned[rows] = fold
    ratings = [(~np.isnan(targets[assigned == fold])).sum(0).min() for fold in range(folds)]
    if folds < FEWEST_FOLDS or min(ratings) < FEWEST_RATINGS:
        raise UserError(
            f"training needs {FEWEST_FOLDS} or more folds, each with {FEWEST_RATINGS} ratings of "
            "every target; give more rows or more groups"
        )
    return assigned


def train_estimator(
    examples: Examples,
    targets: np.ndarray,
    folds: np.ndarray,
    *,
    columns: Columns,
    tokenizer: Any,
    backbone: Backbone,
    max_length: int,
    training: Training,
) -> tuple[Estimator, dict[str, np.ndarray]]:
    """The estimator of all rows, and each stage's out-of-fold predictions."""
    logger.info("running the frozen layers")
    rows_of = {"long": backbone.run_frozen(long_rows(tokenizer, examples, max_length))}
    rows_of["short"], features = short_rows_and_features(backbone, tokenizer, examples, max_length)
    fit_trees = partial(Trees.fit, seed=training.seed)
    fit_reader = partial(Reader.fit, backbone, training=training)
    readers, trees = {}, {}
    # For each fold, the others' stages without its labels. Its share of the blend comes from them.
    without: list[dict[str, np.ndarray]] = [{} for _ in range(folds.max() + 1)]
    stages = {"length only": _cross_validated(lambda _: features[:, :1], targets, folds, fit_trees)}
    for branch in BRANCHES:
        rows = rows_of.pop(branch)
        readings = _Readings(branch, rows, targets, folds, fit_reader)

        def inputs(scored: int | None) -> np.ndarray:
            return tree_inputs(branch, readings.unaware_of(scored), features)  # noqa: B023

        stages[f"{branch} head"] = readings.unaware_of(None).predictions
        stages[f"{branch} trees"] = _cross_validated(inputs, targets, folds, fit_trees)
        for fold, inner in enumerate(without):
            inner[f"{branch} head"] = readings.unaware_of(fold).predictions
            inner[f"{branch} trees"] = _cross_validated(inputs, targets, folds, fit_trees, fold)
        trees[branch] = fit_trees(inputs(None), targets)
        logger.info(f"{branch} model: training on all rows")
        readers[branch] = fit_reader(rows, targets)
    shares = np.array([best_long_share(inner, targets) for inner in without])
    estimator = Estimator(
        columns, tokenizer, max_length, readers, trees, best_long_share(stages, targets)
    )
    return estimator, with_blends(stages, shares[folds])


class _Readings:
    """Every fold as read without its own labels, and without those of each other fold too."""

    def __init__(
        self,
        branch: str,
        rows: list[Row],
        targets: np.ndarray,
        folds: np.ndarray,
        fit: Callable[[list[Row], np.ndarray], Reader],
    ) -> None:
        self._folds, self._count = folds, int(folds.max()) + 1
        self._found: dict[tuple[int, frozenset[int]], Reading] = {}
        left_outs = [each for size in (1, 2) for each in combinations(range(self._count), size)]
        for number, left_out in enumerate(left_outs, start=1):
            logger.info(f"{branch} model: fold model {number} of {len(left_outs)}")
            kept = np.flatnonzero(~np.isin(folds, left_out))
            reader = fit([rows[index] for index in kept], targets[kept])
            for fold in left_out:
                held_out = [rows[index] for index in np.flatnonzero(folds == fold)]
                self._found[fold, frozenset(left_out)] = reader(held_out)

    def unaware_of(self, scored: int | None) -> Reading:
        """All rows, each read without the labels of its own fold or of the scored one."""
        parts = [
            self._found[fold, frozenset({fold, fold if scored is None else scored})]
            for fold in range(self._count)
        ]
        in_row_order = np.argsort(np.argsort(self._folds, kind="stable"))
        return Reading(*(np.concatenate(each)[in_row_order] for each in zip(*parts, strict=True)))


def _cross_validated(
    inputs: Callable[[int], np.ndarray],
    targets: np.ndarray,
    folds: np.ndarray,
    fit: Callable[[np.ndarray, np.ndarray], Trees],
    ignored: int | None = None,
) -> np.ndarray:
    """An ignored fold is neither learned from nor predicted; its rows are NaN."""
    predictions = np.full_like(targets, np.nan)
    for fold in {*range(folds.max() + 1)} - {ignored}:
        values = inputs(fold if ignored is None else ignored)
        learned, is_scored = (folds != fold) & (folds != ignored), folds == fold
        predictions[is_scored] = fit(values[learned], targets[learned])(values[is_scored])
    return predictions
