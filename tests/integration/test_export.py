import shutil
import subprocess
import sys

import pytest

from priormt.decoding import Translator
from priormt.evaluation.scores import score
from tests.commands import refusal, run
from tests.integration.jobs import STOCK, train


@pytest.fixture(scope="module")
def japanese(corpus):
    return (corpus / "test.ja").read_text().splitlines()


@pytest.mark.parametrize(
    "flags",
    [
        "--max-relative-position 3",
        "--relative-values --max-relative-position 2 --activation-fn gelu --decoder-layers 2",
        "--positions absolute --decoder-embed-dim 48 --decoder-attention-heads 3",
    ],
)
def test_greedy_output_equals_the_checkpoints(flags, data, japanese, tmp_path):
    run(*train(data, tmp_path, f"{flags} --prior-lambda 0 --max-update 100 --disable-validation"))
    checkpoint = tmp_path / "checkpoint_last.pt"
    run("priormt", "export", checkpoint, tmp_path / "model")
    expected = Translator(checkpoint, beam=1, cpu=True).translate(japanese)
    assert Translator(tmp_path / "model", beam=1, cpu=True).translate(japanese) == expected
    assert len(set(expected)) > 5


def test_beam_search_agrees_and_int8_is_smaller(
    checkpoint, exported, generated, japanese, tmp_path
):
    run("priormt", "export", checkpoint, tmp_path / "int8", "--int8")
    for folder, least in ((exported, 95), (tmp_path / "int8", 80)):
        assert score(Translator(folder).translate(japanese), [generated.records("D")]).bleu > least
    assert (tmp_path / "int8/model.bin").stat().st_size < (
        exported / "model.bin"
    ).stat().st_size / 2


@pytest.mark.parametrize("verb", ["translate", "score", "--help"])
def test_light_commands_load_no_heavy_library(verb, exported, corpus):
    arguments = {"translate": [exported], "score": [corpus / "test.en"] * 2, "--help": []}[verb]
    command = [sys.executable, "-X", "importtime", "-m", "priormt", verb, *arguments]
    result = subprocess.run(command, input="本\n", capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported and result.stdout.strip()
    assert not imported & {"torch", "fairseq", "transformers"}


@pytest.mark.parametrize(
    ("flags", "message"),
    [("--positions both", "--positions both"), (STOCK, "only transformer_relpos")],
)
def test_a_model_that_cannot_be_exported_faithfully_is_refused(flags, message, data, tmp_path):
    run(*train(data, tmp_path, f"{flags} --max-update 1"))
    assert message in refusal(
        "priormt", "export", tmp_path / "checkpoint_last.pt", tmp_path / "model"
    )
    assert not (tmp_path / "model").exists()


def test_existing_damaged_and_newer_folders(checkpoint, exported, tmp_path):
    folder = shutil.copytree(exported, tmp_path / "model")
    assert "--overwrite" in refusal("priormt", "export", checkpoint, folder)
    (folder / "model.bin").write_bytes((folder / "model.bin").read_bytes()[:5000])
    assert "export it again" in refusal("priormt", "translate", folder)
    (folder / "export.json").write_text('{"format": 2}')
    assert "upgrade priormt" in refusal("priormt", "translate", folder)
    assert "not an exported model" in refusal("priormt", "translate", tmp_path)
    run("priormt", "export", checkpoint, folder, "--overwrite")
    assert (folder / "model.bin").read_bytes() == (exported / "model.bin").read_bytes()
