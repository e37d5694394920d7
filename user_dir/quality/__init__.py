"""A scorer that learns from a table of human ratings. It needs the `estimate` extra."""

from collections.abc import Callable, Sequence
from pathlib import Path

from ..errors import UserError, import_extra


def check_installed() -> None:
    for module in ("lightgbm", "spellchecker"):
        import_extra(module, "estimate")


def load_pair_scorer(
    folder: Path, *, cpu: bool
) -> Callable[[Sequence[str], Sequence[str]], Sequence[float]]:
    """A saved estimator as a function of sources and translations: the mean of its targets."""
    check_installed()
    from .estimator import Estimator
    from .examples import Examples

    estimator = Estimator.load(folder, cpu=cpu)
    if len(estimator.columns.contexts) != 1 or estimator.columns.extras:
        raise UserError(
            f"{folder} needs more than a source and its translation; "
            "train one with a single --context and no --feature"
        )

    def score(sources: Sequence[str], translations: Sequence[str]) -> list[float]:
        return estimator.predict(Examples.of_pairs(sources, translations)).mean(1).tolist()

    return score
