"""Adding per-sentence extras, such as teacher states or references, to fairseq's batches."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from fairseq.data import BaseWrapperDataset

Annotation = Callable[[Sequence[int]], Any]


class AnnotatedDataset(BaseWrapperDataset):
    """Sample ids restart in each split and shard, so each dataset carries its own look-ups."""

    def __init__(self, dataset: Any, annotations: dict[str, Annotation]) -> None:
        super().__init__(dataset)
        self.annotations = annotations

    def collater(self, samples: list[dict[str, Any]]) -> dict[str, Any]:
        batch = self.dataset.collater(samples)
        if samples:
            ids = batch["id"].tolist()
            batch |= {key: look_up(ids) for key, look_up in self.annotations.items()}
        return batch

    def num_tokens_vec(self, indices: np.ndarray) -> np.ndarray:
        return self.dataset.num_tokens_vec(indices)


@dataclass
class Lines:
    lines: list[str]

    def __call__(self, ids: Sequence[int]) -> list[str]:
        return [self.lines[index] for index in ids]
