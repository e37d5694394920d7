"""Writing results whole or not at all, and telling which version of a format they have."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from .errors import UserError


def check_format(found: int, *, newest: int, what: object) -> None:
    if found > newest:
        raise UserError(
            f"{what} has format {found}, but this priormt reads up to {newest}; upgrade priormt"
        )


def check_replaceable(path: Path, *, overwrite: bool) -> None:
    if path.exists() and not overwrite:
        raise UserError(f"{path} exists; choose another name or pass --overwrite")


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yield a path to write, which takes the place of `path` only if the block finishes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial.{path.name}")
    try:
        with _naming(path):
            yield partial
            with partial.open("rb+") as file:
                os.fsync(file.fileno())
        os.replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def whole_folder(path: Path, *, own_names: Sequence[str], overwrite: bool) -> Iterator[Path]:
    """Yield a folder to fill, which takes the place of `path` only if the block finishes.

    `own_names` are the patterns of what such a result holds, the first being its mark. Only an
    earlier result of the same kind is replaced, and whatever else was kept in it stays.
    """
    from filelock import FileLock

    folder = path.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    partial, replaced, lock = (
        folder.with_name(f".{role}.{folder.name}") for role in ("partial", "replaced", "lock")
    )
    with FileLock(lock), _naming(path):
        # Tidy up after a killed run.
        _retire(replaced, folder, own_names)
        shutil.rmtree(partial, ignore_errors=True)
        if folder.exists() and any(folder.iterdir()):
            if not (folder / own_names[0]).exists():
                raise UserError(f"{path} holds other files; choose a new or empty folder")
            check_replaceable(path, overwrite=overwrite)
        try:
            partial.mkdir()
            yield partial
            if folder.exists():
                folder.rename(replaced)
            partial.rename(folder)
            _retire(replaced, folder, own_names)
        finally:
            shutil.rmtree(partial, ignore_errors=True)


def _retire(replaced: Path, folder: Path, own_names: Sequence[str]) -> None:
    if replaced.exists() and not folder.exists():
        replaced.rename(folder)
    elif replaced.exists():
        for entry in list(replaced.iterdir()):
            if not any(map(entry.match, own_names)):
                entry.rename(folder / entry.name)
        shutil.rmtree(replaced)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """A failed write, as on a full disk, does not say which file it was."""
    try:
        yield
    except OSError as error:
        error.filename = error.filename or path
        raise
