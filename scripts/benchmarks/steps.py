"""The commands that follow a first model, each on a small input and a large one.

usage: steps.py TEXT LADDER SAME_DATA      (the three folders of recipes/same-data.sh)
"""

import sys
from pathlib import Path

from measuring import measure, print_table, scratch_folder

from priormt.text.lines import read_parallel, write_pairs

SIZES = (10, 1000)  # lines
CLEAN_SIZES = (1000, 50_000)


def main(text: str, ladder: str, same: str) -> None:
    pairs = list(zip(*read_parallel(Path(text, "train"), ("ja", "en")), strict=True))
    model, other = (f"{ladder}/prior-{seed}/checkpoints/checkpoint_best.pt" for seed in (2, 3))
    with scratch_folder() as scratch:
        part, out = f"{scratch}/part", f"--overwrite --out {scratch}"
        made = f"--data {ladder}/data-bin {out}/made"
        calibration = f"--calibration {scratch}/calibration.json"
        commands = {
            "translate": f"translate {model}",
            "translate, 3 models": f"translate {same}/ensemble.json",
            "ensemble, 2 models": f"ensemble {model} {other} --fit {part} {out}/both.json",
            "rerank --mbr": f"rerank {model} --mbr",
            "rerank, n-gram and reverse": f"rerank {model} --mix {same}/rerank.json",
            "rerank, with the LM too": f"rerank {model} --mix {same}/rerank-llama.json",
            "abstain --fit": f"abstain {model} --fit {part} {calibration} --overwrite",
            "synthesize self": f"synthesize self {model} {made}",
            "clean": f"clean -s ja -t en --pref {part} {out}/cleaned",
        }
        rows = []
        for name, flags in commands.items():
            rows.append([name])
            for size in CLEAN_SIZES if name == "clean" else SIZES:
                write_pairs([Path(f"{part}.ja"), Path(f"{part}.en")], pairs[-size:])
                run = measure("priormt", flags=flags, stdin=Path(f"{part}.ja"))
                rows[-1].append(f"{run.seconds:.1f} s, {run.megabytes:,.0f} MB")
    print_table(["Command", "Small", "Large"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
