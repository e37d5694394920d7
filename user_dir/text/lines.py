"""The one reader of users' text files."""

import codecs
import gzip
import io
import sys
import zlib
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from pathlib import Path
from typing import IO, Any

from ..errors import UserError
from ..storage import check_replaceable, whole_file

STDIN = Path("-")
MAX_LINE_CHARACTERS = 100_000
MAX_LOG_LINE_CHARACTERS = 50_000_000  # a progress bar redraws itself on one line

# Text is decoded in blocks, so an exception would not tell the line. Bad bytes become a NUL
# instead, which no sentence holds and which also gives away UTF-16 read as UTF-8.
codecs.register_error("nul", lambda error: ("\0", error.end))


def read_lines(
    path: Path,
    encoding: str = "utf-8",
    *,
    flag: str = "--encoding",
    max_characters: int = MAX_LINE_CHARACTERS,
) -> Iterator[str]:
    """The lines of a file, a .gz file or stdin ("-"), without their ends. Only LF ends a line."""
    name = "stdin" if path == STDIN else path
    with _open_bytes(path) as stream:
        try:
            text = io.TextIOWrapper(stream, encoding, errors="nul", newline="\n")
            lines = iter(lambda: text.readline(max_characters + len("\ufeff\r\n")), "")
            for number, raw in enumerate(lines, start=1):
                if raw == "\ufeff":  # an empty file, as Notepad saves it
                    return
                line = raw.removeprefix("\ufeff").rstrip("\r\n")
                if "\0" in line:
                    raise UserError(
                        f"{name}, line {number}: not {encoding} text, or holds a NUL; name its "
                        f"encoding with {flag}, such as cp932 (Shift_JIS), utf-16 or utf-8"
                    )
                if number == 1 and not raw.endswith("\n") and raw.count("\r") > 1:
                    raise UserError(f"{name}: its lines end in CR alone; save it with LF or CRLF")
                if len(line) > max_characters:
                    raise UserError(
                        f"{name}, line {number}: over the limit of {max_characters:,} "
                        "characters; put one sentence on each line"
                    )
                yield line
        except (LookupError, UnicodeError) as error:
            raise UserError(f"cannot read {name} with {flag} {encoding}: {error}") from None
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise UserError(f"{name} is not a whole gzip file ({error}); copy it again") from None


def read_pairs(source: Path, target: Path, encoding: str = "utf-8") -> Iterator[tuple[str, str]]:
    """The lines of two files side by side. Unequal lengths raise once the shorter one ends."""
    pairs = zip_longest(read_lines(source, encoding), read_lines(target, encoding))
    for paired, (source_line, target_line) in enumerate(pairs):
        if source_line is None or target_line is None:
            longer = paired + 1 + sum(1 for _ in pairs)
            counts = (paired, longer) if source_line is None else (longer, paired)
            raise UserError(
                f"{source} has {counts[0]} lines but {target} has {counts[1]}; "
                "line N of one must translate line N of the other"
            )
        yield source_line, target_line


def files_of_prefix(prefix: Path, languages: tuple[str, str]) -> list[Path]:
    files = []
    for language in languages:
        plain, compressed = Path(f"{prefix}.{language}"), Path(f"{prefix}.{language}.gz")
        if not plain.exists() and not compressed.exists():
            raise UserError(
                f"{plain} does not exist; a prefix is a file's name without .{language}"
            )
        files.append(plain if plain.exists() else compressed)
    return files


def read_parallel(
    prefix: Path, languages: tuple[str, str], encoding: str = "utf-8"
) -> tuple[list[str], list[str]]:
    """All the lines of PREFIX.SOURCE and of PREFIX.TARGET."""
    source, target = files_of_prefix(prefix, languages)
    if not (pairs := list(read_pairs(source, target, encoding))):
        raise UserError(f"{source} is empty; give at least one pair")
    return [pair[0] for pair in pairs], [pair[1] for pair in pairs]


def paths_to_write(prefix: Path, languages: tuple[str, str], *, overwrite: bool) -> list[Path]:
    """PREFIX.SOURCE and PREFIX.TARGET, checked before any long work."""
    if languages[0] == languages[1]:
        raise UserError("name two different languages, as in -s ja -t en")
    paths = [Path(f"{prefix}.{language}") for language in languages]
    for path in paths:
        check_replaceable(path, overwrite=overwrite)
    return paths


def write_pairs(paths: list[Path], pairs: Iterable[tuple[str, str]]) -> int:
    """Write both files whole or neither, and return the number of pairs."""
    count = 0
    with (
        whole_file(paths[0]) as source_path,
        whole_file(paths[1]) as target_path,
        create_text_file(source_path) as sources,
        create_text_file(target_path) as targets,
    ):
        for source, target in pairs:
            sources.write(source + "\n")
            targets.write(target + "\n")
            count += 1
    return count


def create_text_file(path: Path) -> IO[str]:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.open("w", encoding="utf-8", newline="\n")


def _open_bytes(path: Path) -> Any:
    if path == STDIN:
        return open(sys.stdin.fileno(), "rb", closefd=False)
    return gzip.open(path) if path.suffix == ".gz" else path.open("rb")
