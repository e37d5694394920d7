"""Choosing among a model's candidates by a weighted sum of their features."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from fastchrf import pairwise_chrf
from tqdm import tqdm

from ..errors import UserError
from ..text.codec import one_line
from .scorers import ScorerNames
from .settings import found_name, stored_name
from .translator import Candidate, Translator, line_batches

MBR = {"consensus": 1.0}
CHARACTERS_AT_ONCE = 10_000  # few enough that progress shows
MAX_LINE_CHARACTERS = 3_000


@dataclass(frozen=True)
class Mix:
    """How candidates are made, and how one is chosen. By default it is the model's own best."""

    n_best: int = 10
    segmentations: int = 1
    length_penalty: float = 1.0
    scorers: ScorerNames = ScorerNames()
    weights: dict[str, float] = field(default_factory=lambda: {"model": 1.0})

    def to_settings(self, path: Path) -> dict[str, Any]:
        names = {kind: stored_name(name, path) for kind, name in vars(self.scorers).items() if name}
        return asdict(self) | {"scorers": names}

    @classmethod
    def from_settings(cls, settings: dict[str, Any], path: Path) -> "Mix":
        names = {kind: found_name(name, path) for kind, name in settings["scorers"].items()}
        return replace(cls(**settings), scorers=ScorerNames(**names))


@dataclass(frozen=True)
class NBest:
    source: str
    candidates: list[Candidate]  # none for a blank line
    features: dict[str, np.ndarray]  # each with a value for every candidate

    def choice(self, weights: dict[str, float]) -> int:
        return int(np.argmax(sum(weight * self.features[name] for name, weight in weights.items())))

    def best(self, weights: dict[str, float]) -> str:
        return self.candidates[self.choice(weights)].text if self.candidates else ""


class Reranker:
    def __init__(self, model: str | Path, mix: Mix, *, cpu: bool = False) -> None:
        self.mix = mix
        self.translator = Translator(
            model, beam=mix.n_best, length_penalty=mix.length_penalty, cpu=cpu
        )
        self._scorers = mix.scorers.load(self.translator.text.languages, cpu=cpu)

    def n_bests(self, lines: Iterable[str]) -> Iterator[NBest]:
        with tqdm(desc="translating and scoring", unit=" lines", disable=None) as progress:
            for batch in line_batches(map(one_line, lines), CHARACTERS_AT_ONCE):
                if max(map(len, batch)) > MAX_LINE_CHARACTERS:
                    raise UserError(
                        f"a line is over the limit of {MAX_LINE_CHARACTERS:,} characters; "
                        "put one sentence on each line"
                    )
                yield from self._n_bests(batch)
                progress.update(len(batch))

    def _n_bests(self, sources: list[str]) -> Iterator[NBest]:
        lists = self.translator.candidates(sources, self.mix.n_best, self.mix.segmentations)
        candidates = [candidate for each in lists for candidate in each]
        repeated = [source for source, each in zip(sources, lists, strict=True) for _ in each]
        ends = np.cumsum([len(each) for each in lists])
        opinions = {
            name: np.split(np.array(score(repeated, candidates) if candidates else []), ends)
            for name, score in self._scorers.items()
        }
        for index, (source, each) in enumerate(zip(sources, lists, strict=True)):
            theirs = {name: values[index] for name, values in opinions.items()}
            yield NBest(source, each, _own_features(each) | theirs if each else {})


def _own_features(candidates: Sequence[Candidate]) -> dict[str, np.ndarray]:
    totals = np.array([sum(each.log_probs) for each in candidates])
    texts, likelihood = [[each.text for each in candidates]], np.exp(totals - totals.max())
    return {
        "model": np.array([each.score for each in candidates]),
        "total": totals,
        "length": np.array([len(each.log_probs) for each in candidates], float),
        # The expected chrF, were the truth one of the candidates, as likely as the model says.
        "consensus": np.array(pairwise_chrf(texts, texts)[0]) @ likelihood / likelihood.sum() / 100,
    }
