"""Reading a system's translations: plain lines, or the output of fairseq-generate."""

import re
from collections.abc import Sequence
from pathlib import Path

from ..errors import UserError
from ..text.lines import read_lines

# A progress bar that shares the file leaves its last state before a line, ended by "]" or CR.
_RECORD = re.compile(r"(?:^|[\]\r])([SHD])-(\d+)\t(?:-?(?:\d[\d.e+-]*|inf|nan)(?:\t|$))?(.*)")
_LOG = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d \| \w+ \| fairseq|INFO:fairseq")


def read_references(path: Path, encoding: str) -> list[str]:
    if not (lines := list(read_lines(path, encoding))):
        raise UserError(f"{path} is empty; name the file of reference translations")
    return lines


def read_hypotheses(path: Path, references: Sequence[str], encoding: str = "utf-8") -> list[str]:
    """One translation for each reference, in their order."""
    flag = "--encoding" if encoding == "utf-8" else "--hypotheses-encoding"
    lines = list(read_lines(path, encoding, flag=flag))
    hypotheses = parse_hypotheses(lines, len(references), path)
    if _share_in_pieces(hypotheses) > 0.5 > _share_in_pieces(references):
        raise UserError(f"{path} holds subword pieces; run fairseq-generate with --user-dir")
    return hypotheses


def parse_hypotheses(lines: list[str], expected: int, origin: object) -> list[str]:
    best: dict[int, str] = {}
    sources: set[int] = set()
    is_generated = False
    for line in lines:
        record = _RECORD.search(line)
        is_generated = is_generated or bool(record or _LOG.match(line))
        if record and record[1] == "D":
            best.setdefault(int(record[2]), record[3])  # the first of an n-best list
        elif record and record[1] == "S":
            if int(record[2]) in sources:
                raise UserError(f"{origin} has sentence {record[2]} twice; keep one run in a file")
            sources.add(int(record[2]))

    if not is_generated:
        if len(lines) != expected:
            raise UserError(
                f"{origin} has {len(lines)} lines but the reference has {expected}; "
                "they must match line for line"
            )
        return lines
    if not best:
        raise UserError(f"{origin} has no D- lines; give the whole output of a finished run")
    if max(best) >= expected:
        raise UserError(
            f"{origin} has {max(best) + 1} sentences but the reference has {expected}; "
            "score against the reference of the split that was translated"
        )
    if missing := [index for index in range(expected) if index not in best]:
        raise UserError(
            f"{origin} is missing {len(missing)} of the reference's {expected} sentences, first "
            f"id {missing[0]}; check that fairseq-generate finished, and on the same split"
        )
    return [best[index] for index in range(expected)]


def _share_in_pieces(lines: Sequence[str]) -> float:
    return sum("▁" in line or line.startswith("Ġ") for line in lines) / len(lines)
