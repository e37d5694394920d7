"""Target tokens a second in fairseq-train: every system on the same batches, in turns.

The first system is the baseline. Each update counts with its fastest time over the rounds.
"""

import json
import shlex
from pathlib import Path

import numpy as np
import typer
from measuring import Run, measure, model_flags, print_table

WARM_UP = 3  # updates
COMMON = (
    "--label-smoothing 0.1 --dropout 0.1 --optimizer adam --lr 1e-4 --clip-norm 1 --no-save "
    "--disable-validation --log-format json --log-interval 1 --distributed-world-size 1"
)


def main(
    data: Path,
    systems: str = "stock,ours,no-prior,absolute",
    preset: str = "small",
    full_vocab_data: Path | None = None,
    max_tokens: int = 1500,
    updates: int = 20,
    rounds: int = 2,
    precision: str = "auto",
    stock_flags: str = "",
) -> None:
    """The systems `direct` and `full-vocab` need the same text prepared with --full-vocab."""
    stock = f"{model_flags(preset, stock=True)} {stock_flags}"
    ours = (
        f"{model_flags(preset, stock=False)} --criterion lm_prior_cross_entropy "
        f"--precision {precision} --prior-cache-dir {shlex.quote(str(data / 'prior-cache'))}"
    )
    direct = (
        f"{model_flags(preset, stock=True)} --criterion direct_lm_prior --precision {precision} "
        f"--user-dir {shlex.quote(str(Path(__file__).with_name('direct_method')))}"
    )
    known = {
        "stock": (data, f"{stock} --criterion label_smoothed_cross_entropy"),
        "ours": (data, ours),
        "no-prior": (data, f"{ours} --prior-lambda 0"),
        "absolute": (data, f"{ours} --positions absolute"),
        "live": (data, f"{ours} --prior-live"),
        "full-vocab": (full_vocab_data, ours),
        "direct": (full_vocab_data, direct),
    }
    schedule = f"{COMMON} --max-tokens {max_tokens} --max-update {WARM_UP + updates}"
    runs: dict[str, list[Run]] = {name: [] for name in systems.split(",")}
    for _ in range(rounds):
        for name in runs:
            folder, flags = known[name]
            command = "fairseq-train", folder
            runs[name].append(measure(*command, flags=f"{flags} {schedule}", PYTHONUNBUFFERED="1"))

    speeds = {name: _speed(each) for name, each in runs.items()}
    baseline = next(iter(speeds.values()))
    print_table(
        ["system", "tokens/s", "ratio", "peak MB"],
        (
            (name, f"{speed:,.0f}", f"{speed / baseline:.2f}", f"{runs[name][-1].megabytes:,.0f}")
            for name, speed in speeds.items()
        ),
    )


def _speed(runs: list[Run]) -> float:
    steps = [[(at, line) for at, line in run.lines if "| train_inner |" in line] for run in runs]
    seconds = np.diff([[at for at, _ in run] for run in steps]).min(0)[WARM_UP - 1 :]
    tokens = [float(json.loads(line[line.index("{") :])["wpb"]) for _, line in steps[0][WARM_UP:]]
    return sum(tokens) / seconds.sum()


if __name__ == "__main__":
    typer.run(main)
