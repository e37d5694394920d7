"""The task behind fairseq's default `--task translation`.

On a prepared data-bin it owns text decoding, validation BLEU, output length, precision and the
teacher's cache. With a stock model on an ordinary data-bin it behaves as fairseq's own.
"""

import logging
from argparse import ArgumentParser
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from fairseq import utils
from fairseq.data import data_utils
from fairseq.dataclass import ChoiceEnum
from fairseq.tasks.translation import TranslationConfig, TranslationTask
from omegaconf import II

from .. import fairseq_fixes
from ..checkpoints import STATE_KEY, carried_text
from ..criterions.lm_prior_cross_entropy import TEACHER_STATES, LMPriorCrossEntropy
from ..errors import UserError
from ..evaluation.scores import bleu_metric
from ..models.transformer_relpos import RelposTransformer
from ..modules.allocator import keep_freed_memory
from ..modules.precision import autocast, compute_dtype, device_for
from ..text.lines import read_lines
from ..text.pipeline import (
    LONGEST_SENTENCE,
    MANIFEST,
    OUTPUT_TOKENS_PER_SOURCE_TOKEN,
    TextPipeline,
    dictionary_name,
)
from ..text.prepare import RAW
from .annotated_dataset import AnnotatedDataset, Annotation, Lines

logger = logging.getLogger(__name__)

Precision: Any = ChoiceEnum(["auto", "bf16", "fp32"])
REFERENCES = "references"


@dataclass
class PriorTranslationConfig(TranslationConfig):
    precision: Precision = field(
        default="auto",
        metadata={"help": "auto trains in bf16 where the hardware has it, and decodes in fp32"},
    )
    cpu: bool = II("common.cpu")
    fp16: bool = II("common.fp16")
    amp: bool = II("common.amp")


@fairseq_fixes.replace_task("translation", PriorTranslationConfig)
class PriorTranslationTask(TranslationTask):
    def __init__(self, cfg: PriorTranslationConfig, text: TextPipeline) -> None:
        source = fairseq_fixes.SourceDictionary.of(text.source)
        super().__init__(cfg, source, fairseq_fixes.Dictionary.of(text.target))
        self.text = text
        self.device = device_for(cpu=cfg.cpu)
        self._models_are_ours: list[bool] = []
        self._criterion: Any = None

    @classmethod
    def add_args(cls, parser: ArgumentParser) -> None:
        super().add_args(parser)
        fairseq_fixes.mend_flags(parser)

    @classmethod
    def load_dictionary(cls, filename: str) -> fairseq_fixes.Dictionary:
        return fairseq_fixes.Dictionary.load(filename)

    @classmethod
    def setup_task(cls, cfg: PriorTranslationConfig, **_: object) -> "PriorTranslationTask":
        folders = [Path(path) for path in utils.split_paths(cfg.data)]
        text = read_data_bin(folders[0], cfg.source_lang, cfg.target_lang)
        cfg.source_lang, cfg.target_lang = languages = text.languages
        for shard in folders[1:]:
            has_own_ids = (shard / dictionary_name(cfg.target_lang)).exists()
            if has_own_ids and not text.has_same_ids(TextPipeline.of_stock_data(shard, languages)):
                raise UserError(
                    f"{shard} has other ids than {folders[0]}; "
                    f"prepare it with --vocab-from {folders[0]}"
                )
        return cls(cfg, text)

    @property
    def folders(self) -> list[Path]:
        return [Path(path) for path in utils.split_paths(self.cfg.data)]

    @property
    def is_stock(self) -> bool:
        return not (self.text.reads_raw_text or any(self._models_are_ours))

    @property
    def dtype(self) -> torch.dtype:
        """Of matrix products in training, unless --fp16 or --amp has charge of the model."""
        precision = str(self.cfg.precision)
        if precision == "auto" and self.is_stock:
            return torch.float32
        return compute_dtype(precision, self.device.type)

    # Checkpoints

    def state_dict(self) -> dict[str, Any]:
        return {} if self.is_stock else {STATE_KEY: self.text.to_files()}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        if not (trained := carried_text(state_dict, "the checkpoint")):
            return
        if not trained.has_same_ids(self.text):
            raise UserError(
                f"the checkpoint was trained with other ids than {self.cfg.data} has; use its own "
                "data-bin, or run `priormt prepare` with --vocab-from CHECKPOINT"
            )
        if not self.text.reads_raw_text:  # binarized by hand with the same dictionaries
            self.text = trained
        self.text = replace(self.text, lengths=self.text.lengths.widest(trained.lengths))

    # Data

    def training_targets(self) -> Any:
        """The first shard's binarized targets."""
        source, target = self.text.languages
        for pair in (f"{source}-{target}", f"{target}-{source}"):
            prefix = self.folders[0] / f"{self.cfg.train_subset}.{pair}.{target}"
            targets = data_utils.load_indexed_dataset(
                str(prefix), self.tgt_dict, self.cfg.dataset_impl
            )
            if targets is not None:
                return targets
        raise UserError(f"{self.folders[0]} has no {self.cfg.train_subset} split; prepare it again")

    def load_dataset(self, split: str, epoch: int = 1, combine: bool = False, **_: object) -> None:
        super().load_dataset(split, epoch, combine)
        dataset, is_training = self.datasets[split], split == self.cfg.train_subset
        annotations: dict[str, Annotation] = {}
        if isinstance(self._criterion, LMPriorCrossEntropy) and self._criterion.prior:
            cached = self._criterion.cache_states(self._targets(dataset), is_training=is_training)
            annotations |= {TEACHER_STATES: cached} if cached else {}
        if self.cfg.eval_bleu and self.text.reads_raw_text and not is_training:
            references = self._references(split, dataset)
            self._bleu = bleu_metric(
                references,
                tokenize="none" if self.cfg.eval_tokenized_bleu else None,
                lowercase=self.text.target.side.lowercase,
            )
            annotations[REFERENCES] = Lines(references)
        if annotations:
            self.datasets[split] = AnnotatedDataset(dataset, annotations)

    def _targets(self, dataset: Any) -> list[np.ndarray]:
        padded = (dataset.tgt[index].numpy() for index in range(len(dataset)))
        return [target[target != self.tgt_dict.pad()] for target in padded]

    def _references(self, split: str, dataset: Any) -> list[str]:
        raw = self.folders[0] / RAW / f"{split}.{self.cfg.target_lang}"
        if raw.exists() and len(references := list(read_lines(raw))) == len(dataset):
            return references
        return [self._readable(target) for target in self._targets(dataset)]  # binarized by hand

    def get_batch_iterator(self, dataset: Any, **options: Any) -> Any:
        if not (self.is_stock and self._criterion):  # stock training stays as it is
            fairseq_fixes.mend_batching()
        # Our model has no last position, so only training needs to leave sentences out.
        if (
            all(self._models_are_ours)
            and not self.is_stock
            and not options.get("ignore_invalid_inputs")
        ):
            if (longest := int(np.max(dataset.sizes))) > LONGEST_SENTENCE:
                raise UserError(
                    f"a line has {longest:,} tokens, over the limit of {LONGEST_SENTENCE:,}; put "
                    "one sentence on each line, or use `priormt translate`, which splits lines"
                )
            options["max_positions"] = None
            if options.get("max_tokens"):
                options["max_tokens"] = max(options["max_tokens"], longest)
        return super().get_batch_iterator(dataset, **options)

    # Training

    def build_model(self, cfg: Any, from_checkpoint: bool = False) -> Any:
        model = super().build_model(cfg, from_checkpoint)
        self._models_are_ours.append(isinstance(model, RelposTransformer))
        if not self.is_stock:
            fairseq_fixes.fuse_adam()
        return model

    def build_criterion(self, *args: Any, **kwargs: Any) -> Any:
        self._criterion = super().build_criterion(*args, **kwargs)
        return self._criterion

    def train_step(self, sample: Any, model: Any, criterion: Any, *args: Any, **kwargs: Any) -> Any:
        keep_freed_memory()
        return super().train_step(sample, model, self._in_precision(criterion), *args, **kwargs)

    def valid_step(self, sample: Any, model: Any, criterion: Any) -> Any:
        return super().valid_step(sample, model, self._in_precision(criterion))

    def _in_precision(self, criterion: Callable[..., Any]) -> Callable[..., Any]:
        if self.cfg.fp16 or self.cfg.amp:
            return criterion
        return autocast(self.dtype, self.device.type)(criterion)

    def _inference_with_bleu(self, generator: Any, sample: Any, model: Any) -> Any:
        if REFERENCES not in sample:
            return super()._inference_with_bleu(generator, sample, model)
        n_bests = self.inference_step(generator, [model], sample)
        hypotheses = [self._readable(n_best[0]["tokens"]) for n_best in n_bests]
        if self.cfg.eval_bleu_print_samples:
            logger.info(f"example hypothesis: {hypotheses[0]}")
            logger.info(f"example reference: {sample[REFERENCES][0]}")
        return self._bleu.corpus_score(hypotheses, [sample[REFERENCES]])

    # Decoding

    def build_generator(self, models: Any, args: Any, *more: Any, **options: Any) -> Any:
        generator = super().build_generator(models, args, *more, **options)
        if getattr(args, "max_len_b", fairseq_fixes.UNSET) == fairseq_fixes.UNSET:
            generator.max_len_b = self.text.lengths.output_margin
            if self.text.reads_raw_text and not getattr(args, "max_len_a", 0):
                generator.max_len_a = OUTPUT_TOKENS_PER_SOURCE_TOKEN
        return generator

    def inference_step(self, *args: Any, **kwargs: Any) -> Any:
        keep_freed_memory()
        # bf16 only on request: it makes a translation depend on the rest of its batch.
        bf16 = str(self.cfg.precision) == "bf16"
        with autocast(torch.bfloat16 if bf16 else torch.float32, self.device.type):
            return super().inference_step(*args, **kwargs)

    def build_tokenizer(self, args: Any) -> Any:
        return None if self.text.reads_raw_text else super().build_tokenizer(args)

    def build_bpe(self, args: Any) -> Any:
        if not self.text.reads_raw_text:
            return super().build_bpe(args)
        self.src_dict.is_decoded_later = self.tgt_dict.is_decoded_later = True
        return fairseq_fixes.BothLanguages(self.text)

    def get_interactive_tokens_and_lengths(self, lines: list[str], encode_fn: Any) -> Any:
        if self.text.reads_raw_text:
            lines, encode_fn = self.text.source.codec.encode(lines), str
        return super().get_interactive_tokens_and_lengths(lines, encode_fn)

    def _readable(self, tokens: Any) -> str:
        return self.text.target.codec.decode(self.tgt_dict[token] for token in tokens.tolist())


def read_data_bin(folder: Path, source: str | None, target: str | None) -> TextPipeline:
    if not folder.is_dir():
        raise UserError(f"the data-bin {folder} does not exist; make it with `priormt prepare`")
    if (folder / MANIFEST).exists():
        text = TextPipeline.load(folder)
        if (source or text.languages[0], target or text.languages[1]) != text.languages:
            raise UserError(
                f"{folder} was prepared for {'-'.join(text.languages)}; "
                f"run `priormt prepare` again for {source}-{target}"
            )
        return text
    if not (source and target):
        source, target = data_utils.infer_language_pair(str(folder))
    if not (source and target):
        raise UserError(f"{folder} holds no binarized data; make it with `priormt prepare`")
    return TextPipeline.of_stock_data(folder, (source, target))
