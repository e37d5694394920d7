"""Muon (Jordan et al., 2024): momentum whose matrices are made nearly orthogonal before a step."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from .adam import fused_adam_step
from .precision import compute_dtype

NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)  # the published quintic
NEWTON_SCHULZ_STEPS = 5
ADAM_RMS = 0.2  # the usual size of Adam's update; matching it lets both share a learning rate


def orthogonalised(matrices: Tensor) -> Tensor:
    """[K, rows, columns] with the same singular vectors, and singular values near 1."""
    if matrices.size(1) > matrices.size(2):
        return orthogonalised(matrices.mT).mT
    linear, cubic, quintic = NEWTON_SCHULZ
    x = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    x = x.to(compute_dtype("auto", x.device.type)).contiguous()
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = x @ x.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic)
        x = torch.baddbmm(x, polynomial, x, beta=linear)
    return x


class Muon(torch.optim.Optimizer):
    """Muon for the hidden layers' matrices, and Adam for the other parameters.

    torch's own Muon always works in bf16, which most CPUs emulate slowly, one matrix at a time.
    """

    def __init__(
        self, matrices: Iterable[Tensor], others: Iterable[Tensor], **settings: Any
    ) -> None:
        super().__init__([{"params": list(matrices)}, {"params": list(others)}], settings)

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        group, others = self.param_groups
        fused_adam_step([others], self.state)

        by_shape = defaultdict(list)
        for matrix in group["params"]:
            if matrix.grad is not None:
                by_shape[matrix.shape].append(matrix)
        for shape, matrices in by_shape.items():
            directions = torch.stack([self._nesterov(m, group["momentum"]) for m in matrices])
            step_size = group["lr"] * ADAM_RMS * max(shape) ** 0.5
            for matrix, update in zip(matrices, orthogonalised(directions), strict=True):
                matrix.mul_(1 - group["lr"] * group["weight_decay"]).sub_(update, alpha=step_size)

    def _nesterov(self, matrix: Tensor, momentum: float) -> Tensor:
        assert matrix.grad is not None
        state = self.state[matrix]
        if not state:
            state["exp_avg"] = torch.zeros_like(matrix)
        return matrix.grad.lerp(state["exp_avg"].lerp_(matrix.grad, 1 - momentum), momentum)
