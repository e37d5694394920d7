"""Command lines that the integration tests share."""

import torch

from priormt.checkpoints import read_checkpoint
from tests.commands import USER_DIR

SHAPE = (
    "--encoder-layers 1 --decoder-layers 1 --encoder-embed-dim 32 --decoder-embed-dim 32 "
    "--encoder-ffn-embed-dim 64 --decoder-ffn-embed-dim 64 "
    "--encoder-attention-heads 2 --decoder-attention-heads 2"
)
TRAINING = (
    "--label-smoothing 0.1 "
    "--optimizer adam --lr 1e-2 --max-tokens 600 --max-update 6 --dropout 0 --num-workers 0 "
    "--log-format json --no-epoch-checkpoints"
)
OURS = "--arch transformer_relpos_small --criterion lm_prior_cross_entropy"
STOCK = "--arch transformer --criterion label_smoothed_cross_entropy"


def prepare(corpus, destdir, flags="", *, languages="-s ja -t en"):
    files = (
        "--trainpref",
        corpus / "train",
        "--validpref",
        corpus / "dev",
        "--testpref",
        corpus / "test",
    )
    return ["priormt", "prepare", *files, "--destdir", destdir, *f"{languages} {flags}".split()]


def train(data, save_dir, flags="", *, user_dir=USER_DIR, device="--cpu --precision fp32"):
    """Later flags override earlier ones."""
    extension = ["--user-dir", user_dir, *f"{OURS} {device}".split()] if user_dir else ["--cpu"]
    return [
        "fairseq-train",
        data,
        "--save-dir",
        save_dir,
        *extension,
        *f"{SHAPE} {TRAINING} {flags}".split(),
    ]


def generate(data, checkpoint, flags="", *, command="fairseq-generate"):
    return [command, data, "--user-dir", USER_DIR, "--path", checkpoint, "--cpu", *flags.split()]


def is_spare(name):
    """fairseq 0.12.2's Transformer has unused parameters, and one uninitialised buffer."""
    return name.endswith(("_weight", "_bias", "_float_tensor"))


def weights(save_dir):
    stored = read_checkpoint(save_dir / "checkpoint_last.pt")["model"]
    return {name: weight for name, weight in stored.items() if not is_spare(name)}


def assert_same_weights(first, second, tolerance=0.0):
    torch.testing.assert_close(weights(first), weights(second), atol=tolerance, rtol=0)


def edited(checkpoint, destination, edit):
    state = torch.load(checkpoint)
    edit(state)
    torch.save(state, destination)
    return destination
