"""`priormt prepare` beside SentencePiece and fairseq-preprocess by hand, and at other sizes."""

import os
import shutil
import sys
from pathlib import Path

import typer
from measuring import Run, measure, print_table, scratch_folder

from priormt.text.corpora import fetch
from priormt.text.vocabularies import SENTENCEPIECE_SAMPLE

SIZES = {"ja": 9000, "en": 5000}
# What spm_train and spm_encode do; pip installs the library without those two commands.
BY_HAND = f"""
import sys, sentencepiece as spm
folder, language, size = sys.argv[1:]
spm.SentencePieceTrainer.train(
    input=f"{{folder}}/train.{{language}}", model_prefix=f"{{folder}}/{{language}}",
    vocab_size=size,
    model_type="bpe", byte_fallback=True, input_sentence_size={SENTENCEPIECE_SAMPLE}, minloglevel=2,
)
model = spm.SentencePieceProcessor(f"{{folder}}/{{language}}.model")
for split in ("train", "valid", "test"):
    with open(f"{{folder}}/{{split}}.{{language}}") as raw:
        with open(f"{{folder}}/cut.{{split}}.{{language}}", "w") as cut:
            cut.writelines(" ".join(model.encode(line, out_type=str)) + "\\n" for line in raw)
"""


def main(
    origin: Path | None = None, corpus: str = "kftt", times: int = 0, by_hand: bool = True
) -> None:
    """With --times N, also prepares the training text repeated N times."""
    with scratch_folder() as scratch:
        folder = Path(scratch)
        for split, prefix in fetch(corpus, origin, folder).items():
            for language in SIZES:
                copy = folder / "text" / f"{split}.{language}"
                copy.parent.mkdir(exist_ok=True)
                shutil.copyfile(f"{prefix}.{language}", copy)
        text = folder / "text"

        runs = {"by hand": _by_hand(text)} if by_hand else {}
        runs["priormt prepare"] = _prepare(text, folder / "bin")
        if times:
            for language in SIZES:
                once = (text / f"train.{language}").read_bytes()
                with (text / f"train.{language}").open("ab") as file:
                    file.writelines([once] * (times - 1))
            runs[f"priormt prepare, {times} times the lines"] = _prepare(text, folder / "larger")
    first = next(iter(runs.values())).seconds
    print_table(
        ["way", "seconds", "times the first", "peak MB"],
        (
            (n, f"{r.seconds:.0f}", f"{r.seconds / first:.2f}", f"{r.megabytes:,.0f}")
            for n, r in runs.items()
        ),
    )


def _prefixes(prefix: str) -> list[str]:
    return ["-s", "ja", "-t", "en", *(f"--{s}pref={prefix}{s}" for s in ("train", "valid", "test"))]


def _prepare(text: Path, destdir: Path) -> Run:
    return measure("priormt", "prepare", *_prefixes(f"{text}/"), "--destdir", destdir)


def _by_hand(text: Path) -> Run:
    steps = [measure(sys.executable, "-c", BY_HAND, text, *each) for each in SIZES.items()]
    flags = "--destdir", text / "bin", "--workers", os.cpu_count()
    steps.append(measure("fairseq-preprocess", *_prefixes(f"{text}/cut."), *flags))
    return Run(sum(step.seconds for step in steps), max(step.megabytes for step in steps), [])


if __name__ == "__main__":
    typer.run(main)
