import pytest
import spacy
from spacy.tokens import Doc

from priormt.errors import UserError
from priormt.selection.parses import SpacyParser, TreeFile, dependency_spans, word_spans


def phrases(line, subtrees):
    words = line.split()
    spans = word_spans(words, subtrees)
    return {" ".join(words[start:stop]) for start, stop in spans if stop - start > 1}


def parsed(tmp_path, trees, lines):
    (tmp_path / "trees").write_text(trees)
    return list(map(phrases, lines, list(TreeFile(tmp_path / "trees")(lines))))


def test_treebank_tokens_are_matched_to_the_lines_words(tmp_path):
    tree = """( (S (NP (PRP I)) (VP (VBP do) (RB n't) (NP (-NONE- *T*))
        (VP (VB see) (NP (-LRB- -LRB-) (DT the) (NN cat) (-RRB- -RRB-)))) (. .)))"""
    line = "I don't see (the cat)."
    expected = {line, "don't see (the cat).", "see (the cat).", "(the cat)."}
    assert parsed(tmp_path, tree, [line]) == [expected]


@pytest.mark.parametrize("for_blank", ["", "(())"])
def test_blank_lines_and_failed_parses(tmp_path, for_blank):
    trees = f"(X a b)\n{for_blank}\n()\n(X (Y c d) e)"
    assert parsed(tmp_path, trees, ["a b", "", "x y", "c d e"]) == [
        {"a b"},
        set(),
        set(),
        {"c d", "c d e"},
    ]


@pytest.mark.parametrize(
    ("trees", "message"),
    [
        ("(X a b)\n(X a b)", "has 2 trees but the pool has 1"),
        ("(X a c)", "not those of line 1"),
        ("(X a)", "not those of line 1"),
        ("(X (Y a b)", "never ends"),
        ("a b", "outside any tree"),
    ],
)
def test_wrong_trees_are_refused(tmp_path, trees, message):
    with pytest.raises(UserError, match=message):
        parsed(tmp_path, trees, ["a b"])


def test_only_contiguous_dependency_subtrees_count():
    line = "a talk is due on cats"  # "on cats" hangs from "talk", across the verb
    doc = Doc(spacy.blank("en").vocab, line.split(), heads=[1, 2, 2, 2, 1, 4], deps=["dep"] * 6)
    assert phrases(line, dependency_spans(doc)) == {line, "on cats"}


def test_parses_are_cached_by_their_text(tmp_path):
    nlp = spacy.blank("en")
    nlp.add_pipe("parser").add_label("dep")
    nlp.initialize()
    nlp.to_disk(tmp_path / "model")
    parser = SpacyParser(str(tmp_path / "model"), tmp_path / "cache")
    assert len(list(parser(["a b c", ""]))) == 2
    (stored,) = (tmp_path / "cache").iterdir()
    stored.write_text("[[[7, 9]], []]")
    assert list(parser(["a b c", ""])) == [[[7, 9]], []]
    assert list(parser(["a b d", ""])) != [[[7, 9]], []]
