"""Running fairseq-preprocess on a data-bin's encoded text."""

import os
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from ..errors import UserError
from .pipeline import dictionary_name

ENCODED = "encoded"
USER_DIR = Path(__file__).parent.parent


def preprocess_arguments(
    folder: Path, languages: tuple[str, str], splits: Iterable[str]
) -> list[str]:
    source, target = languages
    flags = {
        "--source-lang": source,
        "--target-lang": target,
        **{f"--{split}pref": folder / ENCODED / split for split in splits},
        "--srcdict": folder / dictionary_name(source),
        "--tgtdict": folder / dictionary_name(target),
        "--destdir": folder,
    }
    return [str(part) for flag in flags.items() for part in flag]


def binarize(folder: Path, languages: tuple[str, str], splits: Iterable[str]) -> None:
    command = [sys.executable, "-m", "fairseq_cli.preprocess"]
    command += preprocess_arguments(Path(), languages, splits)
    # The user dir gives the same bytes faster: see fairseq_fixes.py.
    command += ["--user-dir", str(USER_DIR), "--workers", str(min(os.cpu_count() or 1, 8))]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if result.returncode:
        cause = result.stderr.strip().rpartition("\n")[2] or f"exit status {result.returncode}"
        raise UserError(f"fairseq-preprocess failed: {cause}")
