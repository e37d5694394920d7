from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..errors import UserError
from ..storage import check_replaceable
from .options import Overwrite


def average(
    checkpoints: Annotated[list[Path], Argument(help="Checkpoints, or a run's --save-dir.")],
    out: Annotated[Path, Option(help="The checkpoint to write.")],
    last: Annotated[int | None, Option(min=1, help="Take a folder's last N.")] = None,
    best: Annotated[int | None, Option(min=1, help="Take a folder's best N on dev.")] = None,
    ema: Annotated[bool, Option("--ema", help="Take the weights of --store-ema.")] = False,
    overwrite: Overwrite = False,
) -> None:
    """Average checkpoints into one."""
    from ..decoding import averaging

    check_replaceable(out, overwrite=overwrite)
    count = last or best or (1 if ema else None)
    if len(checkpoints) == 1 and checkpoints[0].is_dir() and count and not (last and best):
        checkpoints = averaging.choose_checkpoints(checkpoints[0], count, best=bool(best))
    elif last or best or any(path.is_dir() for path in checkpoints):
        raise UserError("give checkpoint files, or one folder with either --last N or --best N")
    averaging.average(checkpoints, out, ema=ema)
    print(f"Wrote {out} from {', '.join(path.name for path in checkpoints)}")
