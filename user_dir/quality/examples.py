"""From a table's cells to what the estimator reads."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import UserError
from ..text.tables import Table

MISSING = ("", "na", "n/a", "nan", "null", "none")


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


def numbers(table: Table, names: Sequence[str]) -> np.ndarray:
    values = np.full((len(table.rows), len(names)), math.nan)
    for column, name in enumerate(names):
        for row, cell in enumerate(table.column(name)):
            if cell.strip().lower() in MISSING:
                continue
            try:
                # Spreadsheets write semicolons where the comma is the decimal mark.
                values[row, column] = float(
                    cell.replace(",", ".") if table.separator == ";" else cell
                )
            except ValueError:
                values[row, column] = math.inf
            if not math.isfinite(values[row, column]):
                raise UserError(
                    f"{table.origin}, row {row + 1} below the header: {name} is {cell[:40]!r}; "
                    "write a number such as 0.5, or leave it empty"
                )
    return values
