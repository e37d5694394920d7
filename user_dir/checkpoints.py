"""Reading a fairseq checkpoint as plain values, without running any code that it may carry."""

import argparse
import pickle
import re
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import torch

from .errors import UserError, first_line
from .storage import whole_file
from .text.pipeline import TextPipeline

STATE_KEY = "priormt"  # in a checkpoint's task_state

# What fairseq stores besides tensors: its flags, and numpy values among the BLEU meters.
_NUMPY_BUILDERS = np.empty(0).__reduce__()[0], np.float64().__reduce__()[0]
_SAFE_CLASSES: list[Any] = [
    argparse.Namespace,
    np.ndarray,
    np.dtype,
    *(type(np.dtype(name)) for name in ("int32", "int64", "float32", "float64")),
    *(
        (builder, f"numpy.{core}.multiarray.{builder.__name__}")  # type: ignore[union-attr]
        for builder in _NUMPY_BUILDERS
        for core in ("core", "_core")  # numpy 1 and 2
    ),
]
# torch 2.6 and later load only allow-listed classes. That check stays on, in fairseq too.
torch.serialization.add_safe_globals(_SAFE_CLASSES)


def read_checkpoint(path: Path) -> dict[str, Any]:
    """Tensors are memory-mapped, so this is cheap even for a large file."""
    if not path.is_file():
        raise UserError(f"{path} is not a file; name a checkpoint such as checkpoint_best.pt")
    try:
        state = torch.load(path, "cpu", weights_only=True, mmap=zipfile.is_zipfile(path))
    except Exception as error:  # a damaged file can fail in any way
        found = re.search(r"GLOBAL (\S+)", str(error))
        if found and isinstance(error, pickle.UnpicklingError):
            raise UserError(
                f"{path} holds a pickled {found[1]}, which could run code, so it was not loaded; "
                "get a checkpoint that holds only weights and plain values"
            ) from None
        raise UserError(
            f"{path} is damaged or not a checkpoint ({first_line(error).partition('. ')[0]}); "
            "copy it again or use an earlier one"
        ) from None
    if not isinstance(state, dict) or "model" not in state:
        raise UserError(f"{path} is not a fairseq checkpoint; name one such as checkpoint_best.pt")
    return state


def write_checkpoint(state: dict[str, Any], path: Path) -> None:
    with whole_file(path) as partial, partial.open("wb") as file:
        try:
            torch.save(state, file)
        except RuntimeError as error:  # torch reports a full disk as a wrong stream position
            raise error.__context__ or error from None


def carried_text(task_state: dict[str, Any], origin: object) -> TextPipeline | None:
    """A checkpoint's dictionaries, tokenizers and text settings. A stock one has none."""
    return (
        TextPipeline.from_files(task_state[STATE_KEY], origin) if STATE_KEY in task_state else None
    )


def text_of_checkpoint(path: Path) -> TextPipeline:
    if text := carried_text(read_checkpoint(path).get("task_state", {}), path):
        return text
    raise UserError(
        f"{path} was trained without priormt, so it has no dictionaries; name the folder that "
        "holds them instead, with --data when translating"
    )


def languages_of_checkpoint(path: Path, data: Path) -> tuple[str, str]:
    """From its training flags or, where those were left out, from the names in its data-bin."""
    from fairseq.data.data_utils import infer_language_pair

    state = read_checkpoint(path)
    flags = vars(state["args"]) if state.get("args") else state["cfg"]["task"]
    source, target = flags["source_lang"], flags["target_lang"]
    if not (source and target):
        source, target = infer_language_pair(str(data))
    if not (source and target):
        raise UserError(f"{path} does not name its languages; give its whole data-bin as --data")
    return source, target
