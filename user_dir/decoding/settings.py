"""Small JSON files that hold what was fitted on dev."""

import json
import os
from pathlib import Path
from typing import Any

from ..errors import UserError
from ..storage import check_format, whole_file

FORMAT = 1


def save_settings(path: Path, verb: str, settings: dict[str, Any]) -> None:
    with whole_file(path) as partial:
        content = {"format": FORMAT, "made_by": verb, **settings}
        partial.write_text(json.dumps(content, indent=2) + "\n")


def load_settings(path: Path, verb: str) -> dict[str, Any]:
    try:
        settings = json.loads(path.read_bytes())
    except ValueError:
        settings = None
    if not isinstance(settings, dict) or settings.pop("made_by", None) != verb:
        raise UserError(f"{path} is damaged or not from `priormt {verb}`; fit it with that command")
    check_format(settings.pop("format"), newest=FORMAT, what=path)
    return settings


def stored_name(name: str | Path, settings: Path) -> str:
    """A file's path from the settings' folder, so that they can move together; or a hub name."""
    if not Path(name).exists():
        return str(name)
    return "./" + Path(os.path.relpath(Path(name).resolve(), settings.resolve().parent)).as_posix()


def found_name(stored: str, settings: Path) -> str:
    return os.path.normpath(settings.resolve().parent / stored) if stored[:2] == "./" else stored
