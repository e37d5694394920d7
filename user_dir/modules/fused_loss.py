"""The output layer, label-smoothed cross-entropy and the KL to a teacher, in one pass.

Logits exist for one chunk of tokens at a time. Each chunk's gradient is worked out by hand on the
spot, so nothing of size tokens x vocabulary is kept for the backward pass.

Shapes: N tokens, V dictionary entries, D model width, M distinct teacher states of width E.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from .mixture import Mixture
from .packing import MASKED

BITS = math.log2(math.e)  # in a nat
CHUNK_LOGITS = 1 << 25  # enough rows for efficient matrix products
CPU_SLICE_LOGITS = 1 << 19  # few enough for the softmaxes to stay in the processor's cache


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

    head: TeacherHead | Mixture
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
    target_bits, summed_bits, kl_bits = torch.zeros(3, tokens, device=logits.device)
    prior = _Prior(teaching, chunk) if teaching else None

    for rows in _slices(tokens, CPU_SLICE_LOGITS // types if logits.is_cpu else tokens):
        scores = logits[rows].float()
        model = _Softmax(torch.add(-BITS * scores.amax(1, keepdim=True), scores, alpha=BITS))
        right = targets[rows, None]
        target_bits[rows] = (model.log_total - model.scores.gather(1, right)).squeeze(1)
        summed_bits[rows] = types * model.log_total.squeeze(1) - model.scores.sum(1)
        gradient = model.weights.div_(model.total).scatter_(
            1, right, -extra_on_target, reduce="add"
        )
        if prior:
            kl_bits[rows] = prior.add_gradient(gradient, model.scores, rows)
        torch.sub(gradient, on_wrong, out=logits[rows])

    smoothed_bits = extra_on_target * target_bits + on_wrong * summed_bits
    return torch.stack([smoothed_bits, target_bits, kl_bits]).sum(1) / BITS


class _Softmax:
    """A softmax left unnormalised, of scores in bits whose largest is 0.

    This takes one exp2, where log_softmax and exp take two of the slower exp.
    """

    def __init__(self, scores: Tensor) -> None:
        self.scores = scores
        self.weights = scores.exp2()
        self.total = self.weights.sum(1, keepdim=True)
        self.log_total = self.total.log2()


class _Prior:
    """The KL term for one chunk."""

    def __init__(self, teaching: Teaching, chunk: slice) -> None:
        distinct, self.rows = teaching.rows[chunk].unique(return_inverse=True)
        self.teacher_logits = teaching.head.logits(teaching.states[distinct])
        self.unknown = torch.where(teaching.head.known, 0.0, MASKED)
        self.taught = teaching.taught[chunk, None].float()
        self.teaching = teaching

    def add_gradient(self, gradient: Tensor, model_scores: Tensor, rows: slice) -> Tensor:
        """Add the gradient of lambda * tau^2 * KL by the logits; return each token's KL in bits."""
        tau, taught = self.teaching.temperature, self.taught[rows]
        teacher = self._softened(self.teacher_logits.index_select(0, self.rows[rows]), BITS / tau)
        model = self._softened(model_scores, 1 / tau)
        first, second = (model, teacher) if self.teaching.reverse else (teacher, model)
        weighted_gap = first.scores.sub_(second.scores).mul_(first.weights)
        mean_gap = weighted_gap.sum(1, keepdim=True) / first.total

        scale = self.teaching.weight * tau * taught
        if self.teaching.reverse:  # model * (log ratio - KL)
            weighted_gap.addcmul_(model.weights, -mean_gap)
            gradient.addcmul_(weighted_gap, scale / model.total / BITS)
        else:  # model - teacher
            gradient.addcmul_(model.weights, scale / model.total)
            gradient.addcmul_(teacher.weights, -scale / teacher.total)
        return ((mean_gap - first.log_total + second.log_total) * taught).squeeze(1)

    def _softened(self, scores: Tensor, scale: float) -> _Softmax:
        """At temperature tau, over the entries that the teacher has."""
        scores = torch.add(self.unknown, scores, alpha=scale)
        return _Softmax(scores.sub_(scores.amax(1, keepdim=True)))


def _slices(length: int, step: int) -> list[slice]:
    step = max(step, 1)
    return [slice(start, start + step) for start in range(0, length, step)]
