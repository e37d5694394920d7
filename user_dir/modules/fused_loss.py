"""The output layer, label-smoothed cross-entropy and the KL to a teacher, in one pass.

Logits exist for one chunk of tokens at a time. Each chunk's gradient is worked out by hand on the
spot, so nothing of size tokens x vocabulary is kept for the backward pass.

Shapes: N tokens, V dictionary entries, D model width, M distinct teacher states of width E.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from .packing import MASKED

CHUNK_LOGITS = 1 << 25  # enough rows for efficient matrix products
CPU_SLICE_LOGITS = 1 << 18  # few enough for the softmaxes to stay in the processor's cache


@dataclass(frozen=True)
class TeacherHead:
    """The dictionary's rows of the teacher's output layer."""

    weight: Tensor  # [V, E]
    bias: Tensor | None  # [V]
    known: Tensor  # [V], False for entries such as <pad> that the teacher lacks
    softcap: float | None = None

    def logits(self, states: Tensor) -> Tensor:
        logits = F.linear(states.to(self.weight.dtype), self.weight, self.bias)
        return logits.div_(self.softcap).tanh_().mul_(self.softcap) if self.softcap else logits

    def to(self, device: torch.device, dtype: torch.dtype) -> "TeacherHead":
        bias = None if self.bias is None else self.bias.to(device, dtype)
        return TeacherHead(self.weight.to(device, dtype), bias, self.known.to(device), self.softcap)


@dataclass(frozen=True, kw_only=True)
class Teaching:
    """What a teacher says about a batch, and how much to listen."""

    head: TeacherHead
    states: Tensor  # [M, E]
    rows: Tensor  # [N], each token's state; tokens after the same prefix share one
    taught: Tensor  # [N], False where the teacher has nothing to say
    weight: float  # lambda
    temperature: float  # tau
    reverse: bool = False  # KL(model || teacher) instead of KL(teacher || model)


class Losses(NamedTuple):
    """Sums over tokens, in nats. Only `total` has a gradient."""

    total: Tensor
    smoothed: Tensor
    nll: Tensor
    kl: Tensor


def fused_loss(
    features: Tensor,
    output_weight: Tensor | None,
    targets: Tensor,
    *,
    smoothing: float,
    teaching: Teaching | None = None,
    dtype: torch.dtype = torch.float32,
) -> Losses:
    """smoothed + lambda * tau^2 * KL, for logits = features [N, D] @ output_weight [V, D].T.

    Without `output_weight` the features are the logits. `dtype` is that of the matrix products.
    """
    needs_gradient = torch.is_grad_enabled()
    with torch.autocast(features.device.type, enabled=False):
        sums = _FusedLoss.apply(
            features, output_weight, targets, smoothing, teaching, dtype, needs_gradient
        )
    return Losses(*sums)


class _FusedLoss(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        features: Tensor,
        output_weight: Tensor | None,
        targets: Tensor,
        smoothing: float,
        teaching: Teaching | None,
        dtype: torch.dtype,
        needs_gradient: bool,
    ) -> tuple[Tensor, ...]:
        weight = None if output_weight is None else output_weight.to(dtype)
        types = features.size(1) if weight is None else len(weight)
        features_gradient = torch.empty_like(features, dtype=torch.float32)
        weight_gradient = None
        sums = torch.zeros(3, device=features.device)

        for chunk in _slices(len(features), CHUNK_LOGITS // types):
            inputs = features[chunk].to(dtype)
            logits = inputs.clone() if weight is None else inputs @ weight.T
            sums += _replace_with_gradient(logits, targets[chunk], smoothing, teaching, chunk)
            if not needs_gradient:
                continue
            features_gradient[chunk] = logits if weight is None else logits @ weight
            if weight is not None:
                product = logits.T @ inputs
                weight_gradient = (
                    product.float() if weight_gradient is None else weight_gradient.add_(product)
                )

        smoothed, nll, kl = (value.clone() for value in sums)
        kl_weight = teaching.weight * teaching.temperature**2 if teaching else 0.0
        ctx.save_for_backward(features_gradient, weight_gradient)
        ctx.mark_non_differentiable(smoothed, nll, kl)
        return smoothed + kl_weight * kl, smoothed, nll, kl

    @staticmethod
    def backward(ctx: Any, *output_gradients: Tensor) -> tuple[Tensor | None, ...]:
        scale = output_gradients[0]
        gradients = (None if saved is None else saved * scale for saved in ctx.saved_tensors)
        return *gradients, None, None, None, None, None


def _replace_with_gradient(
    logits: Tensor, targets: Tensor, smoothing: float, teaching: Teaching | None, chunk: slice
) -> Tensor:
    """Overwrite a chunk's logits with the total's gradient; return its smoothed, nll and KL."""
    tokens, types = logits.shape
    # As in fairseq, the smoothing mass goes to the V - 1 wrong entries.
    on_wrong = smoothing / (types - 1)
    extra_on_target = 1 - smoothing - on_wrong
    target_log_prob, summed_log_probs, kl = torch.zeros(3, tokens, device=logits.device)
    prior = _Prior(teaching, chunk) if teaching else None

    for rows in _slices(tokens, CPU_SLICE_LOGITS // types if logits.is_cpu else tokens):
        log_probs = logits[rows].log_softmax(1, dtype=torch.float32)
        right = targets[rows, None]
        target_log_prob[rows] = log_probs.gather(1, right).squeeze(1)
        summed_log_probs[rows] = log_probs.sum(1)
        gradient = log_probs.exp()
        gradient.scatter_(1, right, -extra_on_target, reduce="add")
        if prior:
            kl[rows] = prior.add_gradient(gradient, log_probs, rows)
        torch.sub(gradient, on_wrong, out=logits[rows])

    nll = -target_log_prob.sum()
    return torch.stack([extra_on_target * nll - on_wrong * summed_log_probs.sum(), nll, kl.sum()])


class _Prior:
    """The KL term for one chunk."""

    def __init__(self, teaching: Teaching, chunk: slice) -> None:
        distinct, self.rows = teaching.rows[chunk].unique(return_inverse=True)
        self.teacher_logits = teaching.head.logits(teaching.states[distinct])
        self.unknown = torch.where(teaching.head.known, 0.0, MASKED)
        self.taught = teaching.taught[chunk].float()
        self.teaching = teaching

    def add_gradient(self, gradient: Tensor, log_probs: Tensor, rows: slice) -> Tensor:
        """Add the gradient of lambda * tau^2 * KL by the logits, and return each token's KL."""
        teacher = self._softened(self.teacher_logits.index_select(0, self.rows[rows]))
        model = self._softened(log_probs)
        log_ratio = teacher - model
        if self.teaching.reverse:
            kl = -torch.linalg.vecdot(model.exp_(), log_ratio)
            direction = log_ratio.add_(kl[:, None]).mul_(model).neg_()
        else:
            kl = log_ratio.mul_(teacher.exp_()).sum(1)
            direction = model.exp_().sub_(teacher)
        taught = self.taught[rows]
        scale = self.teaching.weight * self.teaching.temperature
        gradient.addcmul_(direction, taught[:, None], value=scale)
        return kl * taught

    def _softened(self, logits: Tensor) -> Tensor:
        """Log-probabilities at temperature tau, over the entries that the teacher has."""
        return torch.add(self.unknown, logits, alpha=1 / self.teaching.temperature).log_softmax(1)


def _slices(length: int, step: int) -> list[slice]:
    step = max(step, 1)
    return [slice(start, start + step) for start in range(0, length, step)]
