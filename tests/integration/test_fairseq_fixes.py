"""One test for each item of user_dir/fairseq_fixes.py that no main-job test already pins.

The task's registration and the text classes are in test_decoding.py and test_prepare.py, the
broadcast in test_ranks.py, resumed batches in test_kills.py, BLEU as the best metric in
test_training.py, and Adam in unit/modules.
"""

import os
import shutil

import pytest
import torch
from fairseq import checkpoint_utils
from fairseq.file_io import PathManager
from fairseq.ngram_repeat_block import NGramRepeatBlock

import priormt.fairseq_fixes  # noqa: F401
from priormt.checkpoints import read_checkpoint
from tests.commands import refusal, run
from tests.integration.jobs import STOCK, assert_same_weights, edited, generate, train


def test_bf16_means_our_precision_not_a_tpu(data, tmp_path):
    run(*train(data, tmp_path / "theirs", "--bf16", device="--cpu"))
    run(*train(data, tmp_path / "ours", "--precision bf16"))
    assert_same_weights(tmp_path / "theirs", tmp_path / "ours")
    loaded = checkpoint_utils.load_checkpoint_to_cpu(str(tmp_path / "ours/checkpoint_last.pt"))
    assert loaded["cfg"].task.precision == "auto"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--restore-file checkpoint_lsat.pt", "checkpoint_lsat.pt does not exist"),
        ("--finetune-from-model gone.pt", "gone.pt is not a file"),
        ("--maximize-best-checkpoint-metric", "highest loss"),
        ("--fp16", "choose one"),
        ("--max-tokens 0", "batch size"),
        ("--lr-scheduler polynomial_decay --max-update 0", "--max-update"),
        ("--prior-tau 0", "--prior-tau > 0"),
        ("--encoder-attention-heads 5", "multiple of"),
        ("-s en -t ja", "prepared for ja-en"),
    ],
)
def test_misleading_flags_stop_with_the_reason(flags, message, data, tmp_path):
    assert message in refusal(*train(data, tmp_path, flags))


@pytest.mark.parametrize(
    ("flags", "message"),
    [("--decoder-layers 2", "size flags"), ("--optimizer sgd", "--reset-optimizer")],
)
def test_resuming_as_another_kind_of_run_says_what_differs(
    flags, message, data, checkpoint, tmp_path
):
    assert message in refusal(*train(data, tmp_path, f"--restore-file {checkpoint} {flags}"))


def test_interactive_reads_lines_as_every_other_command(data, checkpoint, generated, tmp_path):
    sources = generated.records("S")
    (tmp_path / "in").write_bytes(f"{sources[0]}\r\n猫\r犬\r\n{sources[1]}".encode("utf-16"))
    command = generate(data, checkpoint, command="fairseq-interactive")
    output = run(*command, "--input", tmp_path / "in", "--encoding", "utf-16")
    assert output.records("D")[::2] == generated.records("D")[:2]
    assert "limit of 4,096" in refusal(*command, stdin="猫" * 5000)


def test_a_checkpoint_with_a_pickled_payload_is_refused_not_run(data, checkpoint, tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    bad = edited(checkpoint, tmp_path / "bad.pt", lambda state: state.update(extra=Payload()))
    for command in (
        generate(data, bad),
        train(data, tmp_path, f"--restore-file {bad}"),
        ["priormt", "translate", bad],
        ["priormt", "export", bad, tmp_path / "model"],
        ["priormt", "average", bad, "--out", tmp_path / "mean.pt"],
    ):
        assert "could run code" in refusal(*command)
    assert not (tmp_path / "ran").exists()


def test_damaged_missing_and_newer_checkpoints(data, checkpoint, tmp_path):
    def make_newer(state):
        state["task_state"]["priormt"]["priormt.json"] = b'{"format": 2}'

    (tmp_path / "cut.pt").write_bytes(checkpoint.read_bytes()[:50_000])
    assert "damaged" in refusal(*generate(data, tmp_path / "cut.pt"))
    assert "not found" in refusal(*generate(data, tmp_path / "none.pt"))
    assert "upgrade" in refusal(
        *generate(data, edited(checkpoint, tmp_path / "new.pt", make_newer))
    )


def test_a_full_disk_is_named_and_spares_the_last_checkpoint(data, tmp_path):
    run(*train(data, tmp_path))
    before = (tmp_path / "checkpoint_last.pt").read_bytes()
    message = refusal(*train(data, tmp_path, "--max-update 8"), largest_file=200_000)
    assert "checkpoint_" in message and "File too large" in message
    assert (tmp_path / "checkpoint_last.pt").read_bytes() == before


def test_no_last_batch_is_dropped(generated, corpus, ordinary_data, tmp_path):
    sentences = len((corpus / "test.en").read_text().splitlines())
    assert sentences % 8
    assert len(generated.records("D")) == sentences
    run(*train(ordinary_data, tmp_path, STOCK))
    output = run(*generate(ordinary_data, tmp_path / "checkpoint_last.pt", "--max-len-b 3"))
    assert len(output.records("D")) == sentences
    assert "DEBUG" not in output.stderr and "Warning" not in output.stderr


def test_an_interrupted_copy_leaves_the_old_checkpoint(tmp_path, monkeypatch):
    def copy_half(_source, destination):
        destination.write_text("ne")
        raise KeyboardInterrupt

    (tmp_path / "last.pt").write_text("old")
    monkeypatch.setattr(shutil, "copyfile", copy_half)
    with pytest.raises(KeyboardInterrupt):
        PathManager.copy("best.pt", str(tmp_path / "last.pt"), overwrite=True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_the_moving_average_keeps_a_stock_models_final_norms(data, tmp_path):
    flags = f"{STOCK} --encoder-normalize-before --decoder-normalize-before --store-ema"
    run(*train(data, tmp_path, flags))
    state = read_checkpoint(tmp_path / "checkpoint_last.pt")
    assert (
        "encoder.layer_norm.weight" in state["extra_state"]["ema"].keys() == state["model"].keys()
    )
    assert "--ema-decay" in refusal(
        "priormt", "average", tmp_path, "--ema", "--out", tmp_path / "e.pt"
    )


@pytest.mark.parametrize("size", [1, 2, 4])
def test_exactly_the_tokens_that_would_repeat_an_ngram_are_blocked(size):
    pad, end, rows, types = 1, 2, 6, 7
    words = torch.randint(4, types, (rows, 30), generator=torch.Generator().manual_seed(1))
    tokens = torch.full((rows, 40), pad)
    tokens[:, 0] = end
    for step in range(30):
        tokens[:, 1 : step + 1] = words[:, :step]
        log_probs = NGramRepeatBlock(size)(tokens, torch.zeros(rows, types), 2, 3, step)
        for output, row in zip(words[:, :step].tolist(), log_probs, strict=True):
            seen = [output[start : start + size] for start in range(step - size + 1)]
            assert row.isinf().tolist() == [[*output, new][-size:] in seen for new in range(types)]
