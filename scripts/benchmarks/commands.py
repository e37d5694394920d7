"""The small commands' whole time, and how `priormt translate` grows with its input."""

from itertools import cycle, islice
from pathlib import Path

import typer
from measuring import measure, print_table, scratch_folder

from priormt.text.lines import read_lines


def main(source: Path, target: Path, model: Path | None = None, beam: int = 5) -> None:
    """SOURCE and TARGET are raw text in the two languages; MODEL is given to translate."""
    with scratch_folder() as scratch:

        def lines_of(text: Path, count: int, skip: int = 0) -> Path:
            lines = islice(cycle(read_lines(text)), skip, skip + count)
            path = Path(scratch) / f"{text.name}.{count}.{skip}"
            path.write_text("".join(line + "\n" for line in lines), encoding="utf-8")
            return path

        jobs: dict[str, list[object]] = {
            "--help": ["--help"],
            "score, 1,000 lines": ["score", lines_of(target, 1000, 1), lines_of(target, 1000)],
        }
        for count in (1, 10_000, 100_000) if model else ():
            jobs[f"translate, {count:,} lines"] = [
                "translate",
                model,
                "--beam",
                beam,
                "--input",
                lines_of(source, count),
            ]
        runs = {name: measure("priormt", *arguments) for name, arguments in jobs.items()}
    rows = ((name, f"{run.seconds:.2f}", f"{run.megabytes:,.0f}") for name, run in runs.items())
    print_table(["priormt", "seconds", "peak MB"], rows)


if __name__ == "__main__":
    typer.run(main)
