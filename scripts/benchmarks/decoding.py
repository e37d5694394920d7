"""Beam search through the commands that users type, beside stock fairseq-generate.

The two fairseq-generate runs use untrained models held to outputs of one length, so that they do
equal work. A trained --checkpoint adds `priormt translate`, which runs freely; the length is then
its mean, which spares the baseline the extra steps of a real search.
"""

import json
import re
from pathlib import Path

import typer
from measuring import USER_DIR, Run, measure, model_flags, print_table, scratch_folder

from priormt.text.lines import read_lines
from priormt.text.pipeline import TextPipeline


def main(
    data: Path,
    preset: str = "small",
    checkpoint: Path | None = None,
    beam: int = 5,
    flags: str = "",
) -> None:
    """Translates the test split. FLAGS go to fairseq-generate, such as --fp16 or a batch size."""
    text = TextPipeline.load(data)
    source, reference = (data / "raw" / f"test.{language}" for language in text.languages)
    with scratch_folder() as scratch:
        folder = Path(scratch)
        translations = _translations(checkpoint, source, folder, beam) if checkpoint else {}
        outputs = list(read_lines(reference))
        if translations:
            outputs = next(iter(translations.values())).output.splitlines()
        length = round(len(" ".join(text.target.codec.encode(outputs)).split()) / len(outputs))
        flags += f" --beam {beam} --min-len {length} --max-len-b {length}"
        generated = {
            f"fairseq-generate, {name}": _generate(data, preset, folder / name, flags, stock=stock)
            for name, stock in (("stock", True), ("ours", False))
        }

        baseline = next(iter(generated.values()))
        rows = []
        for name, run in (generated | translations).items():
            rows.append([name, f"{run.seconds:.2f}", f"{baseline.seconds / run.seconds:.2f}"])
            if name in generated:
                speed = _search_speed(run) / _search_speed(baseline)
                rows[-1] += [f"{speed:.2f}", f"{run.megabytes:,.0f}", "-"]
            else:
                rows[-1] += ["-", f"{run.megabytes:,.0f}", f"{_bleu(run, reference, folder):.2f}"]
    print(f"{len(outputs):,} sentences, {length} tokens out")
    print_table(["command", "seconds", "ratio", "ratio of search alone", "peak MB", "BLEU"], rows)


def _translations(checkpoint: Path, source: Path, folder: Path, beam: int) -> dict[str, Run]:
    models = {"checkpoint": checkpoint, "exported": folder / "fp32", "int8": folder / "int8"}
    measure("priormt", "export", checkpoint, models["exported"])
    measure("priormt", "export", checkpoint, models["int8"], "--int8")
    return {
        f"priormt translate, {name}": measure(
            "priormt", "translate", model, "--beam", beam, stdin=source
        )
        for name, model in models.items()
    }


def _generate(data: Path, preset: str, folder: Path, flags: str, *, stock: bool) -> Run:
    one_step = "--optimizer sgd --lr 1e-6 --batch-size 1 --max-update 1 --disable-validation"
    training = f"{model_flags(preset, stock=stock)} {one_step} --distributed-world-size 1"
    measure("fairseq-train", data, "--save-dir", folder, flags=training)
    command = "fairseq-generate", data, "--path", folder / "checkpoint_last.pt"
    if stock:  # it cannot load even its own checkpoints otherwise
        return measure(*command, flags=flags, TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD="1")
    return measure(*command, "--user-dir", USER_DIR, flags=flags)


def _search_speed(run: Run) -> float:
    return float(re.findall(r"([\d.]+) tokens/s", run.output)[-1])


def _bleu(run: Run, reference: Path, folder: Path) -> float:
    (folder / "out").write_text(run.output, encoding="utf-8")
    return json.loads(measure("priormt", "score", folder / "out", reference, "--json").output)[
        "bleu"
    ]


if __name__ == "__main__":
    typer.run(main)
