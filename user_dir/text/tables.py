"""CSV and TSV tables, as programs and spreadsheets save them."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from ..errors import UserError
from .lines import create_text_file, read_lines

SEPARATORS = "\t,;"
MAX_ROW_CHARACTERS = 1_000_000
_QUOTED = re.compile(r'"[^"]*(?:""[^"]*)*"')


@dataclass
class Table:
    """Cells are text, exactly as stored, and each row is as wide as the header."""

    header: list[str]
    rows: list[list[str]]
    separator: str = "\t"
    origin: object = "the table"

    def position(self, name: str) -> int:
        names = [cell.strip() for cell in self.header]
        if name not in names:
            names, name = [cell.casefold() for cell in names], name.casefold()
        if names.count(name) > 1:
            raise UserError(f"{self.origin} has two columns named {name}; rename one")
        if name not in names:
            real = ", ".join(map(str.strip, self.header))
            raise UserError(f"{self.origin} has no column {name}; its first row has {real}")
        return names.index(name)

    def column(self, name: str) -> list[str]:
        position = self.position(name)
        return [row[position] for row in self.rows]

    def write(self, file: IO[str]) -> None:
        write_rows(file, [self.header, *self.rows], self.separator)


def write_rows(file: IO[str], rows: Iterable[Sequence[object]], separator: str = "\t") -> None:
    csv.writer(file, delimiter=separator, lineterminator="\n").writerows(rows)


def save_tsv(path: Path, rows: Iterable[Sequence[object]]) -> None:
    with create_text_file(path) as file:
        write_rows(file, rows)


def read_table(path: Path, encoding: str = "utf-8") -> Table:
    """The header tells the separator. Blank lines are not rows."""
    lines = [line + "\n" for line in read_lines(path, encoding, max_characters=MAX_ROW_CHARACTERS)]
    first = next((line for line in lines if line.strip()), None)
    if first is None:
        raise UserError(f"{path} is empty; a table starts with a row of column names")
    outside_quotes = "".join(first.split('"')[::2])
    separator = "\t" if "\t" in outside_quotes else max(SEPARATORS, key=outside_quotes.count)

    csv.field_size_limit(MAX_ROW_CHARACTERS)
    quoting = csv.QUOTE_NONE if separator == "\t" and _has_bare_quotes(lines) else csv.QUOTE_MINIMAL
    reader = csv.reader(lines, delimiter=separator, quoting=quoting, strict=True)  # type: ignore[arg-type]
    rows: list[list[str]] = []
    start = 1
    try:
        for row in reader:
            if len(row) > 1 or lines[reader.line_num - 1].strip():
                width = len(rows[0] if rows else row)
                if "".join(row[width:]).strip():
                    raise csv.Error(f"{len(row)} cells under the first row's {width} column names")
                rows.append(row[:width] + [""] * (width - len(row)))
            start = reader.line_num + 1
    except csv.Error as error:
        raise UserError(
            f"{path}, line {start}: {error}; put a cell that holds {separator!r} or a quote "
            "in quotes, and double the quotes inside it"
        ) from None
    return Table(rows[0], rows[1:], separator, path)


def _has_bare_quotes(lines: list[str]) -> bool:
    """Whether a TSV's quotes are text, as in files that programs write with a plain join."""
    rows = [line[:-1].split("\t") for line in lines if line.strip()]
    if all(len(row) == len(rows[0]) for row in rows):  # then no quote may join lines
        return any('"' in cell and not _QUOTED.fullmatch(cell) for row in rows for cell in row)
    try:
        deque(csv.reader(lines, delimiter="\t", strict=True), maxlen=0)
    except csv.Error:
        return all(len(row) > 1 for row in rows)  # a lone cell may be the rest of a quoted one
    return False
