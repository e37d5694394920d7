"""The job file: a table that a translator fills in, in a spreadsheet or on the page."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ..errors import UserError
from ..storage import whole_file
from ..text.codec import one_line
from ..text.tables import Table, read_table

COLUMNS = ["id", "phrase", "count", "context", "translation", "confidence"]
SECONDS = "seconds"  # a column that the page adds
CONFIDENCES = (3, 2, 1)

_FORMULA_OR_TRUTH = re.compile(r"\s*[=+\-@'#＝＋－＠]|(true|false)$", re.IGNORECASE)
_DATE_WORD = (
    "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|[ap]m?$|[ehrst]$|[年月日時分秒円明大昭平令]"
)
_NO_DATE_WORD = re.compile(rf"(?!{_DATE_WORD})", re.IGNORECASE)
_FORMULA_ERROR = re.compile(r"#(NAME\?|VALUE!|REF!|DIV/0!|N/A|ERROR!)|Err:5\d\d")


def _would_change(text: str) -> bool:
    """Whether a spreadsheet would take the text for a formula, a number or a date."""
    if _FORMULA_OR_TRUTH.match(text):
        return True
    has_digit = re.search(r"\d", text)
    return bool(has_digit) and not any(map(_NO_DATE_WORD.match, re.findall(r"[^\W\d]+", text)))


def _to_cell(text: str) -> str:
    return "'" + text if _would_change(text) else text


def _from_cell(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _would_change(cell[1:]) else cell


@dataclass(frozen=True)
class Item:
    phrase: str
    context: str
    count: int = 1
    translation: str = ""
    confidence: int | None = None
    seconds: float | None = None

    @property
    def is_done(self) -> bool:
        return bool(self.translation) and self.confidence is not None


def write_job(path: Path, items: Iterable[Item]) -> None:
    rows = []
    for number, item in enumerate(items, start=1):
        texts = item.phrase, item.context, item.translation
        phrase, context, translation = (_to_cell(one_line(text)) for text in texts)
        rows.append([str(number), phrase, str(item.count), context, translation, ""])
    _save(Table(COLUMNS, rows), path)


def _save(table: Table, path: Path) -> None:
    # Without the BOM, Excel reads a legacy encoding.
    with whole_file(path) as partial, partial.open("w", encoding="utf-8-sig", newline="") as file:
        table.write(file)


class Job:
    """Keeps the rows' order, and any column that someone has added."""

    def __init__(self, path: Path, encoding: str = "utf-8") -> None:
        self.path = path
        self._table = table = read_table(path, encoding)
        table.rows = [row for row in table.rows if "".join(row).strip()]
        if SECONDS not in table.header:
            table.header.append(SECONDS)
            table.rows = [[*row, ""] for row in table.rows]
        self._position = {name: table.position(name) for name in (*COLUMNS, SECONDS)}
        self.items = [self._item(row) for row in table.rows]

    def answer(self, index: int, translation: str, confidence: int, seconds: float) -> None:
        """On disk when this returns. If it raises, the job is as it was."""
        row = list(self._table.rows[index])
        row[self._position["translation"]] = _to_cell(one_line(translation))
        row[self._position["confidence"]] = str(confidence)
        row[self._position[SECONDS]] = f"{(self.items[index].seconds or 0) + seconds:.1f}"
        item, rows = self._item(row), self._table.rows.copy()
        rows[index] = row
        _save(Table(self._table.header, rows, self._table.separator), self.path.resolve())
        self._table.rows, self.items[index] = rows, item

    def _item(self, row: list[str]) -> Item:
        cells = {name: row[position] for name, position in self._position.items()}
        place = f"{self.path}, id {cells['id']}"

        def text(name: str) -> str:
            if _FORMULA_ERROR.fullmatch(cells[name]):
                raise UserError(f"{place}: the {name} is {cells[name]}; type it again after a '")
            return one_line(_from_cell(cells[name]))

        def number(name: str) -> float | None:
            cell = unicodedata.normalize("NFKC", cells[name]).strip().replace(",", ".")
            if cell and not re.fullmatch(r"\d+(\.\d+)?", cell):
                raise UserError(f"{place}: the {name} is {cells[name]!r}; write a number there")
            return float(cell) if cell else None

        if (confidence := number("confidence")) not in (None, *CONFIDENCES):
            raise UserError(f"{place}: the confidence is {confidence:g}; write 3 (sure), 2 or 1")
        if not text("phrase"):
            raise UserError(f"{place}: the phrase is empty; restore it or delete the row")
        return Item(
            phrase=text("phrase"),
            context=text("context"),
            translation=text("translation"),
            confidence=None if confidence is None else int(confidence),
            seconds=number(SECONDS),
        )
