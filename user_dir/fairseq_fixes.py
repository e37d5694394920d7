"""Everything that patches or works around fairseq. Importing this file applies the patches.

fairseq is no longer developed, so none of these will be fixed there.
tests/integration/test_fairseq_fixes.py holds a test for each.
"""

import argparse
import io
import logging
import os
import shutil
import warnings
from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import fairseq.data
import fairseq.tasks
import numpy as np
import torch
from fairseq import checkpoint_utils
from fairseq.data import data_utils
from fairseq.distributed import utils as distributed_utils
from fairseq.file_io import PathManager
from fairseq.models.ema.ema import EMA
from fairseq.modules.transformer_layer import TransformerEncoderLayerBase
from fairseq.ngram_repeat_block import NGramRepeatBlock
from fairseq.optim import adam
from fairseq.trainer import Trainer

from .checkpoints import read_checkpoint, write_checkpoint
from .errors import UserError, report_mistakes_in_one_line
from .modules.adam import fused_adam_step
from .optim.muon import mark_hidden_matrices
from .storage import whole_file
from .text.lines import read_lines
from .text.pipeline import TextPipeline, Vocabulary

UNSET = -1  # the default of --max-len-b

# fairseq causes these on every run, and its users can do nothing about them.
for _message in ("(?s).*(hydra|version_base)", ".*torch.cuda.amp.autocast", "'pin_memory'"):
    warnings.filterwarnings("ignore", _message)


def _wrap(owner: Any, name: str) -> Callable[[Callable[..., Any]], None]:
    """Put a function in the place of `owner.name`. Its first argument is the original."""

    def install(wrapper: Callable[..., Any]) -> None:
        original = getattr(owner, name)
        setattr(owner, name, lambda *args, **kwargs: wrapper(original, *args, **kwargs))

    return install


# Registration and flags


def replace_task(name: str, config: type) -> Callable[[type], type]:
    """`register_task` keeps the first task of a name, and users should not need --task."""

    def register(task: type) -> type:
        fairseq.tasks.TASK_REGISTRY.pop(name)
        return fairseq.tasks.register_task(name, dataclass=config)(task)

    return register


def mend_flags(parser: argparse.ArgumentParser) -> None:
    """fairseq has no hook between parsing its flags and acting on them."""
    if not isinstance(parser, argparse.ArgumentParser):  # a group, for fairseq's own docs
        return
    report_mistakes_in_one_line()
    if logging.root.level == logging.DEBUG and "LOGLEVEL" not in os.environ:
        logging.root.setLevel(logging.INFO)  # one of fairseq's speech models lowers it on import
    parser.set_defaults(max_len_b=UNSET)  # to tell a chosen 200 from fairseq's silent cut

    if is_interactive := parser.get_default("buffer_size") is not None:
        parser.add_argument("--encoding", default="utf-8", help="of the input, such as cp932")

    @_wrap(parser, "parse_args")
    def _(parse: Callable[..., argparse.Namespace], *arguments: Any) -> argparse.Namespace:
        args = parse(*arguments)
        if getattr(args, "bf16", False) and not args.tpu:  # fairseq would go looking for a TPU
            args.bf16, args.precision = False, "bf16"
        if (args.fp16 or args.amp) and args.precision not in ("auto", None):
            raise UserError("--precision cannot be combined with --fp16 or --amp; choose one")
        if hasattr(args, "max_epoch"):
            _mend_training_flags(args)
        if is_interactive:
            _mend_interactive_input(args.encoding)
        return args


def _mend_training_flags(args: argparse.Namespace) -> None:
    if args.best_checkpoint_metric == "bleu":  # or fairseq would keep the worst model
        args.eval_bleu = args.maximize_best_checkpoint_metric = True
    elif args.maximize_best_checkpoint_metric and "loss" in args.best_checkpoint_metric:
        raise UserError("this would keep the highest loss; add --best-checkpoint-metric bleu")
    if args.finetune_from_model and not Path(args.finetune_from_model).is_file():
        raise UserError(
            f"--finetune-from-model {args.finetune_from_model} is not a file; correct it"
        )
    if not args.optimizer or not (args.max_tokens or args.batch_size):
        raise UserError(
            "training needs an optimizer and a batch size, as in --optimizer muon --lr 7e-3 "
            "--lr-scheduler inverse_sqrt --warmup-updates 100 --max-tokens 1500"
        )
    if args.optimizer == "muon":  # --fp16 would hand it all the matrices as one vector
        args.fp16_no_flatten_grads = True
    if args.lr_scheduler == "polynomial_decay" and args.total_num_update is None:
        if not args.max_update:
            raise UserError("polynomial_decay needs to know the end; add --max-update N")
        args.total_num_update = args.max_update  # the documented default, which argparse loses


@_wrap(Trainer, "_build_optimizer")
def _(build: Callable[..., None], trainer: Any) -> None:
    """fairseq gives an optimizer the parameters without the model."""
    if trainer.cfg.optimizer._name == "muon":
        mark_hidden_matrices(trainer.get_model())
    build(trainer)


def _mend_interactive_input(encoding: str) -> None:
    """fairseq-interactive keeps a BOM and splits lines at a lone CR."""
    from fairseq_cli import interactive

    @_wrap(interactive, "buffered_read")
    def _(_read: object, file: str, buffer_size: int) -> Iterator[list[str]]:
        lines = read_lines(Path(file), encoding)
        return iter(lambda: list(islice(lines, buffer_size)), [])


# Checkpoints


@_wrap(checkpoint_utils, "load_checkpoint_to_cpu")
def _(load: Callable[..., Any], path: str, arg_overrides: Any = None, **options: Any) -> Any:
    """Explain a refused file in one line, and take no word about hardware from a checkpoint."""
    read_checkpoint(Path(path))
    this_machine = {"precision": "auto", "cpu": False}
    return load(path, this_machine | (arg_overrides or {}), **options)


@_wrap(Trainer, "load_checkpoint")
def _(load: Callable[..., Any], trainer: Any, filename: str, *args: Any, **kwargs: Any) -> Any:
    """fairseq resumes without asking the task, and trains from scratch on a mistyped name."""
    if Path(filename).is_file():
        trainer.task.load_state_dict(read_checkpoint(Path(filename)).get("task_state", {}))
    elif trainer.cfg.checkpoint.restore_file != "checkpoint_last.pt":
        raise UserError(f"--restore-file {filename} does not exist; correct it or leave it out")
    try:
        return load(trainer, filename, *args, **kwargs)
    except Exception as error:
        if "architectures match" in str(error):
            fix = "give the --arch and size flags that it was trained with"
        elif "does not match" in str(error):
            fix = "keep its --criterion and --optimizer, or add --reset-optimizer"
        else:
            raise
        raise UserError(
            f"{filename} does not fit this run; {fix}, or use a new --save-dir"
        ) from None


@_wrap(checkpoint_utils, "torch_persistent_save")
def _(save: Callable[..., None], state: Any, filename: str, async_write: bool = False) -> None:
    """On a full disk fairseq retries, hides the cause and leaves its partial file behind."""
    if async_write:
        save(state, filename, async_write)
    else:
        write_checkpoint(state, Path(filename))


@_wrap(PathManager, "copy")
def _(_copy: object, source: str, destination: str, overwrite: bool = False) -> bool:
    """checkpoint_last.pt is made by a plain copy, so a kill could leave half of it."""
    with whole_file(Path(destination)) as partial:
        shutil.copyfile(source, partial)
    return True


@_wrap(distributed_utils, "_broadcast_object_slow")
def _(_broadcast: object, value: Any, src_rank: int, group: Any, dist_device: torch.device) -> Any:
    """Ranks pass a loaded checkpoint on through torch.load, which refuses its DictConfig."""
    holder = [value]
    torch.distributed.broadcast_object_list(holder, src_rank, group, dist_device)
    return holder[0]


@_wrap(EMA, "restore")
def _(restore: Callable[..., None], ema: Any, state: dict[str, Any], **options: Any) -> None:
    """Loaded without their `version` keys, stock pre-norm stacks drop their final LayerNorm."""
    versions = {key: value for key, value in ema.model.named_buffers() if key.endswith("version")}
    restore(ema, versions | state, **options)


@_wrap(TransformerEncoderLayerBase, "__init__")
def _(build: Callable[..., None], layer: Any, *args: Any, **options: Any) -> None:
    """In 0.12.2 a loaded stock encoder calls a private torch kernel that has since changed."""
    build(layer, *args, **options)
    layer.can_use_fastpath = False


# Batches


@cache
def mend_batching() -> None:
    @_wrap(fairseq.tasks.FairseqTask, "get_batch_iterator")
    def _(make: Callable[..., Any], task: Any, dataset: Any, **options: Any) -> Any:
        """fairseq-fixed groups sentences once, seeded by the epoch in which a process starts.

        So a resumed run would get other batches. Resuming sets the iterator's epoch afterwards.
        """
        if not (options.get("disable_iterator_cache") or options.get("update_epoch_batch_itr")):
            options["epoch"] = 1
        return make(task, dataset, **options)

    @_wrap(data_utils, "batch_by_size")
    def _(split: Callable[..., Any], indices: Any, *args: Any, **options: Any) -> list[np.ndarray]:
        """fairseq-fixed silently drops the last batch unless its size is a multiple of 8.

        That batch holds the longest sentences, of dev and test sets too.
        """
        batches = list(split(indices, *args, **options)) if len(indices) else []
        rest = np.asarray(indices[sum(map(len, batches)) :])
        return [*batches, rest] if len(rest) else batches


# Search


@_wrap(NGramRepeatBlock, "_no_repeat_ngram")
def _(_block: object, blocker: Any, tokens: Any, log_probs: Any, *sizes: int) -> Any:
    """fairseq-fixed takes the padding for the latest tokens, and so blocks nothing."""
    size, step = blocker.no_repeat_ngram_size, sizes[-1]
    if step >= size:
        output = tokens[:, 1 : step + 1]  # after the opening </s>
        ngrams, latest = output.unfold(1, size, 1), output[:, None, step - size + 1 :]
        rows, starts = (ngrams[..., :-1] == latest).all(2).nonzero(as_tuple=True)
        log_probs[rows, ngrams[rows, starts, -1]] = -torch.inf
    return log_probs


# Speed


@cache
def fuse_adam() -> None:
    """fairseq's Adam makes seven passes over each parameter. This makes the same update in one."""

    @_wrap(adam.Adam, "step")
    def _(step: Callable[..., None], optimizer: Any, closure: None = None) -> None:
        if optimizer.param_groups[0]["params"][0].dtype == torch.float32:
            fused_adam_step(optimizer.param_groups, optimizer.state)
        else:  # --memory-efficient-fp16
            step(optimizer, closure)


# Text


class Dictionary(fairseq.data.Dictionary):
    """fairseq's dictionary touches tensors one element at a time, which is most of its cost."""

    # Set where `BothLanguages` decodes, so that a habitual --post-process cannot get in first.
    is_decoded_later = False

    @classmethod
    def of(cls, vocabulary: Vocabulary) -> "Dictionary":
        return cls.load(io.StringIO(vocabulary.dictionary.decode(), newline=None))

    def encode_line(self, line: str, *args: Any, **options: Any) -> torch.Tensor:
        if (
            not args
            and not options.get("add_if_not_exist", True)
            and not options.get("reverse_order")
        ):
            ids = list(map(self.indices.get, line.split()))
            if None not in ids:  # unknown words are left to fairseq, which counts them
                ids += [self.eos_index] if options.get("append_eos", True) else []
                return torch.from_numpy(np.array(ids, np.int32))
        return super().encode_line(line, *args, **options)

    def string(self, tensor: Any, bpe_symbol: str | None = None, *args: Any, **options: Any) -> str:
        ids = tensor.tolist() if torch.is_tensor(tensor) and tensor.dim() == 1 else tensor
        return super().string(ids, None if self.is_decoded_later else bpe_symbol, *args, **options)


class _SourceSymbols(str):
    pass


class SourceDictionary(Dictionary):
    def string(self, *args: Any, **options: Any) -> str:
        return _SourceSymbols(super().string(*args, **options))


class BothLanguages:
    """fairseq-generate gives one --bpe object the lines of both languages, so ours are marked."""

    def __init__(self, text: TextPipeline) -> None:
        self.text = text

    def decode(self, symbols: str) -> str:
        vocabulary = self.text.source if isinstance(symbols, _SourceSymbols) else self.text.target
        return vocabulary.codec.decode(symbols.split())

    def encode(self, constraint: str) -> str:
        """Only --constraints come here: the task encodes source lines itself."""
        return self.text.target.codec.encode([constraint])[0]
