"""Dropout that spends 16 random bits on an element, since torch's CPU generator is slow."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

LEVELS = 1 << 16


class Dropout(nn.Module):
    def __init__(self, probability: float) -> None:
        super().__init__()
        self.probability = probability

    def forward(self, x: Tensor, *, add_to: Tensor | None = None) -> Tensor:
        """dropout(x), or add_to + dropout(x) in one pass."""
        if self.training and self.probability and x.device.type == "cpu":
            mask = self._scaled_mask(x if add_to is None else add_to)
            return x * mask if add_to is None else torch.addcmul(add_to, x, mask)
        x = F.dropout(x, self.probability, self.training)
        return x if add_to is None else add_to + x

    def _scaled_mask(self, x: Tensor) -> Tensor:
        # Seeded from torch's generator, so that --seed and resuming govern it too.
        generator = np.random.SFC64(int(torch.randint(1 << 62, ())))
        draws = generator.random_raw((x.numel() + 3) // 4).view(np.uint16)[: x.numel()]
        dropped = round(self.probability * LEVELS)
        kept = torch.from_numpy((draws >= dropped).view(np.uint8)).view(x.shape)
        return kept.to(x.dtype).mul_(LEVELS / (LEVELS - dropped))
