"""fairseq's Adam update through torch's fused kernel."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor
from torch.optim.adamw import adamw


@torch.no_grad()
def fused_adam_step(groups: Iterable[dict[str, Any]], states: dict[Tensor, dict[str, Any]]) -> None:
    """Update fp32 parameters, keeping each one's state in fairseq's layout."""
    for group in groups:
        by_step = defaultdict(list)
        for parameter in group["params"]:
            if parameter.grad is not None:
                state = states[parameter]
                state["step"] = state.get("step", 0) + 1
                for moment in ("exp_avg", "exp_avg_sq"):
                    if moment not in state:
                        state[moment] = torch.zeros_like(parameter)
                by_step[state["step"]].append(parameter)

        beta1, beta2 = group["betas"]
        for step, parameters in by_step.items():
            steps_before = torch.full((len(parameters),), step - 1.0, device=parameters[0].device)
            adamw(
                parameters,
                [parameter.grad for parameter in parameters],
                [states[parameter]["exp_avg"] for parameter in parameters],
                [states[parameter]["exp_avg_sq"] for parameter in parameters],
                [],
                list(steps_before),
                fused=True,
                amsgrad=False,
                maximize=False,
                beta1=beta1,
                beta2=beta2,
                lr=group["lr"],
                weight_decay=group["weight_decay"],
                # fairseq adds epsilon before the bias correction, torch after it.
                eps=group["eps"] / math.sqrt(1 - beta2**step),
            )
