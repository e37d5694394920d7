"""`--criterion lm_prior_cross_entropy`: label-smoothed cross-entropy + lambda * tau^2 * KL."""

import logging
import math
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Optional

import numpy as np
import torch
from fairseq import metrics
from fairseq.criterions import FairseqCriterion, register_criterion
from fairseq.criterions.label_smoothed_cross_entropy import LabelSmoothedCrossEntropyCriterion
from fairseq.dataclass import ChoiceEnum, FairseqDataclass
from omegaconf import II
from torch import Tensor

from ..decoding.ensemble import Ensemble
from ..decoding.members import load_mixture
from ..errors import UserError
from ..modules.correlation_loss import correlation_loss
from ..modules.fused_loss import Losses, Teaching, fused_loss
from ..modules.mixture import Mixture, output_features
from ..prior.prior import CachedStates, Prior, typical_sentences

logger = logging.getLogger(__name__)

Direction: Any = ChoiceEnum(["forward", "reverse"])
Distance: Any = ChoiceEnum(["kl", "dist"])
TEACHER_STATES = "teacher_states"  # the sample's key for what the task attaches


@dataclass
class LMPriorConfig(FairseqDataclass):
    label_smoothing: float = field(default=0.0, metadata={"help": "as in fairseq's criterion"})
    prior_lambda: float = field(
        default=0.3, metadata={"help": "weight of the KL term; 0 loads no teacher"}
    )
    prior_tau: float = field(default=2.0, metadata={"help": "temperature of both distributions"})
    prior_kl: Direction = field(
        default="forward", metadata={"help": "forward is KL(LM || model), reverse KL(model || LM)"}
    )
    prior_model: Optional[str] = field(
        default=None, metadata={"help": "the teacher; by default the one given to priormt prepare"}
    )
    prior_context: int = field(
        default=8, metadata={"help": "training lines that the teacher reads before each target"}
    )
    prior_cache_dir: Optional[str] = field(
        default=None, metadata={"help": "where to cache the teacher; DATA/prior-cache by default"}
    )
    prior_live: bool = field(
        default=False, metadata={"help": "run the teacher on every batch instead of caching it"}
    )
    distill_from: Optional[str] = field(
        default=None,
        metadata={
            "help": "checkpoints (a.pt:b.pt) or an ensemble file, to teach instead of the LM"
        },
    )
    distill_weight: float = field(default=0.7, metadata={"help": "the teacher's share of the loss"})
    distill_tau: float = field(default=4.0, metadata={"help": "temperature of both distributions"})
    distill_loss: Distance = field(
        default="kl", metadata={"help": "dist is the correlation loss of Huang et al. (2022)"}
    )
    sentence_avg: bool = II("optimization.sentence_avg")


@register_criterion("lm_prior_cross_entropy", dataclass=LMPriorConfig)
class LMPriorCrossEntropy(FairseqCriterion):
    def __init__(self, cfg: LMPriorConfig, task: Any) -> None:
        super().__init__(task)
        if min(cfg.prior_lambda, cfg.prior_context) < 0 or cfg.prior_tau <= 0:
            raise UserError("--prior-lambda and --prior-context must be >= 0, and --prior-tau > 0")
        if not 0 <= cfg.label_smoothing < 1:
            raise UserError("--label-smoothing must be at least 0 and below 1; 0.1 is usual")
        if not hasattr(task, "training_targets"):
            raise UserError("lm_prior_cross_entropy needs the translation task; leave --task out")
        if not (0 <= cfg.distill_weight < 1 and cfg.distill_tau > 0):
            raise UserError(
                "--distill-weight must be at least 0 and below 1, and --distill-tau > 0"
            )
        self.cfg = cfg
        self.ensemble = self._load_ensemble(cfg.distill_from) if cfg.distill_from else None
        self.prior = self._build_prior() if cfg.prior_lambda and not self.ensemble else None

    def _load_ensemble(self, name: str) -> Mixture:
        logger.info(f"distilling {name}, which takes the place of the LM prior")
        # A task validates with the last model that it built, which must stay the student.
        return load_mixture(Ensemble.named(name), copy(self.task))

    def _build_prior(self) -> Prior:
        name = self.cfg.prior_model or self.task.text.lm
        if not name:
            raise UserError(
                "the data was prepared without a teacher; run `priormt prepare` again with "
                "--lm MODEL, or train without one with --prior-lambda 0"
            )
        targets = self.task.training_targets()
        chosen = typical_sentences(targets.sizes, self.cfg.prior_context)
        context = [targets[index].numpy() for index in chosen]
        return Prior(
            name, self.task.text.target, context, device=self.task.device, dtype=self.task.dtype
        )

    def cache_states(
        self, targets: Sequence[np.ndarray], *, is_training: bool
    ) -> CachedStates | None:
        """Called by the task for each split or shard that it loads. None means run live."""
        assert self.prior
        root = Path(self.cfg.prior_cache_dir or self.task.folders[0] / "prior-cache")
        cached = None if self.cfg.prior_live else self.prior.cached(targets, root)
        if is_training and cached:
            self.prior.teacher.release()
        if not is_training and logger.isEnabledFor(logging.INFO):
            fit = self.prior.fit(targets, cached, self.cfg.prior_tau)
            logger.info(
                f"teacher on dev: perplexity {fit.perplexity:.1f}, end probability "
                f"{fit.end_probability:.1%}, mass inside the dictionary {fit.dictionary_mass:.1%} "
                f"({fit.dictionary_mass_at_tau:.1%} at tau {self.cfg.prior_tau:g})"
            )
        return cached

    def forward(self, model: Any, sample: dict[str, Any]) -> tuple[Tensor, int, dict[str, Any]]:
        is_real = sample["target"] != self.padding_idx
        targets = sample["target"][is_real]
        features, output_weight = output_features(model, sample["net_input"], is_real)
        if self.ensemble:
            states = self.ensemble.states(sample["net_input"], is_real)
            losses = self._distilled(features, output_weight, targets, self.ensemble, states)
        else:
            teaching = self._teaching(sample, targets, is_real)
            losses = self._loss(features, output_weight, targets, teaching)
        sample_size = len(is_real) if self.cfg.sentence_avg else sample["ntokens"]
        logging_output = {
            "loss": losses.smoothed,
            "nll_loss": losses.nll,
            "kl": losses.kl,
            "total_loss": losses.total.detach().clone(),
            "ntokens": sample["ntokens"],
            "nsentences": len(is_real),
            "sample_size": sample_size,
        }
        return losses.total, sample_size, logging_output

    def _loss(
        self, features: Tensor, weight: Tensor | None, targets: Tensor, teaching: Teaching | None
    ) -> Losses:
        return fused_loss(
            features,
            weight,
            targets,
            smoothing=self.cfg.label_smoothing,
            teaching=teaching,
            dtype=self.task.dtype,  # never fp16: this gradient is made before loss scaling
        )

    def _distilled(
        self,
        features: Tensor,
        weight: Tensor | None,
        targets: Tensor,
        ensemble: Mixture,
        states: Tensor,
    ) -> Losses:
        """(1 - soft) * cross-entropy + soft * tau^2 * the distance to the ensemble."""
        soft, tau = self.cfg.distill_weight, self.cfg.distill_tau
        if str(self.cfg.distill_loss) == "dist":
            logits = features if weight is None else features @ weight.T
            losses = self._loss(logits, None, targets, None)
            distance = correlation_loss(logits, ensemble.logits(states), tau)
            total = (1 - soft) * losses.total + soft * tau**2 * distance
            return losses._replace(total=total, kl=distance.detach())
        teaching = Teaching(
            head=ensemble,
            states=states,
            rows=torch.arange(len(targets), device=targets.device),
            taught=torch.ones_like(targets, dtype=torch.bool),
            weight=soft / (1 - soft),
            temperature=tau,
        )
        losses = self._loss(features, weight, targets, teaching)
        return losses._replace(total=(1 - soft) * losses.total)

    def _teaching(
        self, sample: dict[str, Any], targets: Tensor, is_real: Tensor
    ) -> Teaching | None:
        if not self.prior:
            return None
        states = sample.get(TEACHER_STATES)
        if states is None:
            sentences = targets.cpu().split(is_real.sum(1).tolist())
            states = self.prior.live([sentence.numpy() for sentence in sentences])
        return Teaching(
            head=self.prior.head,
            states=states["distinct"],
            rows=states["rows"],
            taught=self.prior.taught(targets),
            weight=self.cfg.prior_lambda,
            temperature=self.cfg.prior_tau,
            reverse=str(self.cfg.prior_kl) == "reverse",
        )

    @classmethod
    def reduce_metrics(cls, logging_outputs: list[dict[str, Any]]) -> None:
        """`loss` leaves the KL out, so that the best checkpoint is not chosen on it."""
        LabelSmoothedCrossEntropyCriterion.reduce_metrics(logging_outputs)
        for name, unit in (("kl", "ntokens"), ("total_loss", "sample_size")):
            total, count = (sum(log.get(key, 0) for log in logging_outputs) for key in (name, unit))
            metrics.log_scalar(name, total / count / math.log(2), count, round=3)

    @staticmethod
    def logging_outputs_can_be_summed() -> bool:
        return True
