"""Any Hugging Face encoder, as frozen lower layers that run once a text, and upper ones."""

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from tqdm import tqdm

from ..batching import map_by_length
from ..errors import UserError
from ..modules.allocator import keep_freed_memory
from ..modules.precision import autocast, compute_dtype
from .tokens import Tokens

POOLED_LAYERS = 4
MATCHED_DEPTHS = (0.25, 0.5, 0.75, 1.0)  # lower layers know spelling, and upper ones meaning
STATE_DTYPE = torch.float16  # of kept states; it halves their memory


@dataclass(frozen=True)
class Row:
    """A text, with what the frozen layers made of it if they have run."""

    tokens: Tokens
    states: Tensor | None = None  # [tokens, width], where upper layers are left to read them
    pooled: Tensor | None = None  # [width], the frozen layers' part of the pooled vector

    def __len__(self) -> int:
        return len(self.tokens["input_ids"])


def copied(module: nn.Module, prefix: str = "") -> dict[str, Tensor]:
    return {
        name: each.to("cpu", copy=True) for name, each in module.state_dict(prefix=prefix).items()
    }


class _Replay(nn.Module):
    """Stands in for a layer whose output is known."""

    def __init__(self, output: object) -> None:
        super().__init__()
        self.output = output

    def forward(self, *_: object, **__: object) -> object:
        return self.output


class _Finished(Exception):
    """Leaves a forward pass once the frozen layers have run."""


class Backbone:
    """Pools by averaging the first token's vector over the last four layers."""

    def __init__(self, model: Any, trained_layers: int | None, device: torch.device) -> None:
        self.model, self.device = model.to(device).eval().requires_grad_(False), device
        depth, self.width = model.config.num_hidden_layers, model.config.hidden_size
        stacks = (each for each in model.modules() if isinstance(each, nn.ModuleList))
        layers = next((stack for stack in stacks if len(stack) == depth), None)
        is_causal = any(getattr(each, "is_causal", False) for each in model.modules())
        if layers is None or is_causal or model.config.is_encoder_decoder:
            raise UserError(
                f"{model.name_or_path} is not an encoder with a plain stack of layers; "
                "choose one such as BERT, RoBERTa or DeBERTa"
            )
        self._layers = layers
        self.frozen = depth // 2 if trained_layers is None else max(depth - trained_layers, 1)
        self.upper = nn.ModuleList(list(layers)[self.frozen :])
        self._pooled = range(max(depth - POOLED_LAYERS, 0), depth)
        self._matched = sorted({math.ceil(share * depth) - 1 for share in MATCHED_DEPTHS})
        self._pretrained = copied(self.upper)
        self._gives_tuples = False
        self._tokens_at_once = 1024 if device.type == "cpu" else 16384
        self._dtype = compute_dtype("auto", device.type) if device.type == "cuda" else torch.float32

    @contextmanager
    def borrowed(self) -> Iterator[nn.Module]:
        """The upper layers, to change. They get their pretrained weights back afterwards."""
        try:
            yield self.upper
        finally:
            self.upper.requires_grad_(False).load_state_dict(self._pretrained)

    @torch.no_grad()
    def run_frozen(self, rows: Sequence[Row]) -> list[Row]:
        def run(batch: list[Row]) -> Iterator[Row]:
            return self._kept(batch, self._outputs(batch, range(self.frozen)))

        return self._in_batches(run, rows, "frozen layers")

    @torch.no_grad()
    def run_pretrained(self, rows: Sequence[Row]) -> list[tuple[Row, Tensor]]:
        """What `run_frozen` gives, and the matched layers' states [layers, tokens, width]."""

        def run(batch: list[Row]) -> Iterator[tuple[Row, Tensor]]:
            outputs = self._outputs(batch, range(len(self._layers)))
            matched = torch.stack([outputs[index] for index in self._matched], dim=1)
            for row, states in zip(self._kept(batch, outputs), matched, strict=True):
                yield row, states[:, : len(row)]

        return self._in_batches(run, rows)

    def _kept(self, batch: list[Row], outputs: dict[int, Tensor]) -> Iterator[Row]:
        states = outputs[self.frozen - 1].to("cpu", STATE_DTYPE)
        pooled = self._pool({index: outputs[index] for index in range(self.frozen)}).cpu()
        for row, kept, vector in zip(batch, states, pooled, strict=True):
            yield Row(row.tokens, kept[: len(row)].clone() if self.upper else None, vector)

    def vectors(self, batch: Sequence[Row]) -> Tensor:
        """[rows, width]. Only the layers that have not run yet do."""
        if batch[0].pooled is None:
            return self._pool(self._outputs(batch, range(len(self._layers))))
        pooled = torch.stack([row.pooled for row in batch]).to(self.device)  # type: ignore[misc]
        if not self.upper:
            return pooled
        states = pad_sequence([row.states for row in batch], True).to(self.device, torch.float32)  # type: ignore[misc]
        with self._replaying((states, None) if self._gives_tuples else states):
            return pooled + self._pool(self._outputs(batch, range(self.frozen, len(self._layers))))

    @torch.no_grad()
    def all_vectors(self, rows: Sequence[Row]) -> Tensor:
        return torch.stack(
            self._in_batches(lambda batch: self.vectors(batch).cpu(), rows, "reading")
        )

    def _in_batches(self, function: Any, rows: Sequence[Row], label: str = "") -> list[Any]:
        keep_freed_memory()
        hidden = None if label else True
        with tqdm(desc=label, total=len(rows), unit=" rows", disable=hidden, leave=False) as bar:

            def counted(batch: list[Row]) -> Any:
                bar.update(len(batch))
                return function(batch)

            return map_by_length(counted, rows, size=len, limit=self._tokens_at_once)

    def _outputs(self, batch: Sequence[Row], layers: range) -> dict[int, Tensor]:
        """The hidden states [rows, tokens, width] after each of these layers."""
        outputs: dict[int, Tensor] = {}

        def record(index: int, output: Any) -> None:
            self._gives_tuples = isinstance(output, tuple)
            outputs[index] = (output[0] if self._gives_tuples else output).float()
            if index == layers[-1]:
                raise _Finished

        with ExitStack() as hooks, autocast(self._dtype, self.device.type):
            for index in layers:
                hook = self._layers[index].register_forward_hook(
                    lambda _, __, output, index=index: record(index, output)
                )
                hooks.callback(hook.remove)
            try:
                self.model(**self._padded(batch))
            except _Finished:
                return outputs
        raise UserError(f"{self.model.name_or_path} skips layers; choose another backbone")

    def _pool(self, outputs: dict[int, Tensor]) -> Tensor:
        parts = (states[:, 0] * (index in self._pooled) for index, states in outputs.items())
        return torch.stack(list(parts)).sum(0) / len(self._pooled)

    def _padded(self, batch: Sequence[Row]) -> dict[str, Tensor]:
        inputs = [row.tokens | {"attention_mask": [1] * len(row)} for row in batch]
        return {
            name: pad_sequence([torch.tensor(row[name]) for row in inputs], True).to(self.device)
            for name in inputs[0]
        }

    @contextmanager
    def _replaying(self, output: object) -> Iterator[None]:
        frozen = list(self._layers)[: self.frozen]
        try:
            for index in range(self.frozen):
                self._layers[index] = _Replay(output)
            yield
        finally:
            for index, layer in enumerate(frozen):
                self._layers[index] = layer
