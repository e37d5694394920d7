"""What all plots share."""

from pathlib import Path
from typing import Any

from ..errors import UserError
from ..storage import whole_file


def new_figure(panels: int, destination: Path) -> tuple[Any, Any]:
    """A figure and its row of panels."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(4.5 * panels, 4), layout="constrained")
    if destination.suffix[1:] not in figure.canvas.get_supported_filetypes():
        raise UserError(
            f"cannot tell the image type of {destination}; end it in .png, .svg or .pdf"
        )
    row = figure.subplots(1, panels, squeeze=False)[0]
    for axes in row:
        axes.grid(alpha=0.3)
    return figure, row


def save_figure(figure: Any, destination: Path) -> None:
    with whole_file(destination) as partial:
        figure.savefig(partial, dpi=120)
