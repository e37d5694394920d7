"""The two readers, the trees stacked on each, and their blend; saved without any pickle."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from ..errors import UserError, first_line
from ..modules.precision import device_for
from ..prior import hub
from ..storage import check_format
from .backbone import Backbone, Row
from .examples import Columns, Examples
from .features import plain_features
from .matching import read_and_match
from .reader import Reader, Reading
from .tokens import tokenize
from .trees import Trees

FORMAT = 1
MANIFEST = "estimator.json"
OWN_NAMES = (MANIFEST, "backbone", "*.safetensors", "trees.json", "out-of-fold.tsv", "report.tsv")
BRANCHES = ("long", "short")
ROWS_AT_ONCE = 5000
SMALLEST_SHARE = 0.1  # of the blend; below it, the long model gains too little for its time


def long_rows(tokenizer: Any, examples: Examples, max_length: int) -> list[Row]:
    return list(map(Row, tokenize(tokenizer, examples, max_length, with_contexts=True)))


def short_rows_and_features(
    backbone: Backbone, tokenizer: Any, examples: Examples, max_length: int
) -> tuple[list[Row], np.ndarray]:
    rows, matches = read_and_match(backbone, tokenizer, examples, max_length)
    return rows, np.c_[plain_features(examples), matches]


def tree_inputs(branch: str, reading: Reading, features: np.ndarray) -> np.ndarray:
    return reading.vectors if branch == "long" else np.c_[reading.predictions, features]


def _long(stages: dict[str, np.ndarray]) -> np.ndarray:
    return (stages["long head"] + stages["long trees"]) / 2


def with_blends(stages: dict[str, np.ndarray], long_share: np.ndarray) -> dict[str, np.ndarray]:
    blend = long_share * _long(stages) + (1 - long_share) * stages["short trees"]
    return stages | {"long": _long(stages), "blend": blend}


def best_long_share(stages: dict[str, np.ndarray], targets: np.ndarray) -> np.ndarray:
    """For each target, by least squares, from 0 to 1. Rows with a NaN do not count."""
    gap, error = _long(stages) - stages["short trees"], targets - stages["short trees"]
    squares = np.nansum(gap**2 * ~np.isnan(error), axis=0)
    shares = (np.nansum(gap * error, axis=0) / (squares + 1e-12)).clip(0, 1)
    return shares * (shares >= SMALLEST_SHARE)


@dataclass(frozen=True)
class Estimator:
    columns: Columns
    tokenizer: Any
    max_length: int
    readers: dict[str, Reader]
    trees: dict[str, Trees]
    long_share: np.ndarray  # of the blend, for each target

    @property
    def backbone(self) -> Backbone:
        return self.readers["long"].backbone

    def predict(self, examples: Examples) -> np.ndarray:
        """[rows, targets]"""
        parts = [np.empty((0, len(self.columns.targets)))]
        for first in range(0, len(examples), ROWS_AT_ONCE):
            rows = np.arange(first, min(first + ROWS_AT_ONCE, len(examples)))
            if self.long_share.any():
                parts.append(self.stages(examples[rows])["blend"])
            else:
                parts.append(self._short_stages(examples[rows])["short trees"])
        return np.concatenate(parts)

    def stages(self, examples: Examples) -> dict[str, np.ndarray]:
        rows = long_rows(self.tokenizer, examples, self.max_length)
        stages = self._stages("long", rows, features=np.empty(0)) | self._short_stages(examples)
        return with_blends(stages, self.long_share)

    def _short_stages(self, examples: Examples) -> dict[str, np.ndarray]:
        read = short_rows_and_features(self.backbone, self.tokenizer, examples, self.max_length)
        return self._stages("short", *read)

    def _stages(self, branch: str, rows: list[Row], features: np.ndarray) -> dict[str, np.ndarray]:
        reading = self.readers[branch](rows)
        trees = self.trees[branch](tree_inputs(branch, reading, features))
        return {f"{branch} head": reading.predictions, f"{branch} trees": trees}

    def save(self, folder: Path) -> None:
        self.backbone.model.save_pretrained(folder / "backbone")
        self.tokenizer.save_pretrained(folder / "backbone")
        for branch, reader in self.readers.items():
            save_file(reader.weights, folder / f"{branch}.safetensors")
        trees = {branch: each.to_texts() for branch, each in self.trees.items()}
        (folder / "trees.json").write_text(json.dumps(trees))
        manifest = {
            "format": FORMAT,
            "columns": asdict(self.columns),
            "max_length": self.max_length,
            "long_share": self.long_share.tolist(),
            "trained_layers": len(self.backbone.upper),
        }
        (folder / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n")

    @classmethod
    def load(cls, folder: Path, *, cpu: bool) -> "Estimator":
        if not (folder / MANIFEST).exists():
            raise UserError(f"{folder} has no {MANIFEST}; name a folder from `estimate train`")
        try:
            manifest = json.loads((folder / MANIFEST).read_bytes())
            check_format(manifest["format"], newest=FORMAT, what=folder)
            trees = json.loads((folder / "trees.json").read_bytes())
            weights = {name: load_file(folder / f"{name}.safetensors") for name in BRANCHES}
        except (ValueError, SafetensorError) as error:
            raise UserError(f"{folder} is damaged ({first_line(error)}); copy it again") from None
        tokenizer, backbone = load_backbone(
            str(folder / "backbone"), manifest["trained_layers"], cpu
        )
        return cls(
            Columns(**manifest["columns"]),
            tokenizer,
            manifest["max_length"],
            {name: Reader(backbone, weights[name]) for name in BRANCHES},
            {name: Trees.from_texts(trees[name]) for name in BRANCHES},
            np.array(manifest["long_share"]),
        )


def load_backbone(name: str, trained_layers: int | None, cpu: bool) -> tuple[Any, Backbone]:
    tokenizer, model = hub.load_encoder(name, torch.float32)
    return tokenizer, Backbone(model, trained_layers, device_for(cpu=cpu))
