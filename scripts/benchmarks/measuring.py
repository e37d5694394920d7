"""What the benchmarks share: running a command under a clock, and printing a table."""

import os
import platform
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

USER_DIR = Path(__file__).resolve().parents[2] / "user_dir"

# Layers a side, width, feed-forward width and heads.
SHAPES = {"small": (3, 256, 512, 4), "base": (6, 512, 2048, 8)}


def model_flags(preset: str, *, stock: bool) -> str:
    """Our model or fairseq's, in the same shape: pre-norm, with a tied output layer."""
    layers, width, ffn, heads = SHAPES[preset]
    sizes = " ".join(
        f"--{side}-layers {layers} --{side}-embed-dim {width} --{side}-ffn-embed-dim {ffn} "
        f"--{side}-attention-heads {heads} --{side}-normalize-before"
        for side in ("encoder", "decoder")
    )
    ours = f"transformer_relpos --user-dir {shlex.quote(str(USER_DIR))}"
    return f"--arch {'transformer' if stock else ours} {sizes} --share-decoder-input-output-embed"


@dataclass
class Run:
    seconds: float
    megabytes: float  # peak resident memory of the largest process
    lines: list[tuple[float, str]]  # of stdout and stderr, each with its time of arrival

    @property
    def output(self) -> str:
        return "".join(line for _, line in self.lines)


def measure(
    *command: object, flags: str = "", stdin: Path | None = None, **environment: str
) -> Run:
    arguments = [*map(str, command), *shlex.split(flags)]
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    start = time.perf_counter()
    with open(stdin or os.devnull) as text:
        process = subprocess.Popen(
            arguments,
            stdin=text,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=os.environ | environment,
            encoding="utf-8",
        )
    lines = [(time.perf_counter(), line) for line in process.stdout or ()]
    _, status, usage = os.wait4(process.pid, 0)
    run = Run(time.perf_counter() - start, usage.ru_maxrss / 1024, lines)
    if status:
        sys.exit(f"{shlex.join(arguments)} failed:\n{run.output[-3000:]}")
    return run


def scratch_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="priormt-benchmark-")


def print_table(header: list[str], rows: Iterable[Iterable[object]]) -> None:
    print(f"\n{platform.machine()}, {os.cpu_count()} cores: {shlex.join(sys.argv)}")
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)
