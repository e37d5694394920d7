"""The output layer and loss alone, forward and backward, each way in a process of its own."""

import resource
import sys
import time
from collections.abc import Callable
from importlib.util import find_spec

import torch
import typer
from measuring import measure, print_table
from torch import Tensor
from torch.nn import functional as F

from priormt.modules.fused_loss import TeacherHead, Teaching, fused_loss

LAMBDA, TAU, SMOOTHING = 0.5, 2.0, 0.1


def plain(
    features: Tensor, weight: Tensor, states: Tensor, head: Tensor, targets: Tensor
) -> Tensor:
    logits = features @ weight.T
    teacher = (states @ head.T / TAU).log_softmax(1)
    kl = F.kl_div((logits / TAU).log_softmax(1), teacher, log_target=True, reduction="sum")
    smoothed = F.cross_entropy(logits, targets, label_smoothing=SMOOTHING, reduction="sum")
    return smoothed + LAMBDA * TAU**2 * kl


def liger(
    features: Tensor, weight: Tensor, states: Tensor, head: Tensor, targets: Tensor
) -> Tensor:
    from liger_kernel.chunked_loss import LigerFusedLinearJSDLoss

    # Beta 0 makes its JSD the forward KL. Compiling would be timed too, so it is off.
    loss = LigerFusedLinearJSDLoss(beta=0.0, temperature=TAU, compiled=False)
    return loss(features, weight, states, head, targets)


def priormt(
    features: Tensor, weight: Tensor, states: Tensor, head: Tensor, targets: Tensor
) -> Tensor:
    rows = torch.arange(len(states))  # no two tokens share a prefix
    teaching = Teaching(
        head=TeacherHead(head, None, torch.ones(len(head), dtype=torch.bool)),
        states=states,
        rows=rows,
        taught=rows >= 0,
        weight=LAMBDA,
        temperature=TAU,
    )
    return fused_loss(features, weight, targets, smoothing=SMOOTHING, teaching=teaching).total


WAYS: dict[str, Callable[..., Tensor]] = {"plain": plain, "liger": liger, "priormt": priormt}


def main(
    tokens: int = 4096,
    types: int = 128_256,
    width: int = 256,
    teacher_width: int = 576,
    way: str = "",
) -> None:
    if way:
        return _time_one(WAYS[way], tokens, types, width, teacher_width)
    names = [name for name in WAYS if name != "liger" or find_spec("liger_kernel")]
    lines = (measure(sys.executable, *sys.argv, "--way", name).lines[-1][1] for name in names)
    results = [list(map(float, line.split())) for line in lines]
    print_table(
        ["way", "seconds", "speed", "extra MB", "share of plain's"],
        (
            (
                name,
                f"{s:.2f}",
                f"{results[0][0] / s:.2f}",
                f"{mb:,.0f}",
                f"{mb / results[0][1]:.2f}",
            )
            for name, (s, mb) in zip(names, results, strict=True)
        ),
    )


def _time_one(
    loss: Callable[..., Tensor], tokens: int, types: int, width: int, teacher_width: int
) -> None:
    on_gpu = torch.cuda.is_available()
    torch.set_default_device("cuda" if on_gpu else "cpu")

    def peak_megabytes() -> float:
        if on_gpu:
            torch.cuda.synchronize()
            return torch.cuda.max_memory_allocated() / 2**20
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024

    features, states = torch.randn(tokens, width), torch.randn(tokens, teacher_width)
    weight, head = (torch.randn(types, each).mul_(each**-0.5) for each in (width, teacher_width))
    targets = torch.randint(types, (tokens,))
    features.requires_grad_(), weight.requires_grad_()
    loss(features[:8], weight[:8], states[:8], head[:8], targets[:8] % 8).backward()  # warms up

    before, start = peak_megabytes(), time.perf_counter()
    loss(features, weight, states, head, targets).backward()
    extra = peak_megabytes() - before
    print(time.perf_counter() - start, extra)


if __name__ == "__main__":
    typer.run(main)
