"""One ordinary checkpoint from the mean of several, or from the moving average kept in one."""

from pathlib import Path
from typing import Any

import torch

from ..checkpoints import carried_text, read_checkpoint, write_checkpoint
from ..errors import UserError

State = dict[str, Any]
MOST_INITIAL_WEIGHT = 0.05


def choose_checkpoints(folder: Path, count: int, *, best: bool) -> list[Path]:
    """The last or best of a run. Copies of one update, such as checkpoint_last.pt, count once."""
    by_update: dict[int, tuple[float, Path]] = {}
    for path in sorted(folder.glob("checkpoint*.pt"), reverse=True):
        state = read_checkpoint(path)
        score = state["extra_state"].get("val_loss")
        if "averaged" not in state["extra_state"] and not (best and score is None):
            sign = 1 if state["cfg"]["checkpoint"]["maximize_best_checkpoint_metric"] else -1
            by_update[_updates(state)] = sign * score if best else _updates(state), path
    if len(by_update) < count:
        raise UserError(
            f"{folder} has {len(by_update)} distinct checkpoints, not {count}; ask for fewer, "
            "or train with a larger --keep-last-epochs or --keep-best-checkpoints"
        )
    return [path for _, path in sorted(by_update.values())[-count:]]


def average(paths: list[Path], destination: Path, *, ema: bool = False) -> None:
    states = [read_checkpoint(path) for path in paths]
    texts = [carried_text(state.get("task_state", {}), "a checkpoint") for state in states]
    weights = [
        _ema_weights(state, path) if ema else state["model"]
        for state, path in zip(states, paths, strict=True)
    ]
    shapes = [{name: weight.shape for name, weight in each.items()} for each in weights]
    for path, text, shape in zip(paths, texts, shapes, strict=True):
        if shape != shapes[0] or (text and texts[0] and not text.has_same_ids(texts[0])):
            raise UserError(f"{path} is another model than {paths[0]}; average within one run")

    result = max(states, key=_updates)
    result["model"] = {
        name: torch.stack([each[name] for each in weights]).double().mean(0).to(first.dtype)
        for name, first in weights[0].items()
    }
    # These describe weights that the result no longer has.
    result.pop("last_optimizer_state", None)
    for key in ("ema", "ema_fp32_params", "val_loss", "best"):
        result["extra_state"].pop(key, None)
    result["extra_state"]["averaged"] = [path.name for path in paths]
    write_checkpoint(result, destination)


def _updates(state: State) -> int:
    return state["optimizer_history"][-1]["num_updates"]


def _ema_weights(state: State, path: Path) -> dict[str, torch.Tensor]:
    if "ema" not in state["extra_state"]:
        raise UserError(f"{path} holds no moving average; train with --store-ema --ema-decay 0.999")
    weights, settings = state["extra_state"]["ema"], state["cfg"]["ema"]
    if weights.keys() != state["model"].keys():
        raise UserError(f"fairseq lost layers of the average in {path}; train with --user-dir")
    steps = _updates(state) // settings["ema_update_freq"]
    initial_weight = settings["ema_decay"] ** steps
    if not settings["ema_start_update"] and initial_weight > MOST_INITIAL_WEIGHT:
        raise UserError(
            f"the moving average in {path} is still {initial_weight:.0%} its starting weights; "
            f"train with --ema-decay {max(1 - 10 / max(steps, 1), 0.5):.4g} or lower"
        )
    return weights
