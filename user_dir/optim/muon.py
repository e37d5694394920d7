"""`--optimizer muon`."""

from dataclasses import dataclass, field
from typing import Any

from fairseq.dataclass import FairseqDataclass
from fairseq.optim import FairseqOptimizer, register_optimizer
from omegaconf import II
from torch import nn

from ..modules.muon import Muon

HIDDEN = "hidden"


def mark_hidden_matrices(model: nn.Module) -> None:
    """With the one attribute that --fp16 keeps when it copies the parameters."""
    embeddings = {each.weight for each in model.modules() if isinstance(each, nn.Embedding)}
    for name, module in model.named_modules():
        is_output = name.endswith("output_projection")
        if isinstance(module, nn.Linear) and module.weight not in embeddings and not is_output:
            module.weight.param_group = HIDDEN  # type: ignore[attr-defined]


@dataclass
class MuonConfig(FairseqDataclass):
    momentum: float = field(default=0.95, metadata={"help": "of the hidden layers' matrices"})
    weight_decay: float = field(default=0.0, metadata={"help": "decoupled, as in AdamW"})
    lr: list[float] = II("optimization.lr")


@register_optimizer("muon", dataclass=MuonConfig)
class FairseqMuon(FairseqOptimizer):
    def __init__(self, cfg: MuonConfig, params: list[nn.Parameter]) -> None:
        super().__init__(cfg)
        matrices = [p for p in params if getattr(p, "param_group", None) == HIDDEN]
        others = [p for p in params if getattr(p, "param_group", None) != HIDDEN]
        self._optimizer = Muon(matrices, others, **self.optimizer_config)

    @property
    def optimizer_config(self) -> dict[str, Any]:
        return {
            "lr": self.cfg.lr[0],
            "momentum": self.cfg.momentum,
            "weight_decay": self.cfg.weight_decay,
            "betas": (0.9, 0.98),
            "eps": 1e-8,
        }
