"""Beam search and scoring on checkpoints, with fairseq."""

import math
from argparse import Namespace
from collections.abc import Callable, Sequence
from pathlib import Path
from types import MethodType
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from ..batching import map_by_length
from ..checkpoints import text_of_checkpoint
from ..modules.allocator import keep_freed_memory
from ..modules.fused_loss import CHUNK_LOGITS
from ..tasks.translation import PriorTranslationConfig, PriorTranslationTask
from ..text.pipeline import TextPipeline
from .ensemble import Ensemble
from .members import load_mixture
from .translator import SearchOptions, Symbols


def task_for(checkpoint: Path, text: TextPipeline | None, *, cpu: bool) -> PriorTranslationTask:
    """A task that needs no data-bin."""
    config = PriorTranslationConfig(cpu=cpu, fp16=False, amp=False)
    config.data = "--data" if text else str(checkpoint)  # for messages
    return PriorTranslationTask(config, text or text_of_checkpoint(checkpoint))


class CheckpointSearch:
    def __init__(
        self, ensemble: Ensemble, text: TextPipeline | None, options: SearchOptions, *, cpu: bool
    ) -> None:
        self._task = task_for(ensemble.checkpoints[0], text, cpu=cpu)
        self._mixture = mixture = load_mixture(ensemble, self._task)
        self.text = self._task.text
        if len(set(ensemble.weights)) > 1:
            for model, log_weight in zip(mixture.models, mixture.log_weights.tolist(), strict=True):
                _shift_log_probs(model, log_weight + math.log(len(mixture.models)))
        flags = Namespace(
            beam=options.beam,
            lenpen=options.length_penalty,
            no_repeat_ngram_size=options.no_repeat_ngram_size,
            max_len_b=0,
        )
        self._generator = self._task.build_generator(mixture.models, flags)
        self._beam = options.beam
        self._tokens_at_once = 6_000 if self._task.device.type == "cpu" else 50_000

    def __call__(self, sources: list[Symbols], n_best: int) -> list[list[Symbols]]:
        found = map_by_length(
            self._search, sources, size=len, limit=self._tokens_at_once // self._beam
        )
        return [hypotheses[:n_best] for hypotheses in found]

    def log_probs(self, pairs: list[tuple[Symbols, Symbols]]) -> list[list[float]]:
        return [each.tolist() for each in self._score(pairs, self._mixture.mix)]

    def log_probs_of_each(self, pairs: list[tuple[Symbols, Symbols]]) -> np.ndarray:
        """[all target tokens, models]"""
        return torch.cat(self._score(pairs, lambda each: torch.stack(each, dim=1))).numpy()

    def _search(self, sources: list[Symbols]) -> list[list[Symbols]]:
        self._generator.max_len_b = self.text.lengths.longest_output(max(map(len, sources)))
        sample, target = {"net_input": self._encoder_input(sources)}, self._task.tgt_dict
        return [
            [[target[token] for token in each["tokens"][:-1].tolist()] for each in n_best]
            for n_best in self._task.inference_step(self._generator, self._mixture.models, sample)
        ]

    def _score(
        self, pairs: list[tuple[Symbols, Symbols]], combine: Callable[[list[Tensor]], Tensor]
    ) -> list[Tensor]:
        dictionary, device, mixture = self._task.tgt_dict, self._task.device, self._mixture
        rows_at_once = max(CHUNK_LOGITS // len(dictionary) // 16, 64)
        keep_freed_memory()

        def score(batch: list[tuple[Symbols, Symbols]]) -> Sequence[Tensor]:
            targets = [_ids(dictionary, target) for _, target in batch]
            previous = [target.roll(1) for target in targets]
            inputs = pad_sequence(previous, True, dictionary.pad()).to(device)
            net_input = self._encoder_input([source for source, _ in batch])
            states = mixture.states(
                net_input | {"prev_output_tokens": inputs}, inputs != dictionary.pad()
            )
            tokens = torch.cat(targets).to(device)[:, None]
            scores = [
                combine([each.gather(1, right)[:, 0] for each in mixture.log_probs_of_each(rows)])
                for rows, right in zip(
                    states.split(rows_at_once), tokens.split(rows_at_once), strict=True
                )
            ]
            return torch.cat(scores).cpu().split(list(map(len, targets)))

        return map_by_length(
            score, pairs, size=lambda pair: sum(map(len, pair)) + 2, limit=self._tokens_at_once
        )

    def _encoder_input(self, sources: list[Symbols]) -> dict[str, Tensor]:
        dictionary, device = self._task.src_dict, self._task.device
        ids = [_ids(dictionary, symbols) for symbols in sources]
        return {
            "src_tokens": pad_sequence(ids, True, dictionary.pad(), padding_side="left").to(device),
            "src_lengths": torch.tensor(list(map(len, ids)), device=device),
        }


def _ids(dictionary: Any, symbols: Symbols) -> Tensor:
    return torch.tensor([*map(dictionary.index, symbols), dictionary.eos()])


def _shift_log_probs(model: Any, shift: float) -> None:
    """fairseq's search takes the plain mean of its models' probabilities; this weights it."""
    plain = type(model).get_normalized_probs

    def shifted(self: Any, *args: Any, **options: Any) -> Tensor:
        return plain(self, *args, **options) + shift

    model.get_normalized_probs = MethodType(shifted, model)
