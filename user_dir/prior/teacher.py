"""Running a frozen causal LM over a prefix tree, after a fixed context."""

import hashlib
import inspect
import json
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..batching import batches
from ..errors import UserError
from ..modules.allocator import keep_freed_memory
from ..modules.fused_loss import TeacherHead
from . import hub
from .prefix_tree import START, PrefixTree

STATE_DTYPE = torch.float16  # of cached and live states alike, so that the two agree
# These take order from position ids and the mask alone, so one row can hold a whole subtree.
TREE_ARCHITECTURES = ("llama", "qwen2", "qwen3")
SUBTREE_NODES = 128


class Teacher:
    """Not an nn.Module, so fairseq never casts, wraps, saves or trains it."""

    def __init__(self, name: str, context: list[int], device: torch.device, dtype: torch.dtype):
        self.name = name
        self.context = context
        self.device = device
        self.dtype = dtype
        self.config = self._model.config.get_text_config()
        self.types, self.width = self._model.get_output_embeddings().weight.shape
        # transformers renamed it after its last release for Python 3.10.
        arguments = inspect.signature(self._model.base_model.forward).parameters
        self._cache_name = "cache" if "cache" in arguments else "past_key_values"
        self._check_output_layer()

    @cached_property
    def _model(self) -> Any:
        return hub.load_model(self.name, self.dtype).to(self.device)

    def release(self) -> None:
        """Free the weights. They are loaded again if needed."""
        self.__dict__.pop("_model", None)
        self.__dict__.pop("_context_cache", None)

    @cached_property
    def fingerprint(self) -> bytes:
        """Changes with the weights, the configuration, the dtype or the context."""
        settings = self.config.to_diff_dict()
        for incidental in ("_name_or_path", "transformers_version"):
            settings.pop(incidental, None)
        digest = hashlib.sha256(json.dumps([settings, self.context], sort_keys=True).encode())
        for weight in self._model.parameters():
            digest.update(weight.cpu().contiguous().view(-1).view(torch.uint8).numpy())
        return digest.digest()

    def head(self, lm_ids: np.ndarray | None = None) -> TeacherHead:
        """The output layer, whole or for these ids. A negative id gets a row marked unknown."""
        layer = self._model.get_output_embeddings()
        ids = torch.arange(self.types) if lm_ids is None else torch.from_numpy(lm_ids)
        ids = ids.to(self.device)
        rows = ids.clamp(min=0)
        multiplier = getattr(self.config, "logit_scale", None) or 1.0  # Cohere
        divisor = getattr(self.config, "logits_scaling", None) or 1.0  # Granite
        scale = multiplier / divisor
        return TeacherHead(
            layer.weight[rows].mul_(scale),
            None if layer.bias is None else layer.bias[rows].mul_(scale),
            ids >= 0,
            getattr(self.config, "final_logit_softcapping", None),  # Gemma
        )

    @torch.no_grad()
    def _check_output_layer(self) -> None:
        """Refuse a model whose logits are not `head` applied to its last hidden states."""
        tokens = torch.tensor([self.context[:8]], device=self.device)
        expected = self._model(tokens).logits[0].float()
        states = self._model.base_model(tokens).last_hidden_state[0]
        if states.size(1) == self.width:
            error = (self.head().logits(states).float() - expected).abs().max()
            if error <= expected.abs().max() * (0.03 if self.dtype == torch.bfloat16 else 1e-4):
                return
        raise UserError(
            f"{self.name} transforms its logits in a way that priormt cannot reproduce from "
            "cached hidden states; choose another teacher, such as a Llama"
        )

    @torch.no_grad()
    def states(self, tree: PrefixTree, nodes: range) -> Tensor:
        """The last hidden states [len(nodes), E] of a run of nodes."""
        as_trees = self.config.model_type in TREE_ARCHITECTURES and not getattr(
            self.config, "sliding_window", None
        )
        if as_trees:
            rows, run, overhead = _subtrees(tree, nodes), self._run_subtrees, 0
        else:
            rows, run, overhead = _branches(tree, nodes), self._run_branches, len(self.context)
        tokens_at_once = 1024 if self.device.type == "cpu" else 16384
        keep_freed_memory()

        states = torch.empty(len(nodes), self.width, dtype=STATE_DTYPE, device=self.device)
        with torch.autocast(self.device.type, enabled=False):  # fp16 would give NaN
            for batch in batches(rows, size=lambda row: len(row) + overhead, limit=tokens_at_once):
                for row, hidden in zip(batch, run(tree, batch), strict=True):
                    wanted = row[row >= nodes.start] - nodes.start  # always the row's tail
                    found = hidden[len(row) - len(wanted) : len(row)]
                    states[torch.from_numpy(wanted)] = found.to(STATE_DTYPE)
        if not states.isfinite().all():
            raise UserError(f"{self.name} gave hidden states beyond fp16; choose another teacher")
        return states

    def _run_subtrees(self, tree: PrefixTree, rows: list[np.ndarray]) -> Tensor:
        from transformers import DynamicCache

        width, before = max(map(len, rows)), len(self.context) - 1
        sees = torch.from_numpy(np.stack([_ancestry(tree, row, width) for row in rows]))
        positions = before + sees.sum(2) - 1
        self._check_length(int(positions.max()) + 1)
        mask = torch.zeros(len(rows), 1, width, before + width, dtype=self.dtype)
        mask[:, 0, :, before:].masked_fill_(~sees, torch.finfo(self.dtype).min)

        cache = DynamicCache()
        for layer, key_value in enumerate(self._context_cache):
            cache.update(*(part.expand(len(rows), -1, -1, -1) for part in key_value), layer)
        return self._model.base_model(
            self._tokens(tree, rows),
            attention_mask=mask.to(self.device),
            position_ids=positions.to(self.device),
            use_cache=False,
            **{self._cache_name: cache if before else None},
        ).last_hidden_state

    @cached_property
    def _context_cache(self) -> list[tuple[Tensor, Tensor]]:
        """Each layer's keys and values for the context, less the last token: that is the root."""
        if len(self.context) == 1:
            return []
        tokens = torch.tensor([self.context[:-1]], device=self.device)
        cache = self._model.base_model(tokens, use_cache=True)[self._cache_name]
        return [(layer.keys, layer.values) for layer in cache.layers]

    def _run_branches(self, tree: PrefixTree, rows: list[np.ndarray]) -> Tensor:
        context = torch.tensor(self.context[:-1], dtype=torch.long, device=self.device)
        tokens = torch.cat([context.expand(len(rows), -1), self._tokens(tree, rows)], dim=1)
        self._check_length(tokens.size(1))
        return self._model.base_model(tokens, use_cache=False).last_hidden_state[:, len(context) :]

    def _tokens(self, tree: PrefixTree, rows: list[np.ndarray]) -> Tensor:
        """[rows, longest], padded on the right, where no real token looks."""
        tokens = np.full((len(rows), max(map(len, rows))), START)
        for padded, row in zip(tokens, rows, strict=True):
            padded[: len(row)] = tree.tokens[row]
        return torch.from_numpy(np.where(tokens == START, self.context[-1], tokens)).to(self.device)

    def _check_length(self, length: int) -> None:
        limit = getattr(self.config, "max_position_embeddings", None)
        if limit and length > limit:
            raise UserError(
                f"a target with its context has {length} tokens, but {self.name} reads {limit}; "
                "lower --prior-context, or prepare the data with a lower --max-length"
            )


def _subtrees(tree: PrefixTree, nodes: range) -> Iterator[np.ndarray]:
    """Rows that cover the nodes, each a run of them after the ancestors that it needs."""
    start = nodes.start
    while start < nodes.stop:
        ancestors = tree.ancestors(start)
        stop = min(start + max(SUBTREE_NODES - len(ancestors), len(ancestors)), nodes.stop)
        yield np.array([*ancestors, *range(start, stop)])
        start = stop


def _branches(tree: PrefixTree, nodes: range) -> Iterator[np.ndarray]:
    """Rows that cover the nodes, each an ordinary sequence from the root."""
    ends = [node for node in nodes if node == nodes[-1] or tree.parents[node + 1] != node]
    yield from sorted((np.array([*tree.ancestors(end), end]) for end in ends), key=len)


def _ancestry(tree: PrefixTree, row: np.ndarray, width: int) -> np.ndarray:
    """[width, width], True where the column's node is the line's node or an ancestor of it."""
    sees = np.eye(width, dtype=bool)
    for place, parent in enumerate(np.searchsorted(row, tree.parents[row[1:]]), start=1):
        sees[place] |= sees[parent]
    return sees
