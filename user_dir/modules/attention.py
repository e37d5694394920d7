"""Self-attention with relative positions (Shaw et al., 2018), and plain cross-attention.

Shapes: B sentences, T queries, S keys, N real tokens, D model width, H heads, d = D / H.
A mask is added to the scores: 0 where a key may be seen, `MASKED` where it may not.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .packing import Packing


class Distances:
    """The table row for each query and key: clip(key - query, -clip, clip) + clip.

    The T queries are the last T of the S keys, which covers decoding one step at a time.
    """

    def __init__(self, queries: int, keys: int, *, clip: int, causal: bool, device: torch.device):
        behind, ahead = min(keys - 1, clip), 0 if causal else min(queries - 1, clip)
        positions = torch.arange(keys, device=device)
        signed = positions - positions[keys - queries :, None]
        self.rows = slice(clip - behind, clip + ahead + 1)  # the rows that these lengths reach
        self.index = signed.clamp(-behind, ahead) + behind  # [T, S], into those rows


class KeyValueCache:
    """The keys and values of the steps decoded so far."""

    def __init__(self) -> None:
        self._steps: Tensor | None = None  # [S, B, 2, H, d]
        self._order: Tensor | None = None

    def reorder(self, order: Tensor) -> None:
        """Put off until `append`, which has to copy the cache anyway."""
        self._order = order if self._order is None else self._order[order]

    def append(self, step: Tensor) -> tuple[Tensor, Tensor]:
        """Add one step [B, 2, H, d], and return all keys and values [B, H, S, d]."""
        earlier = self._steps
        steps = step.new_empty(1 if earlier is None else len(earlier) + 1, *step.shape)
        steps[-1] = step
        if earlier is not None and self._order is not None:
            torch.index_select(earlier, 1, self._order, out=steps[:-1])
        elif earlier is not None:
            steps[:-1] = earlier
        self._steps, self._order = steps.detach(), None
        keys, values = steps.permute(2, 1, 3, 0, 4)
        return keys, values


class SelfAttention(nn.Module):
    def __init__(
        self, width: int, heads: int, *, clip: int | None, relative_values: bool, dropout: float
    ) -> None:
        """With `clip` None, attention knows nothing of positions."""
        super().__init__()
        self.heads = heads
        self.dropout = dropout
        self.qkv = nn.Linear(width, 3 * width)
        self.out = nn.Linear(width, width)

        def table(rows: int) -> nn.Parameter:
            return nn.Parameter(nn.init.xavier_uniform_(torch.empty(rows, width // heads)))

        self.relative_keys = table(2 * clip + 1) if clip else None
        self.relative_values = table(2 * clip + 1) if clip and relative_values else None

    def forward(
        self,
        x: Tensor,
        packing: Packing,
        mask: Tensor | None,
        distances: Distances,
        cache: KeyValueCache | None = None,
    ) -> Tensor:
        """[N, D] to [N, D]."""
        qkv = packing.unpack(self.qkv(x)).unflatten(-1, (3, self.heads, -1))  # [B, T, 3, H, d]
        if cache is None:
            queries, keys, values = qkv.permute(2, 0, 3, 1, 4).contiguous()
        else:
            queries = qkv[:, :, 0].transpose(1, 2)
            keys, values = cache.append(qkv[:, 0, 1:])
        mixed = self._attend(queries, keys, values, mask, distances)
        return self.out(packing.pack(mixed.transpose(1, 2).flatten(2)))

    def _attend(
        self,
        queries: Tensor,
        keys: Tensor,
        values: Tensor,
        mask: Tensor | None,
        distances: Distances,
    ) -> Tensor:
        dropout = self.dropout if self.training else 0.0
        if self.relative_keys is None:
            return _fused_attention(queries, keys, values, mask, dropout)

        # Score each query against the few table rows, then look each key's row up: [T, S, d]
        # is never built.
        scale = queries.size(-1) ** -0.5
        by_row = F.linear(queries, self.relative_keys[distances.rows] * scale)
        index = distances.index.expand(*queries.shape[:2], -1, -1)
        bias = by_row.gather(-1, index)
        if mask is not None:
            bias = bias + mask.to(bias.dtype)
        # The fused CPU kernel has no gradient for its bias, and no kernel returns the weights.
        if self.relative_values is None and not (bias.requires_grad and bias.device.type == "cpu"):
            return _fused_attention(queries, keys, values, bias, dropout)

        scores = torch.add(bias, queries @ keys.mT, alpha=scale)
        weights = F.dropout(scores.softmax(-1), dropout).to(values.dtype)
        mixed = weights @ values
        if self.relative_values is not None:
            weight_by_row = torch.zeros_like(by_row).scatter_add_(-1, index, weights)
            mixed = mixed + weight_by_row @ self.relative_values[distances.rows]
        return mixed


class CrossAttention(nn.Module):
    def __init__(self, width: int, source_width: int, heads: int, *, dropout: float) -> None:
        super().__init__()
        self.heads = heads
        self.dropout = dropout
        self.query = nn.Linear(width, width)
        self.key_value = nn.Linear(source_width, 2 * width)
        self.out = nn.Linear(width, width)

    def project_source(self, source: Tensor, packing: Packing) -> Tensor:
        """The encoder's output [N, D] as keys and values [B, S, 2, H, d]."""
        return packing.unpack(self.key_value(source)).unflatten(-1, (2, self.heads, -1))

    def forward(
        self, x: Tensor, packing: Packing, key_value: Tensor, mask: Tensor | None
    ) -> Tensor:
        """[N, D] to [N, D]. Several consecutive rows, such as a beam, may share one source."""
        keys, values = (part.transpose(1, 2) for part in key_value.unbind(2))
        padded = packing.unpack(self.query(x))
        queries = padded.view(len(keys), -1, self.heads, keys.size(-1)).transpose(1, 2)
        mixed = _fused_attention(
            queries, keys, values, mask, self.dropout if self.training else 0.0
        )
        return self.out(packing.pack(mixed.transpose(1, 2).reshape(padded.shape)))


def _fused_attention(
    queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None, dropout: float
) -> Tensor:
    mask = None if mask is None else mask.to(queries.dtype)
    return F.scaled_dot_product_attention(queries, keys, values, mask, dropout)
