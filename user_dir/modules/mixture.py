"""Translation models' predictions for given targets: one model's, or a weighted ensemble's.

Shapes: N real target tokens, V dictionary entries, D a model's width, K models.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def output_features(
    model: Any, net_input: dict[str, Tensor], is_real: Tensor
) -> tuple[Tensor, Tensor | None]:
    """The features [N, D] and the output weight or, failing that, the logits and None.

    Always through the model's own `forward`, where DistributedDataParallel prepares its hooks.
    """
    if hasattr(model, "output_weight"):
        return model(**net_input, packed_features=True), model.output_weight
    projection = getattr(model.decoder, "output_projection", None)
    # With --find-unused-parameters, DDP would give up on a weight that `forward` did not use.
    is_usable = not getattr(model, "find_unused_parameters", False)
    if type(projection) is nn.Linear and projection.bias is None and is_usable:
        return model(**net_input, features_only=True)[0][is_real], projection.weight
    log_probs = model.get_normalized_probs(model(**net_input), log_probs=True)
    return log_probs[is_real].to(torch.float32), None


class Mixture:
    """The weighted mean of frozen models' probabilities. It serves as a teacher's head.

    Not an nn.Module, so fairseq never casts, wraps, saves or trains it.
    """

    def __init__(self, models: Sequence[Any], weights: Sequence[float], types: int) -> None:
        self.models = models
        device = next(models[0].parameters()).device
        self.log_weights = (torch.tensor(weights, device=device) / sum(weights)).log()
        self.known = torch.ones(types, dtype=torch.bool, device=device)
        self._layers: list[tuple[int, Tensor | None]] = []

    @torch.no_grad()
    def states(self, net_input: dict[str, Tensor], is_real: Tensor) -> Tensor:
        """All the models' features side by side, [N, sum of D]."""
        outputs = [output_features(model, net_input, is_real) for model in self.models]
        self._layers = [(features.size(1), weight) for features, weight in outputs]
        return torch.cat([features.float() for features, _ in outputs], dim=1)

    @torch.no_grad()
    def log_probs_of_each(self, states: Tensor) -> list[Tensor]:
        parts = states.split([width for width, _ in self._layers], dim=1)
        return [
            (features if weight is None else F.linear(features, weight)).float().log_softmax(1)
            for features, (_, weight) in zip(parts, self._layers, strict=True)
        ]

    def mix(self, log_probs: Sequence[Tensor]) -> Tensor:
        mixed = log_probs[0] + self.log_weights[0]
        for each, log_weight in zip(log_probs[1:], self.log_weights[1:], strict=True):
            torch.logaddexp(mixed, each + log_weight, out=mixed)
        return mixed

    def logits(self, states: Tensor) -> Tensor:
        return self.mix(self.log_probs_of_each(states))
