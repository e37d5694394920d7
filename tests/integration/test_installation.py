"""The scripts and commands as new processes, started from elsewhere."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.commands import ROOT, USER_DIR, Command, run
from tests.integration.jobs import train


def shell(*command, cwd):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "PRIORMT_VENV": sys.prefix}
    result = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[-4000:]
    return result.stdout


def test_the_quick_start_runs_the_whole_job_and_can_be_run_again(teacher, tmp_path):
    folder = tmp_path / "my run"
    tiny = [
        "--encoder-layers",
        "1",
        "--decoder-layers",
        "1",
        "--encoder-embed-dim",
        "32",
        "--max-update",
        "20",
    ]
    command = ROOT / "scripts/quickstart.sh", "--lm", teacher, "--out", folder, "--", *tiny
    first = shell(*command, cwd=tmp_path)
    trained = (folder / "checkpoints/checkpoint_last.pt").stat().st_mtime
    assert "BLEU" in first and "chrF" in first
    assert shell(*command, cwd=tmp_path).splitlines()[-3:] == first.splitlines()[-3:]
    assert (folder / "checkpoints/checkpoint_last.pt").stat().st_mtime == trained
    with pytest.raises(AssertionError, match="has finished with other flags"):
        shell(*command, "--prior-lambda", "0", cwd=tmp_path)
    reference = folder / "data-bin/raw/test.en"
    scores = shell(ROOT / "scripts/score.sh", reference, reference, "--json", cwd=tmp_path)
    assert json.loads(scores)["bleu"] == pytest.approx(100)


@pytest.mark.parametrize("way", ["symlink", "copy named priormt"])
def test_a_checkpoint_made_one_way_loads_the_other_way(way, data, tmp_path):
    if way == "symlink":
        (user_dir := tmp_path / "my_extension").symlink_to(USER_DIR)
    else:
        user_dir = shutil.copytree(USER_DIR, tmp_path / "priormt")
    shell(*map(str, train(data, tmp_path, "--prior-lambda 0", user_dir=user_dir)), cwd=data)
    assert (
        run("priormt", "translate", tmp_path / "checkpoint_last.pt", stdin="本").stdout.count("\n")
        == 1
    )
    assert Path(run("priormt", "user-dir").stdout.strip(), "tasks").is_dir()


def test_doctor_reports_and_says_what_to_do(teacher):
    assert "PROBLEM" not in run("priormt", "doctor", "--lm", teacher).stdout
    result = Command("priormt", "doctor", "--lm", "no/such-model").wait()
    assert result.status == 1
    assert all(
        word in result.stdout for word in ("fairseq", "devices", "precision", "hf auth login")
    )
