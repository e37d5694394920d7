"""Learning curves from the logs of fairseq-train."""

import json
import re
from collections import defaultdict
from pathlib import Path

from ..errors import UserError
from ..text.lines import MAX_LOG_LINE_CHARACTERS, read_lines
from .figures import new_figure, save_figure

PANELS = {"loss": "loss (bits a token)", "kl": "KL to the teacher (bits a token)", "bleu": "BLEU"}
_SUMMARY = re.compile(r"\| INFO \| (train|valid) \| (.*)")
_FIELD = re.compile(r"(?:^|\| )(\w+) (\S+)(?= \||$)")

Curves = dict[tuple[str, str], dict[int, float]]  # (measure, split) to values by update


def read_curves(log: Path, encoding: str = "utf-8") -> Curves:
    """Reads every --log-format. Where a resumed run repeats an update, its last value counts."""
    curves: Curves = defaultdict(dict)
    for line in read_lines(log, encoding, max_characters=MAX_LOG_LINE_CHARACTERS):
        if summary := _SUMMARY.search(line):
            split, fields = summary[1], _fields(summary[2].strip(), prefix=summary[1] + "_")
            for measure in PANELS.keys() & fields.keys() if "num_updates" in fields else ():
                curves[measure, split][int(fields["num_updates"])] = float(fields[measure])
    if not curves:
        raise UserError(f"{log} has no finished epoch; give the saved output of fairseq-train")
    return curves


def _fields(text: str, prefix: str) -> dict[str, str]:
    if text.startswith("{") and text.endswith("}"):
        return {name.removeprefix(prefix): value for name, value in json.loads(text).items()}
    return dict(_FIELD.findall(text))


def plot_curves(runs: dict[str, Curves], destination: Path) -> None:
    logged = {measure for curves in runs.values() for measure, _ in curves}
    measures = [measure for measure in PANELS if measure in logged]
    figure, panels = new_figure(len(measures), destination)
    for axes, measure in zip(panels, measures, strict=True):
        lines, labels = [], []
        for colour, (name, curves) in enumerate(runs.items()):
            for split, style in (("train", "--"), ("valid", ".-")):
                if points := sorted(curves.get((measure, split), {}).items()):
                    lines += axes.plot(*zip(*points, strict=True), style, color=f"C{colour}")
                    label = f"{name} {split}" if len(runs) > 1 else split
                    labels.append(label.replace("$", r"\$"))  # $ would start mathtext
        axes.set(title=PANELS[measure], xlabel="updates")
        axes.legend(lines, labels, fontsize="small")
    save_figure(figure, destination)
