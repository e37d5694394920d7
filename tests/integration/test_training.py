import json
import shutil

import pytest
import torch

from priormt.checkpoints import read_checkpoint
from priormt.modules.precision import has_fast_bf16
from tests.commands import refusal, run
from tests.integration.jobs import STOCK, assert_same_weights, generate, prepare, train, weights

# Unlike Adam, it does not blow rounding errors up, and it shows a gradient's scale.
SGD = "--optimizer sgd --lr 0.1"


def test_the_main_job_learns_to_translate(generated, corpus, tmp_path):
    (tmp_path / "out.txt").write_text(generated.stdout)
    scores = run("priormt", "score", tmp_path / "out.txt", corpus / "test.en", "--json")
    assert json.loads(scores.stdout)["bleu"] > 50


def test_logs_the_terms_apart_and_the_teachers_fit(training):
    folder, result = training
    last = result.logged("valid")[-1]
    assert last["nll_loss"] < last["loss"] < last["total_loss"]
    assert last["total_loss"] == pytest.approx(last["loss"] + 0.02 * 2**2 * last["kl"], abs=2e-3)
    assert "teacher on dev: perplexity" in result.stdout
    assert list(folder.glob("board/valid/events*"))


def test_validation_bleu_is_the_score_of_real_text(training, data, checkpoint, corpus):
    output = run(*generate(data, checkpoint, "--gen-subset valid")).stdout
    scores = json.loads(
        run("priormt", "score", "-", corpus / "dev.en", "--json", stdin=output).stdout
    )
    assert training[1].logged("valid")[-1]["bleu"] == round(scores["bleu"], 2)


@pytest.mark.parametrize("direction", ["forward", "reverse"])
def test_a_larger_lambda_pulls_the_model_to_the_teacher(direction, data, tmp_path):
    def final_kl(weight):
        flags = f"--prior-lambda {weight} --prior-kl {direction} --max-update 30 --no-save"
        return run(*train(data, tmp_path, flags)).logged("valid")[-1]["kl"]

    assert final_kl(5) < 0.7 * final_kl(0.01)


@pytest.mark.parametrize("arch", ["transformer_relpos_small", "transformer"])
def test_lambda_zero_is_the_stock_criterion_and_loads_no_teacher(arch, data, tmp_path):
    ours = run(
        *train(data, tmp_path / "a", f"{SGD} --arch {arch} --prior-lambda 0 --prior-model gone")
    )
    stock = run(*train(data, tmp_path / "b", f"{SGD} {STOCK} --arch {arch}"))
    assert_same_weights(tmp_path / "a", tmp_path / "b", 1e-5)
    assert ours.logged("valid")[-1]["loss"] == stock.logged("valid")[-1]["loss"]


def test_the_prior_works_with_a_model_that_shows_only_logits(data, tmp_path):
    command = ["fairseq-train", data, "--user-dir", "user_dir", "--cpu", "--no-save"]
    flags = (
        "--arch lstm --encoder-embed-dim 16 --decoder-embed-dim 16 --decoder-out-embed-dim 16 "
        "--criterion lm_prior_cross_entropy --optimizer adam --lr 3e-2 --max-tokens 600 "
        "--max-epoch 2 --log-format json"
    )
    first, second = run(*command, *flags.split()).logged("train")
    assert second["total_loss"] < first["total_loss"]
    assert second["kl"] > 0


def test_the_cache_equals_the_live_teacher_over_shards_and_upsampling(corpus, data, tmp_path):
    first, second, text = tmp_path / "a", tmp_path / "b", shutil.copytree(corpus, tmp_path / "text")
    for language in ("ja", "en"):
        shutil.copy(text / f"test.{language}", text / f"train.{language}")
    run(*prepare(text, first), "--vocab-from", data)
    shutil.copytree(data, second)
    for part in first.glob("valid.*"):  # fairseq appends train1 to train
        shutil.copy(part, first / part.name.replace("valid", "train1"))

    flags = f"{SGD} --upsample-primary 3 --max-update 0 --max-epoch 3"
    cache = f"--prior-cache-dir {tmp_path}/cache --num-workers 1"
    cached = run(*train(f"{first}:{second}", tmp_path / "cached", f"{flags} {cache}"))
    live = run(*train(f"{first}:{second}", tmp_path / "live", f"{flags} --prior-live"))

    assert len(list((tmp_path / "cache").iterdir())) == 3
    assert not (first / "prior-cache").exists()
    assert_same_weights(tmp_path / "cached", tmp_path / "live", 1e-4)
    for found, expected in zip(cached.logged("valid"), live.logged("valid"), strict=True):
        assert found["kl"] == pytest.approx(expected["kl"], abs=2e-3)


def test_a_stock_model_on_ordinary_data_trains_as_without_the_user_dir(ordinary_data, tmp_path):
    flags = f'{STOCK} --dropout 0.1 --eval-bleu --eval-bleu-args {{"max_len_b":5}}'
    run(*train(ordinary_data, tmp_path / "with", flags, device="--cpu"))
    run(*train(ordinary_data, tmp_path / "without", flags, user_dir=None))
    assert_same_weights(tmp_path / "with", tmp_path / "without")
    output = run(*generate(ordinary_data, tmp_path / "without/checkpoint_last.pt", "--max-len-b 5"))
    assert output.records("D") == output.records("H") != []


def test_the_prior_needs_the_teachers_tokens(corpus, ordinary_data, teacher, tmp_path):
    by_hand = run(*train(ordinary_data, tmp_path / "ok", f"--prior-model {teacher}"))
    assert by_hand.logged("valid")[-1]["kl"] > 0
    run(*prepare(corpus, tmp_path / "bin"))
    assert "--lm MODEL" in refusal(*train(tmp_path / "bin", tmp_path))
    assert f"--lm {teacher}" in refusal(
        *train(tmp_path / "bin", tmp_path, f"--prior-model {teacher}")
    )
    assert "--vocab-from" in refusal(*train(f"{ordinary_data}:{tmp_path}/bin", tmp_path))


def test_precision_is_decided_here_and_bf16_stays_close(data, tmp_path):
    losses = {}
    for precision in ("fp32", "bf16", "auto"):
        result = run(*train(data, tmp_path / precision, f"{SGD} --precision {precision}"))
        losses[precision] = result.logged("valid")[-1]["total_loss"]
    assert losses["bf16"] == pytest.approx(losses["fp32"], rel=0.02)
    assert_same_weights(tmp_path / "auto", tmp_path / ("bf16" if has_fast_bf16("cpu") else "fp32"))
    assert not all(map(torch.equal, *(weights(tmp_path / p).values() for p in ("fp32", "bf16"))))


@pytest.mark.parametrize("flag", ["--fp16", "--memory-efficient-fp16", "--amp"])
def test_fairseqs_half_precision_flags_run_on_the_cpu(flag, data, tmp_path):
    flags = "--fp16-init-scale 1 --fp16-no-flatten-grads --lr 1e-3"
    result = run(*train(data, tmp_path, f"{flag} {flags}", device="--cpu"))
    plain = run(*train(data, tmp_path / "plain", flags))
    assert result.logged("valid")[-1]["kl"] == pytest.approx(
        plain.logged("valid")[-1]["kl"], rel=0.03
    )


def test_muon_resumes_to_the_same_weights(data, tmp_path):
    for folder, updates in (("whole", 6), ("resumed", 3), ("resumed", 6)):
        flags = f"--optimizer muon --weight-decay 0.1 --prior-lambda 0 --max-update {updates}"
        run(*train(data, tmp_path / folder, flags))
    assert_same_weights(tmp_path / "whole", tmp_path / "resumed")


def test_muon_trains_a_stock_model_and_in_fp16(data, tmp_path):
    flags = f"{STOCK} --optimizer muon --fp16-init-scale 1"
    half = run(*train(data, tmp_path, flags, device="--cpu --fp16")).logged("valid")[-1]
    full = run(*train(data, tmp_path / "full", flags)).logged("valid")[-1]
    assert half["loss"] == pytest.approx(full["loss"], rel=0.03)


def test_early_stopping_on_bleu_stops_and_keeps_the_best(data, checkpoint, tmp_path):
    # The learning rate climbs until it ruins a good model.
    flags = (
        f"--finetune-from-model {checkpoint} --best-checkpoint-metric bleu --patience 2 "
        "--lr 0.3 --lr-scheduler inverse_sqrt --warmup-updates 200 --max-update 200"
    )
    result = run(*train(data, tmp_path, flags + " --prior-lambda 0.02"))
    scores = [epoch["bleu"] for epoch in result.logged("valid")]
    assert "early stop" in result.stdout
    kept = read_checkpoint(tmp_path / "checkpoint_best.pt")["extra_state"]["val_loss"]
    assert kept == max(scores) > max(scores[-1], 30)


def test_japanese_output_is_readable_and_scored_by_words(corpus, tmp_path):
    run(*prepare(corpus, tmp_path / "bin", "--target-vocab-size 450", languages="-s en -t ja"))
    flags = (
        "--prior-lambda 0 --max-update 120 --eval-bleu --validate-interval 99 --save-interval 99"
    )
    trained = run(*train(tmp_path / "bin", tmp_path, flags))
    output = run(*generate(tmp_path / "bin", tmp_path / "checkpoint_last.pt", "--gen-subset valid"))
    scores = run("priormt", "score", "-", corpus / "dev.ja", "--json", stdin=output.stdout)
    scores = json.loads(scores.stdout)
    assert all(line.endswith("。") and " " not in line for line in output.records("D"))
    assert "ja-mecab" in scores["bleu_signature"]
    assert trained.logged("valid")[-1]["bleu"] == round(scores["bleu"], 2) > 5
