"""Damages a tenth of a corpus, runs `priormt clean` on it, and reports how well each kind is found.

usage: damaged_corpus.py TEXT OUT PAIRS [priormt clean flags]
TEXT is small_parallel_enja's folder.
"""

import random
import subprocess
import sys
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from priormt.cli.options import print_rows
from priormt.text.lines import read_parallel, write_pairs
from priormt.text.tables import read_table

KINDS = ("misaligned", "untranslated", "truncated", "swapped")


def damaged(
    kind: str, pair: tuple[str, str], following: str, chance: random.Random
) -> tuple[str, str]:
    """A cut line loses half its words. Half of the time it keeps its full stop."""
    source, target = pair
    if kind == "truncated":
        words = (sides := [source, target])[side := chance.randrange(2)].split()
        sides[side] = " ".join(words[: len(words) // 2] + words[-1:] * chance.randrange(2))
        return sides[0], sides[1]
    return {"misaligned": (source, following), "untranslated": (source, source)}.get(
        kind, (target, source)
    )


def main(text: str, out: str, count: str, *flags: str) -> None:
    sources, targets = read_parallel(Path(text, "train"), ("ja", "en"))
    pairs, chance = list(zip(sources, targets, strict=True))[: int(count)], random.Random(1)
    kinds = np.full(len(pairs), "good", object)
    for number, line in enumerate(chance.sample(range(len(pairs) - 1), len(pairs) // 10)):
        kinds[line] = KINDS[number % len(KINDS)]
        pairs[line] = damaged(kinds[line], pairs[line], targets[line + 1], chance)
    write_pairs([Path(out, "noisy.ja"), Path(out, "noisy.en")], pairs)
    if not (scores_file := Path(out, "cleaned", "scores.tsv")).exists():
        files = "--pref", f"{out}/noisy", "--out", f"{out}/cleaned"
        subprocess.run(["priormt", "clean", "-s", "ja", "-t", "en", *files, *flags], check=True)

    table = read_table(scores_file)
    scores, kept = (np.array(table.column(name), float) for name in ("score", "kept"))
    rows = [["kind", "AUROC", "dropped"], ["good", "", f"{1 - kept[kinds == 'good'].mean():.1%}"]]
    for kind in KINDS:
        lines = np.isin(kinds, ["good", kind])
        area = roc_auc_score(kinds[lines] == "good", scores[lines])
        rows.append([kind, f"{area:.3f}", f"{1 - kept[kinds == kind].mean():.1%}"])
    print_rows(rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
