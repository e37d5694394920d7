from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..storage import check_replaceable
from .options import Encoding, Overwrite, short_names


def plot(
    logs: Annotated[list[Path], Argument(help="The saved output of fairseq-train runs.")],
    out: Annotated[Path, Option(help="The image to write: .png, .svg or .pdf.")] = Path(
        "curves.png"
    ),
    encoding: Encoding = "utf-8",
    overwrite: Overwrite = False,
) -> None:
    """Plot loss, KL and validation BLEU against updates."""
    from ..evaluation.curves import plot_curves, read_curves

    check_replaceable(out, overwrite=overwrite)
    names = short_names(logs)
    plot_curves({n: read_curves(log, encoding) for n, log in zip(names, logs, strict=True)}, out)
    print(f"Wrote {out}")
