"""Akkademia's split and baseline, for cuneiform.sh.

usage: cuneiform.py split AKKADEMIA OUT      cuneiform.py baseline OUT
"""

import random
import re
import sys
from collections import Counter, defaultdict
from pathlib import Path

from priormt.text.lines import read_parallel, write_pairs

LANGUAGES = "ak", "tr"
HELD_OUT = 400  # lines for dev, and as many for test
SIGN = re.compile(r"\.\.\.|\S")
READING = re.compile(r"(?:\.\.\.|[^\s.-]+)(?:[\s-]|\.(?!\.\.))*")  # with what joins it to the next


def split(origin: str, out: str) -> None:
    """Pools the two published files. Equal lines are kept once, so the splits share none."""
    pairs: dict[str, str] = {}
    for name in ("valid", "test"):
        for signs, text in zip(*read_parallel(Path(origin, name), LANGUAGES), strict=True):
            if signs.strip(". "):
                pairs.setdefault(signs.strip(), text.strip())
    lines = random.Random(1).sample(list(pairs.items()), len(pairs))
    parts = lines[:HELD_OUT], lines[HELD_OUT : 2 * HELD_OUT], lines[2 * HELD_OUT :]
    for name, part in zip(("dev", "test", "train"), parts, strict=True):
        print(name, write_pairs([Path(out, f"{name}.{side}") for side in LANGUAGES], part))


def baseline(out: str) -> None:
    """Each sign's most frequent reading, learned from the lines that have one for every sign."""
    readings: dict[str, Counter[str]] = defaultdict(Counter)
    for line, text in zip(*read_parallel(Path(out, "train"), LANGUAGES), strict=True):
        if len(signs := SIGN.findall(line)) == len(read := READING.findall(text + " ")):
            for sign, reading in zip(signs, read, strict=True):
                readings[sign][reading] += 1
    likeliest = {sign: counts.most_common(1)[0][0] for sign, counts in readings.items()}
    for line in read_parallel(Path(out, "test"), LANGUAGES)[0]:
        print("".join(likeliest.get(sign, "") for sign in SIGN.findall(line)).strip(" -"))


if __name__ == "__main__":
    (split if sys.argv[1] == "split" else baseline)(*sys.argv[2:])
