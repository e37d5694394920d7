"""Run with `scripts/test.sh -m cuda`."""

import pytest
import torch

from priormt.decoding import Translator
from tests.commands import run
from tests.integration.jobs import assert_same_weights, prepare, train
from tests.teachers import LLAMA_1B, make_teacher

pytestmark = pytest.mark.cuda
ONE_GPU = "--distributed-world-size 1"
FP32 = f"{ONE_GPU} --precision fp32"
SGD = "--optimizer sgd --lr 0.1"


def total_loss(result):
    return result.logged("valid")[-1]["total_loss"]


@pytest.mark.parametrize("flags", ["--precision fp32", "--precision bf16", "--fp16", "--amp"])
def test_each_precision_follows_the_cpu(flags, data, tmp_path):
    steady = "--lr 1e-3 --fp16-init-scale 4"
    on_gpu = run(*train(data, tmp_path / "gpu", steady, device=f"{ONE_GPU} {flags}"))
    on_cpu = run(*train(data, tmp_path / "cpu", steady))
    assert total_loss(on_gpu) == pytest.approx(total_loss(on_cpu), rel=0.03)


def test_resuming_and_the_live_teacher_reach_the_same_weights(data, tmp_path):
    for name, flags in (
        ("whole", ""),
        ("live", "--prior-live"),
        ("resumed", "--max-update 3"),
        ("resumed", ""),
    ):
        run(*train(data, tmp_path / name, f"{SGD} {flags}", device=FP32))
    assert_same_weights(tmp_path / "resumed", tmp_path / "whole", 1e-4)
    assert_same_weights(tmp_path / "live", tmp_path / "whole", 1e-4)


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")
def test_the_default_ddp_backend_resumes_and_matches_one_gpu(data, tmp_path):
    for updates in (3, 6):
        flags = f"{SGD} --max-update {updates} --distributed-world-size 2"
        run(*train(data, tmp_path / "two", flags, device=FP32))
    run(*train(data, tmp_path / "one", f"{SGD} --update-freq 2", device=FP32))
    assert_same_weights(tmp_path / "two", tmp_path / "one", 1e-4)


def test_decoding_equals_the_cpus(checkpoint, exported, corpus):
    lines = (corpus / "test.ja").read_text().splitlines()
    expected = Translator(checkpoint, beam=1, cpu=True).translate(lines)
    assert Translator(checkpoint, beam=1).translate(lines) == expected
    assert Translator(exported, beam=1).translate(lines) == expected


def test_a_teacher_of_llama_3_2_1bs_shape_and_vocabulary(corpus, english, tmp_path):
    teacher = make_teacher(tmp_path / "llama", english, style="merging", **LLAMA_1B)
    run(*prepare(corpus, tmp_path / "bin", f"--lm {teacher} --full-vocab"))
    cached, live = (
        run(*train(tmp_path / "bin", tmp_path, f"--no-save {flags}", device=f"{ONE_GPU} --fp16"))
        for flags in ("", "--prior-live")
    )
    assert total_loss(cached) == pytest.approx(total_loss(live), rel=0.02)
