"""kill -9 at an awkward moment, then the same command again."""

import time

from tests.commands import Command, run
from tests.integration.jobs import assert_same_weights, prepare, train


def kill_when(command, folder, pattern):
    running = Command(*command)
    while running.process.is_alive() and not any(folder.glob(pattern)):
        time.sleep(0.002)
    running.process.kill()
    assert running.wait().status == -9


def test_prepare(corpus, data, teacher, tmp_path):
    command = prepare(corpus, tmp_path / "bin", f"--lm {teacher} --source-vocab-size 450")
    kill_when(command, tmp_path, ".partial.bin/encoded/train.en")
    assert not (tmp_path / "bin").exists()
    run(*command)
    for binary in data.glob("*.ja-en.*"):
        assert (tmp_path / "bin" / binary.name).read_bytes() == binary.read_bytes()


def test_cache_building_and_training_end_at_the_weights_of_an_unbroken_run(data, tmp_path):
    flags = (
        "--dropout 0.2 --max-update 60 --save-interval-updates 7 --num-workers 1 "
        "--lr-scheduler polynomial_decay --warmup-updates 10"
    )
    command = train(data, tmp_path / "broken", f"{flags} --prior-cache-dir {tmp_path}/cache")
    kill_when(command, tmp_path, "cache/*/0000004096.lock")
    kill_when(command, tmp_path, "broken/checkpoint_*_14.pt")
    kill_when(command, tmp_path, "broken/checkpoint_*_35.pt*")
    assert "Loaded checkpoint" in run(*command).stdout
    run(*train(data, tmp_path / "whole", flags))
    assert_same_weights(tmp_path / "broken", tmp_path / "whole")


def test_export(checkpoint, exported, tmp_path):
    command = "priormt", "export", checkpoint, tmp_path / "model"
    kill_when(command, tmp_path, ".partial.model")
    assert not (tmp_path / "model").exists()
    run(*command)
    assert (tmp_path / "model/model.bin").read_bytes() == (exported / "model.bin").read_bytes()
