"""A teacher as training meets it: targets go in, and what the loss needs comes out."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

import numpy as np
import torch
from torch import Tensor

from ..text.pipeline import Vocabulary
from ..text.symbols import EOS, SPECIALS
from . import hub
from .cache import StateCache
from .prefix_tree import PrefixTree
from .teacher import Teacher
from .vocabulary_map import NO_TOKEN, VocabularyMap

FIT_TOKENS = 5000  # of the dev set


class States(TypedDict):
    """For a batch's real tokens, sentence after sentence. A dict, so that fairseq moves it."""

    distinct: Tensor  # [M, E]
    rows: Tensor  # [N], into `distinct`


@dataclass
class CachedStates:
    cache: StateCache

    def __call__(self, sentences: Sequence[int]) -> States:
        nodes, rows = self.cache.tree.distinct_nodes(sentences)
        return {
            "distinct": torch.from_numpy(self.cache.read(nodes)),
            "rows": torch.from_numpy(rows),
        }


@dataclass(frozen=True)
class Fit:
    """How well the teacher predicts some targets, over its whole vocabulary."""

    perplexity: float
    end_probability: float  # of a line end, where a line does end
    dictionary_mass: float
    dictionary_mass_at_tau: float


def typical_sentences(lengths: np.ndarray, count: int) -> list[int]:
    """A fixed choice from the middle half by length, to serve as context."""
    by_length = np.argsort(lengths, kind="stable")
    middle = by_length[len(lengths) // 4 : len(lengths) - len(lengths) // 4].tolist()
    return random.Random(1).sample(middle, min(count, len(middle)))


class Prior:
    """Targets are arrays of dictionary ids that end in </s>."""

    def __init__(
        self,
        name: str,
        vocabulary: Vocabulary,
        context: Sequence[np.ndarray],
        *,
        device: torch.device,
        dtype: torch.dtype,
    ) -> None:
        self.map = VocabularyMap(vocabulary, hub.load_tokenizer(name), name)
        self.teacher = Teacher(name, self.map.context(context), device, dtype)
        # A tokenizer may have tokens that its model has no row for.
        self.map.lm_ids[self.map.lm_ids >= self.teacher.types] = NO_TOKEN
        self.head = self.teacher.head(self.map.lm_ids)
        self._ends_line = torch.from_numpy(self.map.ends_line).to(device)

    def cached(self, targets: Sequence[np.ndarray], root: Path) -> CachedStates | None:
        """These targets' states by index, built now if need be. None if they would not fit."""
        cache = StateCache(root, self._tree(targets), self.teacher)
        return CachedStates(cache) if cache.complete(self.teacher) else None

    def live(self, targets: Sequence[np.ndarray]) -> States:
        tree = self._tree(targets)
        _, rows = tree.distinct_nodes(range(len(targets)))
        states = self.teacher.states(tree, range(len(tree)))
        return {"distinct": states, "rows": torch.from_numpy(rows).to(states.device)}

    def taught(self, targets: Tensor) -> Tensor:
        """For packed targets [N]: False at a </s> that follows a token such as ".\\n".

        The teacher has ended the line already there, and is predicting the next one.
        """
        is_merged_end = self._ends_line[targets] & (targets != SPECIALS.index(EOS))
        return ~is_merged_end.roll(1)

    def _tree(self, targets: Sequence[np.ndarray]) -> PrefixTree:
        return PrefixTree([self.map.inputs(target) for target in targets])

    def fit(self, targets: Sequence[np.ndarray], cached: CachedStates | None, tau: float) -> Fit:
        """Measured on the first `FIT_TOKENS` or so of the targets."""
        count = int(np.searchsorted(np.cumsum([len(target) for target in targets]), FIT_TOKENS)) + 1
        targets = targets[:count]
        states = cached(range(len(targets))) if cached else self.live(targets)
        device = self.teacher.device
        tokens = torch.from_numpy(np.concatenate(targets)).to(device)
        lm_ids = torch.from_numpy(self.map.lm_ids).to(device)
        counted = self.taught(tokens) & self.head.known[tokens]
        tokens = tokens[counted]
        hidden = states["distinct"].to(device)[states["rows"].to(device)[counted]]

        whole_head, known, ends = (
            self.teacher.head(),
            lm_ids[self.head.known],
            lm_ids[self._ends_line],
        )
        measures = []
        for chunk, right in zip(hidden.split(128), lm_ids[tokens].split(128), strict=True):
            logits = whole_head.logits(chunk).float()
            probs, softened = logits.softmax(1), logits.div_(tau).softmax(1)
            masses = (
                probs[:, ends],
                probs[:, known],
                softened[:, known],
                probs.gather(1, right[:, None]),
            )
            measures.append(torch.stack([mass.sum(1) for mass in masses]))
        end, inside, inside_at_tau, likelihood = torch.cat(measures, dim=1)
        return Fit(
            perplexity=math.exp(-likelihood.clamp(min=1e-30).log().mean()),
            end_probability=end[self._ends_line[tokens]].mean().item(),
            dictionary_mass=inside.mean().item(),
            dictionary_mass_at_tau=inside_at_tau.mean().item(),
        )
