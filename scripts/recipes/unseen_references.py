"""BLEU on the test sentences whose reference is not in the training text.

usage: unseen_references.py TRAINING_TARGETS REFERENCE NAME=FILE[,FILE...]...
"""

import sys
from pathlib import Path
from statistics import mean

from priormt.evaluation.hypotheses import read_hypotheses
from priormt.evaluation.scores import score
from priormt.text.lines import read_lines


def main(training: str, reference: str, *systems: str) -> None:
    seen, references = set(read_lines(Path(training))), list(read_lines(Path(reference)))
    unseen = [index for index, line in enumerate(references) if line not in seen]
    print(f"\nBLEU on the {len(unseen)} sentences whose reference is not in the training text")
    for name, _, files in (system.partition("=") for system in systems):
        runs = (read_hypotheses(Path(file), references, "utf-8") for file in files.split(","))
        scores = (
            score([run[i] for i in unseen], [[references[i] for i in unseen]]) for run in runs
        )
        print(f"{name} {mean(each.bleu for each in scores):.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
