import pytest

from tests.commands import run
from tests.integration.jobs import generate, prepare, train


@pytest.fixture(scope="session")
def data(tmp_path_factory, corpus, teacher):
    folder = tmp_path_factory.mktemp("data") / "データ bin"
    run(*prepare(corpus, folder, f"--lm {teacher} --source-vocab-size 450"))
    return folder


@pytest.fixture(scope="session")
def training(tmp_path_factory, data):
    """A run that learns enough of the sample to translate much of it."""
    folder = tmp_path_factory.mktemp("training")
    flags = (
        "--prior-lambda 0.02 --max-update 450 --lr-scheduler polynomial_decay --warmup-updates 30 "
        "--validate-interval 8 --save-interval 8 --best-checkpoint-metric bleu "
        f"--keep-best-checkpoints 3 --store-ema --ema-decay 0.9 --tensorboard-logdir {folder}/board"
    )
    result = run(*train(data, folder, flags))
    (folder / "train.log").write_text(result.stdout)
    return folder, result


@pytest.fixture(scope="session")
def checkpoint(training):
    return training[0] / "checkpoint_last.pt"


@pytest.fixture(scope="session")
def generated(data, checkpoint):
    return run(*generate(data, checkpoint))


@pytest.fixture(scope="session")
def exported(tmp_path_factory, checkpoint):
    folder = tmp_path_factory.mktemp("exported") / "model"
    run("priormt", "export", checkpoint, folder)
    return folder


@pytest.fixture(scope="session")
def ordinary_data(tmp_path_factory, data):
    """The same encoded text through fairseq-preprocess alone, with dictionaries of its own."""
    folder = tmp_path_factory.mktemp("ordinary")
    splits = [f"--{split}pref={data / 'encoded' / split}" for split in ("train", "valid", "test")]
    run("fairseq-preprocess", "-s", "ja", "-t", "en", *splits, "--destdir", folder)
    return folder
