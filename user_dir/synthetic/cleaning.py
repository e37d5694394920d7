"""Scoring a corpus's pairs with a classifier that tells them from damaged copies of them."""

import random
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from ..errors import UserError
from ..linear import LinearClassifier, likeliest_weights
from .lexicon import Lexicon
from .surface import Pair, Surface, broken_rule

PairScorer = Callable[[Sequence[str], Sequence[str]], Sequence[float]]

GOOD = "good"
EXAMPLES = 2_000  # pairs that the classifier sees whole and with each damage
FEWEST_PAIRS = 100
SMALLEST_SHARE = 1e-3  # of a fault, so that a lone clear case is still found
_CLOSING = re.compile(r"\W{0,3}$")


class Verdict(NamedTuple):
    score: float  # the probability that the pair is good
    fault: str  # the likeliest, if it is not


def damaged_copies(pair: Pair, other: Pair, chance: random.Random) -> dict[str, Pair]:
    def start_of(line: str) -> str:
        start = line[: max(int(len(line) * chance.uniform(0.1, 0.8)), 1)].rstrip()
        words = start.rpartition(" ")[0] or start
        return chance.choice([start, words, words + _CLOSING.search(line)[0]])  # type: ignore[index]

    source, target = pair
    return {
        "misaligned": (source, other[1]),
        "untranslated source": (target, target),
        "untranslated target": (source, source),
        "truncated source": (start_of(source), target),
        "truncated target": (source, start_of(target)),
        "swapped": (target, source),
    }


@dataclass(frozen=True)
class Cleaner:
    folds: int
    updates: int | None = None  # of each fold's neural model, if there is to be one
    estimator: PairScorer | None = None
    cpu: bool = False

    def judge(self, pairs: Sequence[Pair]) -> tuple[list[Verdict], LinearClassifier]:
        plausible = [pair for pair in dict.fromkeys(pairs) if not broken_rule(*pair)]
        if len(plausible) < FEWEST_PAIRS:
            raise UserError(
                f"cleaning learns from the corpus, which has {len(plausible)} usable pairs; "
                f"give {FEWEST_PAIRS} or more"
            )
        features: dict[Pair, dict[str, float]] = {}
        examples, labels = [], []
        chance = random.Random(1)
        for fold, rest in tqdm(self._folds(plausible), "judging", unit=" folds", disable=None):
            sample = chance.sample(fold, min(len(fold), EXAMPLES * len(fold) // len(plausible)))
            copies = [
                copy
                for pair, other in zip(sample, sample[1:] + sample[:1], strict=True)
                for copy in damaged_copies(pair, other, chance).items()
            ]
            rows = self._features(fold + [pair for _, pair in copies], rest)
            features.update(zip(fold, rows, strict=False))
            examples += [features[pair] for pair in sample] + rows[len(fold) :]
            labels += [GOOD] * len(sample) + [fault for fault, _ in copies]

        classifier = _with_shares_of([*features.values()], _fitted(examples, np.array(labels)))
        chances = classifier([*features.values()])
        scores = chances.pop(GOOD).tolist()
        faults = np.array([name.split()[0] for name in chances])[np.argmax([*chances.values()], 0)]
        verdicts = dict(zip(features, map(Verdict, scores, faults.tolist()), strict=True))
        verdicts |= {pair: Verdict(0.0, rule) for pair in pairs if (rule := broken_rule(*pair))}
        return [verdicts[pair] for pair in pairs], classifier

    def _folds(self, pairs: list[Pair]) -> list[tuple[list[Pair], list[Pair]]]:
        """Each fold and the rest. The pairs are distinct, so none can vouch for a repeat of it."""
        pairs, count = random.Random(1).sample(pairs, len(pairs)), self.folds
        return [
            (pairs[fold::count], [pair for n, pair in enumerate(pairs) if n % count != fold])
            for fold in range(count)
        ]

    def _features(self, pairs: list[Pair], training: list[Pair]) -> list[dict[str, float]]:
        surface, lexical = Surface(training), Lexicon(training).features(pairs)
        rows = [surface.features(*pair) | more for pair, more in zip(pairs, lexical, strict=True)]
        if self.updates:
            from .fold_models import model_features, train_model

            with TemporaryDirectory(prefix="priormt-") as scratch:
                model = train_model(training, Path(scratch), self.updates, cpu=self.cpu)
                found = model_features(model, pairs, [source for source, _ in training])
            rows = [row | more for row, more in zip(rows, found, strict=True)]
        if self.estimator:
            estimates = self.estimator(*zip(*pairs, strict=True))
            rows = [row | {"estimator": value} for row, value in zip(rows, estimates, strict=True)]
        return rows


def _fitted(examples: list[dict[str, float]], labels: np.ndarray) -> LinearClassifier:
    """The corpus's own bad pairs are among the "good" examples, so a second fit leaves them out."""
    first = LinearClassifier.fit(examples, labels.tolist())(examples)[GOOD]
    is_suspect = (labels == GOOD) & (first < 0.2)
    return LinearClassifier.fit(examples, labels.tolist(), 1.0 - is_suspect)


def _with_shares_of(rows: list[dict[str, float]], classifier: LinearClassifier) -> LinearClassifier:
    """The examples have as many of each label, but a corpus has its own shares of them.

    They are estimated as by Saerens et al. (2002). So a clean corpus loses few pairs.
    """
    chances = np.column_stack([*classifier(rows).values()])
    shares = likeliest_weights(np.log(chances + 1e-300)).clip(min=SMALLEST_SHARE)
    return replace(classifier, biases=(classifier.biases + np.log(shares)).tolist())
