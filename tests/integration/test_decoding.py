import shutil

import pytest

from priormt.checkpoints import read_checkpoint
from tests.commands import refusal, run
from tests.integration.jobs import STOCK, edited, generate, prepare, train


def translate(model, text, *flags):
    return run("priormt", "translate", model, *flags, stdin=text).stdout.split("\n")[:-1]


@pytest.fixture(scope="module")
def japanese(corpus):
    return (corpus / "test.ja").read_text()


def test_every_way_of_decoding_gives_the_same_readable_text(
    generated, data, checkpoint, japanese, corpus
):
    expected = generated.records("D")
    assert generated.records("S") == japanese.splitlines()
    assert generated.records("T") == (corpus / "test.en").read_text().splitlines()
    assert translate(checkpoint, japanese) == expected
    interactive = generate(data, checkpoint, "--buffer-size 9", command="fairseq-interactive")
    assert run(*interactive, stdin=japanese).records("D") == expected
    assert run(*generate(data, checkpoint, "--post-process sentencepiece")).records("D") == expected


def test_every_way_of_decoding_blocks_repeats(generated, data, checkpoint, exported, japanese):
    def has_repeats(output):
        return any(len(set(line.split())) < len(line.split()) for line in output.records("H"))

    flags = "--beam 1 --no-repeat-ngram-size 1"
    blocked = run(*generate(data, checkpoint, flags))
    assert has_repeats(generated) and not has_repeats(blocked)
    for model in (checkpoint, exported):
        assert translate(model, japanese, *flags.split()) == blocked.records("D")


def test_scoring_a_reference_reproduces_the_searchs_score(generated, data, checkpoint):
    forced = run(*generate(data, checkpoint, "--score-reference"))
    rows = zip(*(run.records(kind) for run in (generated, forced) for kind in "DP"), strict=True)
    same_text = [(first, second) for text, first, reference, second in rows if text == reference]
    assert same_text
    for searched, scored in same_text:
        assert list(map(float, searched.split())) == pytest.approx(
            list(map(float, scored.split())), abs=1e-3
        )


@pytest.mark.parametrize("side", ["encoder", "decoder"])
def test_zeroing_either_sides_tables_changes_the_output(
    side, generated, data, checkpoint, tmp_path
):
    def zero(state):
        for name, weight in state["model"].items():
            if name.startswith(side) and "relative" in name:
                weight.zero_()

    zeroed = run(*generate(data, edited(checkpoint, tmp_path / "zeroed.pt", zero)))
    assert zeroed.records("P") != generated.records("P")


def test_a_checkpoint_needs_neither_its_data_bin_nor_its_teacher(
    corpus, teacher, japanese, tmp_path
):
    copy = shutil.copytree(teacher, tmp_path / "teacher")
    run(*prepare(corpus, tmp_path / "bin", f"--lm {copy}"))
    run(
        *train(
            tmp_path / "bin", tmp_path, "--max-update 150 --prior-lambda 0.02 --disable-validation"
        )
    )
    checkpoint = tmp_path / "checkpoint_last.pt"
    shutil.rmtree(copy)
    expected = run(*generate(tmp_path / "bin", checkpoint)).records("D")
    shutil.rmtree(tmp_path / "bin")
    assert translate(checkpoint, japanese) == expected
    assert read_checkpoint(checkpoint)["criterion"] is None


def test_a_data_bin_with_other_ids_is_refused(ordinary_data, checkpoint, tmp_path):
    assert "other ids" in refusal(*generate(ordinary_data, checkpoint))
    fine_tuning = f"--finetune-from-model {checkpoint} --prior-lambda 0"
    assert "other ids" in refusal(*train(ordinary_data, tmp_path, fine_tuning))


@pytest.mark.parametrize("kind", ["checkpoint", "exported"])
def test_one_line_out_for_each_line_in(kind, japanese, request):
    model, sentences = request.getfixturevalue(kind), japanese.splitlines()
    alone = translate(model, japanese)
    lines = ["", sentences[0], " \u3000", "".join(sentences * 6), "a\rb\u2028c </s>", sentences[1]]
    output = translate(model, "\ufeff" + "\r\n".join(lines))
    assert output[:4] + output[5:] == ["", alone[0], "", " ".join(alone * 6), alone[1]]
    assert translate(model, "") == []
    assert (
        translate(model, japanese.encode("utf-16"), "--encoding", "utf-16", "--line-buffered")
        == alone
    )
    assert "limit of 100,000" in refusal("priormt", "translate", model, stdin="あ" * 3_500_000)


def test_long_inputs_are_not_dropped_nor_long_outputs_cut(tmp_path):
    long_target = "".join(chr(0x4E00 + number) for number in range(250))
    for split, sources in {
        "train": ["長い"] * 8,
        "dev": ["長い 文 " * 600],
        "test": ["長い"],
    }.items():
        (tmp_path / f"{split}.ja").write_text("".join(line + "\n" for line in sources))
        (tmp_path / f"{split}.en").write_text((long_target + "\n") * len(sources))
    folder, checkpoint = tmp_path / "bin", tmp_path / "checkpoint_last.pt"
    run(*prepare(tmp_path, folder, "--target-vocab-size 510"))
    flags = "--prior-lambda 0 --max-update 120 --validate-interval 99 --save-interval 99"
    run(*train(folder, tmp_path, flags))

    assert run(*generate(folder, checkpoint)).records("D") == [long_target]
    assert len((folder / "encoded/test.en").read_text().split()) > 240
    assert translate(checkpoint, "長い") == [long_target]
    chosen = run(*generate(folder, checkpoint, "--max-len-b 200 --beam 1 --gen-subset valid"))
    assert len(chosen.records("S")[0].split()) == 1200
    assert 0 < len(chosen.records("H")[0].split()) <= 200


def test_a_stock_checkpoint_translates_with_its_dictionaries_and_sentencepiece(
    corpus, japanese, tmp_path
):
    prepared, published = tmp_path / "bin", tmp_path / "published"
    run(*prepare(corpus, prepared))
    run(*train(prepared, tmp_path, f"{STOCK} --max-update 60 --lr 3e-3 -s ja -t en", user_dir=None))
    checkpoint = tmp_path / "checkpoint_last.pt"
    expected = run(*generate(prepared, checkpoint)).records("D")
    assert translate(checkpoint, japanese, "--data", prepared) == expected

    shutil.copytree(prepared, published, ignore=shutil.ignore_patterns("*.json", "*.ja-en.*"))
    models = (
        "--source-spm",
        published / "tokenizer.ja.model",
        "--target-spm",
        published / "tokenizer.en.model",
    )
    assert translate(checkpoint, japanese, "--data", published, *models) == expected
    assert "--data" in refusal("priormt", "translate", checkpoint)
