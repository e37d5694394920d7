from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .options import Overwrite


def export(
    checkpoint: Annotated[Path, Argument(help="A transformer_relpos checkpoint.")],
    folder: Annotated[Path, Argument(help="The folder to make.")],
    int8: Annotated[bool, Option("--int8", help="Quantise: smaller and faster.")] = False,
    overwrite: Overwrite = False,
) -> None:
    """Write a checkpoint as a self-contained model for fast translation."""
    from ..decoding.export import export as export_checkpoint

    export_checkpoint(checkpoint, folder, int8=int8, overwrite=overwrite)
    print(f"Exported to {folder}. Translate with: priormt translate {folder} < text")
