"""`priormt select` on a pool, on parts of it, on repeated lines, and beside a plain Counter.

usage: selection.py POOL TRANSLATED
"""

import sys
import time
from importlib import import_module
from pathlib import Path

from measuring import USER_DIR, measure, print_table, scratch_folder

from priormt.selection.names import Strategy
from priormt.selection.pool import Pool
from priormt.text.lines import read_lines
from priormt.text.words import WordSplitter

BUDGET = 100_000
SLICE = 20_000  # lines; the plain version holds every phrase of them in memory


def main(pool: str, translated: str) -> None:
    sys.path.append(str(USER_DIR.parent))
    plain = import_module("tests.plain_selection")
    lines, known = list(read_lines(Path(pool))), list(read_lines(Path(translated)))
    parts = {
        "a quarter": lines[: len(lines) // 4],
        "whole": lines,
        "1,000 lines repeated": lines[:1000] * (len(lines) // 1000),
    }
    rows = []
    with scratch_folder() as scratch:
        for name, part in parts.items():
            Path(scratch, name).write_text("\n".join(part) + "\n", encoding="utf-8")
        for strategy in (each for each in Strategy if not each.needs_parses):
            row = [strategy.value]
            for name in parts:
                files = "--pool", Path(scratch, name), "--out", Path(scratch, "job.tsv")
                flags = f"--budget {BUDGET} --strategy {strategy.value} --overwrite"
                run = measure("priormt", "select", *files, "--translated", translated, flags=flags)
                row.append(f"{run.seconds:.1f} s, {run.megabytes:,.0f} MB")
            rows.append(row)

    budget, sample, known = BUDGET * SLICE // len(lines), lines[:SLICE], known[: SLICE // 10]
    for row in rows:
        if "rand" in row[0]:  # the plain version has only the strategies that go by count
            row.append("")
            continue
        start = time.perf_counter()
        ours = Pool(sample, known, WordSplitter()).select(Strategy(row[0]), budget)
        middle = time.perf_counter()
        theirs = plain.select(
            *([line.split() for line in text] for text in (sample, known)), row[0], budget
        )
        row.append(f"{(time.perf_counter() - middle) / (middle - start):.1f}×")
        assert [tuple(sample[p.line].split()[p.start : p.stop]) for p in ours] == [
            item for item, _ in theirs
        ]
    print_table(["Strategy", *parts, "Against a Counter"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
