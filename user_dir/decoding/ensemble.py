"""Which checkpoints translate together, and with what weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import UserError
from .settings import found_name, load_settings, save_settings, stored_name


@dataclass(frozen=True)
class Ensemble:
    checkpoints: list[Path]
    weights: list[float]

    @classmethod
    def named(cls, name: str | Path) -> "Ensemble":
        """A checkpoint, several joined by ":" as in fairseq, or a file from `priormt ensemble`."""
        path = Path(name)
        if path.suffix == ".json" and path.exists():
            stored = load_settings(path, "ensemble")
            paths = [Path(found_name(each, path)) for each in stored["checkpoints"]]
            weights = stored["weights"]
            if len(weights) != len(paths) or min(weights) <= 0:
                raise UserError(f"{path} needs one weight above 0 for each checkpoint; mend it")
        else:
            paths = [path] if path.exists() else list(map(Path, str(name).split(":")))
            weights = [1.0] * len(paths)
        for path in paths:
            if not path.exists():
                raise UserError(f"{path} does not exist; name a checkpoint or an exported folder")
        return cls(paths, weights)

    def save(self, path: Path) -> None:
        names = [stored_name(checkpoint, path) for checkpoint in self.checkpoints]
        save_settings(path, "ensemble", {"checkpoints": names, "weights": self.weights})


def perplexity(log_probs: np.ndarray, weights: Sequence[float] | np.ndarray) -> float:
    return float(np.exp(-np.log(np.exp(log_probs, dtype=np.float64) @ weights).mean()))
