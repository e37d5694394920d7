"""Mistakes that a user can mend, reported in one line."""

import importlib
import sys
from types import TracebackType
from typing import Any


class UserError(Exception):
    """Its message names the cause and the fix."""


def first_line(error: BaseException) -> str:
    """The gist of a library's error, to quote inside one of ours."""
    return str(error).strip().partition("\n")[0].rstrip(". ") or type(error).__name__


def import_extra(module: str, extra: str) -> Any:
    """A library that only one of the package's extras installs."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise UserError(
            f'{error.name} is not installed; in priormt\'s clone, run pip install ".[{extra}]"'
        ) from None


def report_mistakes_in_one_line() -> None:
    """End the process without a traceback on a UserError or a refusal by the operating system."""
    show_traceback = sys.excepthook

    def report(
        kind: type[BaseException], error: BaseException, trace: TracebackType | None
    ) -> None:
        if isinstance(error, OSError) and error.strerror:
            place = f"{error.filename}: " if error.filename else ""
            print(f"error: {place}{error.strerror}", file=sys.stderr)
        elif isinstance(error, UserError | OSError):
            print(f"error: {error}", file=sys.stderr)
        else:
            show_traceback(kind, error, trace)

    sys.excepthook = report
