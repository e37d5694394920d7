import csv
import io
import json

import numpy as np
import pytest

from tests.commands import refusal, run
from tests.teachers import make_encoder


@pytest.fixture(scope="module")
def folder(tmp_path_factory, corpus, english):
    """Ratings that only reading can predict: whether a text says "the"."""
    folder = tmp_path_factory.mktemp("estimate")
    make_encoder(folder / "encoder", english)
    japanese = (corpus / "train.ja").read_text().splitlines()
    with (folder / "rated.csv").open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, delimiter=";")
        writer.writerows([["source", "text", "rating"], ["", "", "0"], ['"a"\nb; c', "NA", ""]])
        for row, (source, text) in enumerate(zip(japanese[:200], english, strict=False)):
            writer.writerow([source, f"{('the', 'cat')[row % 2]} {text}", ("7,5", "2,5")[row % 2]])
    flags = "--text text --context source --target rating --backbone encoder --lr 1e-2 --epochs 6"
    run("priormt", "estimate", "train", "rated.csv", *flags.split(), "--out", "model", cwd=folder)
    (folder / "encoder").rename(folder / "gone")
    return folder


def test_predictions_follow_the_rows_and_the_ratings(folder):
    output = run("priormt", "estimate", "predict", "model", "rated.csv", cwd=folder).stdout
    header, *rows = csv.reader(io.StringIO(output), delimiter=";")
    assert header == ["source", "text", "rating", "pred_rating"]
    assert [row[:3] for row in rows[:2]] == [["", "", "0"], ['"a"\nb; c', "NA", ""]]
    predictions = np.array([float(row[3]) for row in rows[2:]])
    assert np.abs(predictions - [7.5, 2.5] * 100).mean() < 1
    endings = {path.suffix for path in (folder / "model").rglob("*.*")}
    assert endings == {".json", ".safetensors", ".tsv"}
    assert "MCRMSE" in run("priormt", "estimate", "test", "model", "rated.csv", cwd=folder).stdout


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--text txt --target rating", "its first row has source, text, rating"),
        ("--text text --target source", "row 2 below the header"),
        ("--text text --target rating --feature rating", "both a target and an input"),
    ],
)
def test_wrong_columns_are_named(folder, flags, message):
    command = "priormt", "estimate", "train", "rated.csv", "--out", "other"
    assert message in refusal(*command, *flags.split(), cwd=folder)


def test_it_serves_reranking_abstention_and_cleaning(tmp_path, folder, corpus, exported):
    def stored(name, *command):
        run("priormt", *command, "--estimator", folder / "model", cwd=tmp_path)
        settings = json.loads((tmp_path / name).read_text())
        return np.abs(settings.get("classifier", settings)["weights"]["estimator"]).max()

    fit = exported, "--fit", corpus / "dev"
    assert stored("m.json", "rerank", *fit, "--mix", "m.json") > 0
    assert stored("c.json", "abstain", *fit, "--calibration", "c.json") > 0
    clean = "clean", "-s", "ja", "-t", "en", "--pref", corpus / "train"
    assert stored("out/clean.json", *clean, "--out", "out") > 0
