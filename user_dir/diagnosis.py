"""Checks of an installation, each with what to do when it fails."""

import platform
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module, metadata

from . import __version__
from .errors import UserError, first_line

LIBRARIES = ("torch", "transformers", "sentencepiece", "sacrebleu", "ctranslate2")


@dataclass(frozen=True)
class Finding:
    subject: str
    report: str
    is_problem: bool = False


def examine(teacher: str) -> Iterator[Finding]:
    yield Finding("priormt", f"{__version__} on Python {platform.python_version()}")
    libraries = [_library(name) for name in LIBRARIES]
    yield from libraries
    if not any(finding.is_problem for finding in libraries):
        yield _fairseq()
        yield from _hardware()
        yield _teacher(teacher)


def _library(name: str) -> Finding:
    try:
        return Finding(name, import_module(name).__version__)
    except Exception as error:  # a broken binary can fail in any way
        fix = f"run `pip install --force-reinstall {name}`"
        return Finding(name, f"cannot be imported ({first_line(error)}); {fix}", True)


def _fairseq() -> Finding:
    wanted = "fairseq==0.12.2" if sys.version_info < (3, 11) else "fairseq-fixed==0.12.3.1"
    fix = f"run `pip uninstall -y fairseq fairseq-fixed && pip install {wanted}`"
    builds = sorted(set(metadata.packages_distributions().get("fairseq", [])))
    found = [f"{name}=={metadata.version(name)}".replace("_", "-") for name in builds]
    if found != [wanted]:
        return Finding("fairseq", f"found {' and '.join(found) or 'none'}; {fix}", True)
    try:
        import_module(".tasks.translation", __package__)
    except Exception as error:
        return Finding("fairseq", f"cannot be imported ({first_line(error)}); {fix}", True)
    return Finding("fairseq", wanted)


def _hardware() -> Iterator[Finding]:
    import shutil

    import torch

    from .modules.precision import has_fast_bf16

    gpus = [torch.cuda.get_device_name(index) for index in range(torch.cuda.device_count())]
    if not gpus and shutil.which("nvidia-smi"):
        yield Finding(
            "devices",
            f"an NVIDIA driver is installed, but torch {torch.__version__} sees no GPU; check "
            "`nvidia-smi` and CUDA_VISIBLE_DEVICES, or install a torch built for your CUDA",
            True,
        )
    else:
        yield Finding("devices", ", ".join(gpus) or f"CPU, {torch.get_num_threads()} threads")
    if has_fast_bf16("cuda" if gpus else "cpu"):
        yield Finding("precision", "auto trains in bf16")
    else:
        advice = "; --fp16 is faster on this GPU" if gpus else ""
        yield Finding("precision", f"auto trains in fp32, as this hardware has no bf16{advice}")


def _teacher(name: str) -> Finding:
    from .prior import hub
    from .text.subwords import LMPieces

    try:
        pieces = LMPieces(hub.tokenizer_json(hub.load_tokenizer(name))).pieces
    except UserError as error:
        return Finding("teacher", str(error), True)
    return Finding("teacher", f"{name} is within reach; its tokenizer has {len(pieces):,} tokens")
