"""Small translation models that each leave out one fold of a corpus, to judge that fold."""

import re
import subprocess
import sys
import zlib
from collections.abc import Sequence
from pathlib import Path

from tqdm import tqdm

from ..decoding import Translator
from ..errors import UserError
from ..text.codec import Side
from ..text.lines import paths_to_write, write_pairs
from ..text.prepare import NewVocabularies, PairLimits, prepare
from .surface import MAX_CHARACTERS, Pair

LANGUAGES = "source", "target"
MAX_TRAINING_PAIRS = 100_000
PAIRS_AT_ONCE = 5_000
TRAINING = """
    --arch transformer_relpos --encoder-layers 2 --decoder-layers 2 --encoder-embed-dim 128
    --encoder-ffn-embed-dim 256 --encoder-attention-heads 4
    --criterion lm_prior_cross_entropy --prior-lambda 0 --label-smoothing 0.1 --clip-norm 1
    --optimizer muon --lr 1e-2 --weight-decay 0.1 --lr-scheduler polynomial_decay
    --max-tokens 1500 --disable-validation --no-epoch-checkpoints --no-save-optimizer-state
    --log-format simple --log-interval 10 --num-workers 0 --distributed-world-size 1
"""


def train_model(pairs: Sequence[Pair], folder: Path, updates: int, *, cpu: bool) -> Translator:
    pairs = pairs[:: len(pairs) // MAX_TRAINING_PAIRS + 1]
    for split, chosen in (("train", pairs), ("valid", pairs[:1])):
        write_pairs(paths_to_write(folder / split, LANGUAGES, overwrite=True), chosen)
    prepare(
        {split: folder / split for split in ("train", "valid")},
        folder / "data",
        NewVocabularies(Side(LANGUAGES[0], lowercase=True), Side(LANGUAGES[1], lowercase=True)),
        limits=PairLimits(),
    )
    command = [sys.executable, "-u", "-m", "fairseq_cli.train", folder / "data", *TRAINING.split()]
    command += ["--user-dir", Path(__file__).parents[1], "--save-dir", folder, *["--cpu"] * cpu]
    command += [f"--max-update={updates}", f"--warmup-updates={updates // 10}"]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process,  # type: ignore[arg-type]
        tqdm(desc="training", total=updates, unit=" updates", disable=None) as progress,
    ):
        for line in process.stdout or ():
            if done := re.search(r"num_updates=(\d+)", line):
                progress.update(int(done[1]) - progress.n)
    if process.returncode:
        raise UserError("fairseq-train failed, as shown above; leave out --neural")
    return Translator(folder / "checkpoint_last.pt", cpu=cpu)


def model_features(
    model: Translator, pairs: Sequence[Pair], others: Sequence[str]
) -> list[dict[str, float]]:
    """A target that follows from its source is likelier after it than after some other one."""
    rows = []
    for first in tqdm(
        range(0, len(pairs), PAIRS_AT_ONCE), "scoring", unit=" batches", disable=None
    ):
        batch = pairs[first : first + PAIRS_AT_ONCE]
        sources, targets = ([pair[side][:MAX_CHARACTERS] for pair in batch] for side in (0, 1))
        decoys = [
            others[zlib.crc32(line.encode()) % len(others)][:MAX_CHARACTERS] for line in targets
        ]
        for own, other in zip(
            model.log_probs(sources, targets), model.log_probs(decoys, targets), strict=True
        ):
            gain = sum(own) - sum(other)
            rows.append(
                {
                    "mean_log_prob": sum(own) / len(own),
                    "end_log_prob": own[-1],
                    "mean_gain": gain / len(own),
                    "gain": gain / len(own) ** 0.5,
                }
            )
    return rows
