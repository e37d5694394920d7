import gzip
import json
import shlex
import shutil

import pytest

from priormt.text.pipeline import TextPipeline
from tests.commands import refusal, run
from tests.integration.jobs import prepare


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".log")
    kept = (path for path in files if "prior-cache" not in path.parts)
    return {str(path.relative_to(folder)): path.read_bytes() for path in kept}


def lines(path):
    return path.read_bytes().decode().split("\n")[:-1]


def decoded(folder, split):
    text = TextPipeline.load(folder)
    sides = (
        [each.codec.decode(line.split()) for line in lines(folder / f"encoded/{split}.{language}")]
        for each, language in zip((text.source, text.target), text.languages, strict=True)
    )
    return list(zip(*sides, strict=True))


@pytest.fixture
def own(corpus, tmp_path):
    return shutil.copytree(corpus, tmp_path / "私の text")


def change_lines(path, changes):
    path.write_bytes("".join(changes.get(i, x) + "\n" for i, x in enumerate(lines(path))).encode())


def test_the_shown_command_gives_the_same_data_with_stock_fairseq(teacher, tmp_path):
    folder = tmp_path / "sample bin"
    output = run("priormt", "prepare", "--corpus", "sample", "--lm", teacher, "--destdir", folder)
    prepared = contents(folder)
    for binary in folder.glob("*.ja-en.*"):
        binary.unlink()
    run(*shlex.split(output.stdout.splitlines()[-1]))
    assert contents(folder) == prepared


def test_files_as_people_save_them_give_the_same_data_bin(own, data, teacher, tmp_path):
    for path in list(own.iterdir()):
        saved = path.read_text().replace("\n", "\r\n").rstrip().encode("cp932")
        path.with_name(path.name + ".gz").write_bytes(gzip.compress(saved))
        path.unlink()
    command = prepare(own, tmp_path / "bin", f"--lm {teacher} --source-vocab-size 450")
    assert "dev.ja.gz, line 1" in refusal(*command)
    run(*command, "--encoding", "shift_jis")
    assert contents(tmp_path / "bin") == contents(data)


def test_only_training_pairs_are_dropped_and_none_is_shifted(own, tmp_path):
    expected = list(zip(lines(own / "train.ja"), lines(own / "train.en"), strict=True))
    change_lines(own / "train.ja", {1: "猫\r犬", 3: "\u3000", 5: "長い " * 200})
    change_lines(own / "train.en", {8: "cat\rdog\u2028cow", 4: ""})
    change_lines(own / "test.ja", {0: "", 1: "長い" * 200})
    expected[1], expected[8] = ("猫 犬", expected[1][1]), (expected[8][0], "cat dog cow")
    del expected[3:6]

    result = run(*prepare(own, tmp_path / "bin", "--max-length 40"))

    assert "797 pairs; dropped 2 with a blank side; dropped 1 over --max-length 40" in result.stderr
    assert decoded(tmp_path / "bin", "train") == expected
    assert [source for source, _ in decoded(tmp_path / "bin", "test")] == lines(own / "test.ja")
    assert lines(tmp_path / "bin/raw/test.en") == lines(own / "test.en")


def test_the_dictionary_is_narrow_unless_asked(corpus, data, teacher, tmp_path):
    (tmp_path / "more.en").write_text("No penguins.\n")
    run(*prepare(corpus, tmp_path / "more", f"--lm {teacher} --vocab-text {tmp_path}/more.en"))
    run(*prepare(corpus, tmp_path / "full", f"--lm {teacher} --full-vocab --lm-source"))
    narrow, more, full = map(TextPipeline.load, (data, tmp_path / "more", tmp_path / "full"))
    assert "Ġpenguins" in set(more.target.symbols) - set(narrow.target.symbols)
    assert "Ġproblems" in set(full.target.symbols) - set(more.target.symbols)
    assert len(full.target.symbols) > len(full.target.codec.subwords.pieces)
    assert full.source.symbols == full.target.symbols


@pytest.mark.parametrize("origin", ["data", "checkpoint"])
def test_vocab_from_keeps_the_ids_and_spells_new_text(origin, own, data, tmp_path, request):
    change_lines(own / "train.en", {0: "Zebras in 𠮷田 🙂"})
    run(
        *prepare(own, tmp_path / "bin", languages=""),
        "--vocab-from",
        request.getfixturevalue(origin),
    )
    assert TextPipeline.load(tmp_path / "bin").has_same_ids(TextPipeline.load(data))
    assert decoded(tmp_path / "bin", "train")[0][1] == "Zebras in 𠮷田 🙂"


def test_text_options_are_stored_with_the_data(own, tmp_path):
    change_lines(own / "test.ja", {0: "母 は 本 を 読み ます 。"})
    change_lines(own / "test.en", {0: "It's a Book."})
    run(
        *prepare(
            own, tmp_path / "bin", "--lowercase --moses --remove-spaces", languages="-s en -t ja"
        )
    )
    text = TextPipeline.load(tmp_path / "bin")
    assert text.source.side.normalise("It's a Book.") == "it 's a book ."
    assert decoded(tmp_path / "bin", "test")[0] == ("it's a book.", "母は本を読みます。")
    assert lines(tmp_path / "bin/raw/test.ja")[0] == "母は本を読みます。"


def test_a_failed_run_costs_nothing_and_nothing_is_replaced_unasked(own, data, tmp_path):
    folder = shutil.copytree(data, tmp_path / "bin")
    assert "--overwrite" in refusal(*prepare(own, folder))
    assert "holds other files" in refusal(*prepare(own, data.parent, "--overwrite"))
    assert "inside" in refusal(*prepare(own, own, "--overwrite"))
    assert "File too large" in refusal(*prepare(own, folder, "--overwrite"), largest_file=20_000)
    (own / "train.en").write_text("One line.\n")
    message = refusal(*prepare(own, folder, "--overwrite"))
    assert "has 800 lines" in message and "has 1;" in message
    assert contents(folder) == contents(data)
    assert not list(tmp_path.glob(".partial*"))


def test_overwriting_replaces_the_data_but_keeps_what_else_was_put_there(corpus, data, tmp_path):
    folder = shutil.copytree(data, tmp_path / "bin")
    (folder / "checkpoints").mkdir()
    (folder / "checkpoints/best.pt").write_text("hours of work")
    run(*prepare(corpus, folder, "--overwrite", languages="-s en -t ja"))
    assert (folder / "checkpoints/best.pt").read_text() == "hours of work"
    assert list(folder.glob("*.en-ja.*")) and not list(folder.glob("*.ja-en.*"))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--corpus wmt", "choose from"),
        ("--corpus sample -s de", "only ja and en"),
        ("--corpus sample --full-vocab", "need --lm"),
        ("--corpus sample --lm no/such-model", "hf auth login"),
        ("--corpus kftt --from nowhere", "nowhere: No such file"),
        ("--trainpref a --validpref b", "-s ja -t en"),
        ("--trainpref a --validpref b -s ja -t en", "a.ja does not exist"),
        ("--trainpref a -s ja -t en", "--validpref"),
    ],
)
def test_mistakes_end_in_one_line(flags, message, tmp_path):
    assert message in refusal("priormt", "prepare", "--destdir", tmp_path / "bin", *flags.split())


def test_a_newer_format_is_refused(corpus, data, tmp_path):
    manifest = shutil.copytree(data, tmp_path / "new") / "priormt.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 2}))
    command = prepare(corpus, tmp_path / "bin", f"--vocab-from {manifest.parent}")
    assert "upgrade priormt" in refusal(*command)
