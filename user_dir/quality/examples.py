"""From a table's cells to what the estimator reads."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import UserError
from ..text.tables import Table

MISSING = ("", "na", "n/a", "nan", "null", "none")
# float() reads full-width digits, but not these marks.
_ASCII_MARKS = str.maketrans("．，＋－\N{MINUS SIGN}", ".,+--")


@dataclass(frozen=True)
class Columns:
    text: str
    contexts: list[str]
    extras: list[str]
    targets: list[str]

    @property
    def predictions(self) -> list[str]:
        return [f"pred_{name}" for name in self.targets]


@dataclass(frozen=True)
class Examples:
    texts: list[str]
    contexts: list[tuple[str, ...]]
    extras: np.ndarray  # [rows, columns], NaN where a cell is empty

    @classmethod
    def of_table(cls, table: Table, columns: Columns) -> "Examples":
        texts, *contexts = (
            [cell.strip() for cell in table.column(name)]
            for name in (columns.text, *columns.contexts)
        )
        by_row = [row[1:] for row in zip(texts, *contexts, strict=True)]
        return cls(texts, by_row, numbers(table, columns.extras))

    @classmethod
    def of_pairs(cls, sources: Sequence[str], translations: Sequence[str]) -> "Examples":
        return cls(list(translations), [(line,) for line in sources], np.empty((len(sources), 0)))

    def __len__(self) -> int:
        return len(self.texts)

    def __getitem__(self, rows: np.ndarray) -> "Examples":
        return Examples(
            [self.texts[r] for r in rows], [self.contexts[r] for r in rows], self.extras[rows]
        )


def rated_examples(table: Table, columns: Columns) -> tuple[Examples, np.ndarray]:
    """With their ratings [rows, targets], which are NaN where they are missing."""
    examples, ratings = Examples.of_table(table, columns), numbers(table, columns.targets)
    is_rated = ~np.isnan(ratings)
    for name, column in zip(columns.targets, is_rated.T, strict=True):
        if not column.any():
            raise UserError(f"{table.origin} has no rating under {name}; give a table of ratings")
    last = np.flatnonzero(is_rated.any(1))[-1]
    if not (examples.texts[last] or any(examples.contexts[last])):
        raise UserError(
            f"{table.origin}, row {last + 1} below the header: ratings without any text at the "
            "end look like a total; delete that row, or move it up if it is a real one"
        )
    return examples, ratings


def numbers(table: Table, names: Sequence[str]) -> np.ndarray:
    values = np.full((len(table.rows), len(names)), math.nan)
    for column, name in enumerate(names):
        for row, cell in enumerate(table.column(name)):
            if cell.strip().lower() in MISSING:
                continue
            number = cell.translate(_ASCII_MARKS)
            if table.separator == ";":  # spreadsheets write those where the decimal mark is a comma
                number = number.replace(",", ".")
            try:
                values[row, column] = float(number)
            except ValueError:
                values[row, column] = math.inf
            if not math.isfinite(values[row, column]):
                raise UserError(
                    f"{table.origin}, row {row + 1} below the header: {name} is {cell[:40]!r}; "
                    "write a number such as 0.5, or leave it empty"
                )
    return values
