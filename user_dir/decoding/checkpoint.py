"""Beam search on a checkpoint, with fairseq."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import torch
from fairseq import checkpoint_utils
from torch.nn.utils.rnn import pad_sequence

from ..batching import batches
from ..checkpoints import text_of_checkpoint
from ..errors import UserError
from ..tasks.translation import PriorTranslationConfig, PriorTranslationTask
from ..text.pipeline import TextPipeline


def load_model(
    path: Path, text: TextPipeline | None, *, cpu: bool
) -> tuple[Any, PriorTranslationTask]:
    """A checkpoint's model, ready to decode, and a task that needs no data-bin."""
    config = PriorTranslationConfig(cpu=cpu, fp16=False, amp=False)
    config.data = "--data"  # for messages; no other folder can disagree with the checkpoint
    task = PriorTranslationTask(config, text or text_of_checkpoint(path))
    try:
        (model,), _ = checkpoint_utils.load_model_ensemble([str(path)], task=task)
    except RuntimeError as error:
        if "size mismatch" not in str(error):
            raise
        raise UserError(f"{path} has other dictionaries than --data; give its own") from None
    model.to(task.device).make_generation_fast_(need_attn=False)
    return model, task


class CheckpointSearch:
    def __init__(
        self, path: Path, text: TextPipeline | None, *, beam: int, length_penalty: float, cpu: bool
    ) -> None:
        self._model, self._task = load_model(path, text, cpu=cpu)
        self.text = self._task.text
        options = Namespace(beam=beam, lenpen=length_penalty, max_len_b=0)
        self._generator = self._task.build_generator([self._model], options)
        self._tokens_at_once = (6_000 if self._task.device.type == "cpu" else 50_000) // beam

    def __call__(self, sources: list[list[str]]) -> list[list[str]]:
        by_length = sorted(range(len(sources)), key=lambda index: len(sources[index]))
        outputs: dict[int, list[str]] = {}
        for batch in batches(by_length, size=lambda i: len(sources[i]), limit=self._tokens_at_once):
            outputs.update(zip(batch, self._search([sources[i] for i in batch]), strict=True))
        return [outputs[index] for index in range(len(sources))]

    def _search(self, sources: list[list[str]]) -> list[list[str]]:
        source, target, device = self._task.src_dict, self._task.tgt_dict, self._task.device
        ids = [torch.tensor([*map(source.index, symbols), source.eos()]) for symbols in sources]
        net_input = {
            "src_tokens": pad_sequence(ids, True, source.pad(), padding_side="left").to(device),
            "src_lengths": torch.tensor(list(map(len, ids)), device=device),
        }
        self._generator.max_len_b = self.text.lengths.longest_output(max(map(len, sources)))
        n_bests = self._task.inference_step(
            self._generator, [self._model], {"net_input": net_input}
        )
        return [
            [target[token] for token in n_best[0]["tokens"][:-1].tolist()] for n_best in n_bests
        ]
