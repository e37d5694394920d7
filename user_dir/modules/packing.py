"""Keeping padding out of all the work but attention."""

import torch
from torch import Tensor

# Added to a score to shut it out of a softmax. Finite, so that a row that is all padding gives
# no NaN, and small enough that two of them fit in fp16.
MASKED = -1e4


class Packing:
    """Moves between padded [B, T, ...] tensors and packed [N, ...] ones of the real tokens."""

    def __init__(self, is_real: Tensor) -> None:
        """`is_real` [B, T] is False at padding, which may lie on either side."""
        self.is_real = is_real
        real = is_real.flatten().nonzero().squeeze(1)
        self._real = real if len(real) < is_real.numel() else None

    def pack(self, padded: Tensor) -> Tensor:
        flat = padded.flatten(0, 1)
        return flat if self._real is None else flat.index_select(0, self._real)

    def unpack(self, packed: Tensor) -> Tensor:
        if self._real is not None:
            padded = packed.new_zeros(self.is_real.numel(), *packed.shape[1:])
            packed = padded.index_copy_(0, self._real, packed)
        return packed.unflatten(0, self.is_real.shape)

    def positions(self) -> Tensor:
        """[N]: each token's place in its sentence."""
        return self.pack(self.is_real.cumsum(1) - 1)

    def key_mask(self) -> Tensor | None:
        """[B, 1, 1, T] to add to attention scores, or None without padding."""
        if self._real is None:
            return None
        return torch.where(self.is_real, 0.0, MASKED)[:, None, None, :]
