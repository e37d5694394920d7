"""The LM's whole vocabulary as output layer, the LM run on every batch, and a full KL.

It sits in models/ because fairseq imports no criterions/ of a user dir.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from fairseq.criterions import label_smoothed_cross_entropy as stock
from fairseq.criterions import register_criterion
from torch.nn import functional as F

from priormt.modules.precision import autocast, compute_dtype
from priormt.prior import hub
from priormt.prior.vocabulary_map import VocabularyMap
from priormt.text.pipeline import TextPipeline

LAMBDA, TAU = 0.5, 2.0


@dataclass
class DirectConfig(stock.LabelSmoothedCrossEntropyCriterionConfig):
    precision: str = "auto"


@register_criterion("direct_lm_prior", dataclass=DirectConfig)
class DirectLMPrior(stock.LabelSmoothedCrossEntropyCriterion):
    def __init__(self, task: Any, label_smoothing: float, precision: str) -> None:
        super().__init__(task, False, label_smoothing)
        device = "cuda" if torch.cuda.is_available() else "cpu"
        self.dtype = compute_dtype(precision, device)
        text = TextPipeline.load(Path(task.cfg.data))
        assert text.lm
        self.teachers = [hub.load_model(text.lm, self.dtype).to(device)]  # out of the module tree
        lm_ids = VocabularyMap(text.target, hub.load_tokenizer(text.lm), text.lm).lm_ids
        self.lm_ids = torch.from_numpy(lm_ids).clamp(min=0).to(device)

    def forward(self, model: Any, sample: dict[str, Any]) -> tuple[Any, int, dict[str, Any]]:
        with torch.no_grad():
            inputs = self.lm_ids[sample["net_input"]["prev_output_tokens"]]
            teacher = self.teachers[0](inputs, use_cache=False).logits[..., self.lm_ids].float()
        with autocast(self.dtype, inputs.device.type):
            output = model(**sample["net_input"])
        loss, nll = self.compute_loss(model, output, sample)
        softened = [(logits / TAU).log_softmax(-1) for logits in (output[0].float(), teacher)]
        kl = F.kl_div(softened[0], softened[1], log_target=True, reduction="none").sum(-1)
        total = loss + LAMBDA * TAU**2 * kl[sample["target"] != self.padding_idx].sum()
        tokens = sample["ntokens"]
        counts = {"ntokens": tokens, "sample_size": tokens, "nsentences": len(inputs)}
        return total, tokens, {"loss": loss.detach(), "nll_loss": nll.detach(), **counts}
