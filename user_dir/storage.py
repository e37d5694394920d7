"""Writing results whole or not at all, and telling which version of a format they have."""

import os
import shutil
from collections.abc import Iterator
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
        yield partial
        os.replace(partial, path)
    except OSError as error:
        error.filename = error.filename or path  # a failed write names no file
        raise
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def whole_folder(path: Path, *, marker: str, overwrite: bool) -> Iterator[Path]:
    """Yield a folder to fill, which takes the place of `path` only if the block finishes.

    Only an earlier result of the same kind, known by its `marker` file, is ever replaced.
    """
    from filelock import FileLock

    folder = path.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    partial, replaced, lock = (
        folder.with_name(f".{role}.{folder.name}") for role in ("partial", "replaced", "lock")
    )
    with FileLock(lock):
        if folder.exists() and any(folder.iterdir()):
            if not (folder / marker).exists():
                raise UserError(f"{path} holds other files; choose a new or empty folder")
            check_replaceable(path, overwrite=overwrite)
        try:
            for left_by_a_killed_run in (partial, replaced):
                shutil.rmtree(left_by_a_killed_run, ignore_errors=True)
            partial.mkdir()
            yield partial
            if folder.exists():
                folder.rename(replaced)
            partial.rename(folder)
            shutil.rmtree(replaced, ignore_errors=True)
        except OSError as error:
            error.filename = error.filename or path
            raise
        finally:
            shutil.rmtree(partial, ignore_errors=True)
