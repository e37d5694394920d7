"""A line's subtrees, from a file of bracketed trees or from spaCy.

Parsers cut words in their own ways. So a subtree is a span of the line's characters, white space
left out, and is matched to words afterwards.
"""

import hashlib
import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any

from tqdm import tqdm

from ..errors import UserError, first_line, import_extra
from ..storage import whole_file
from ..text.lines import read_lines

Span = tuple[int, int]
ParseSource = Callable[[Sequence[str]], Iterator[list[Span]]]

LINES_IN_CACHE_FILE = 2_000
_TREE_TOKEN = re.compile(r"\([^\s()]*|\)|[^\s()]+")
# What a treebank's leaf may stand for, besides itself.
_SPELLINGS = {
    "-LRB-": "(（",
    "-RRB-": ")）",
    "-LSB-": "[",
    "-RSB-": "]",
    "-LCB-": "{",
    "-RCB-": "}",
    "``": '"“',
    "''": '"”',
    "`": "'‘",
    "'": "’",
    "--": "–—",
    "...": "…",
}


def word_spans(words: list[str], subtrees: list[Span]) -> set[Span]:
    """Subtrees as runs of words. One may end inside a word only to leave out punctuation."""
    text, edges = "".join(words), [0, *accumulate(map(len, words))]
    spans = set()
    for begin, end in subtrees:
        start, stop = bisect_right(edges, begin) - 1, bisect_left(edges, end)
        if not any(map(str.isalnum, text[edges[start] : begin] + text[end : edges[stop]])):
            spans.add((start, stop))
    return spans


@dataclass
class _Tree:
    line: int  # of the file
    leaves: list[str]
    subtrees: list[Span]  # of leaves


@dataclass(frozen=True)
class TreeFile:
    """One tree for each line of the pool, in any layout. A failed parse is `()` or `(())`."""

    path: Path
    encoding: str = "utf-8"

    def __call__(self, lines: Sequence[str]) -> Iterator[list[Span]]:
        count, texts = sum(1 for _ in self._trees()), sum(1 for line in lines if line.strip())
        if count not in (texts, len(lines)):
            raise UserError(
                f"{self.path} has {count} trees but the pool has {texts} sentences; "
                "make the parser take each line as one sentence"
            )
        trees = self._trees()
        for number, line in enumerate(lines, start=1):
            yield self._spans(next(trees), line, number) if line.strip() or count > texts else []

    def _trees(self) -> Iterator[_Tree]:
        opened: list[tuple[str, int]] = []
        tree = _Tree(1, [], [])
        for number, line in enumerate(read_lines(self.path, self.encoding), start=1):
            for token in _TREE_TOKEN.findall(line):
                if token[0] == "(":
                    tree = tree if opened else _Tree(number, [], [])
                    opened.append((token[1:], len(tree.leaves)))
                elif not opened:
                    raise UserError(
                        f"{self.path}, line {number}: {token!r} stands outside any tree; "
                        "give bracketed trees, as in (S (NP I) (VP ran))"
                    )
                elif token == ")":
                    tree.subtrees.append((opened.pop()[1], len(tree.leaves)))
                    if not opened:
                        yield tree
                elif opened[-1][0] != "-NONE-":  # a trace is no word
                    tree.leaves.append(token)
        if opened:
            raise UserError(f"{self.path}, line {tree.line}: this tree never ends; add its )")

    def _spans(self, tree: _Tree, line: str, number: int) -> list[Span]:
        text, edges = "".join(line.split()), [0]
        for leaf in tree.leaves:
            for spelling in (leaf, leaf.replace("\\", ""), *_SPELLINGS.get(leaf.upper(), "")):
                if text[edges[-1] : edges[-1] + len(spelling)].lower() == spelling.lower():
                    edges.append(edges[-1] + len(spelling))
                    break
        if tree.leaves and (len(edges), edges[-1]) != (len(tree.leaves) + 1, len(text)):
            raise UserError(
                f"{self.path}, line {tree.line}: the tree's words are not those of line {number} "
                "of the pool; parse the pool as it is, line by line"
            )
        return [(edges[start], edges[stop]) for start, stop in tree.subtrees if stop > start]


@dataclass(frozen=True)
class SpacyParser:
    """The contiguous subtrees of a dependency parse. An interrupted run keeps what it parsed."""

    name: str
    cache: Path

    def __call__(self, lines: Sequence[str]) -> Iterator[list[Span]]:
        nlp = self._load()
        model = [self.name, nlp.meta["name"], nlp.meta["version"]]
        with tqdm(desc="parsing", total=len(lines), unit=" lines", disable=None) as progress:
            for first in range(0, len(lines), LINES_IN_CACHE_FILE):
                texts = [
                    " ".join(text.split()) for text in lines[first : first + LINES_IN_CACHE_FILE]
                ]
                key = hashlib.sha256(json.dumps([model, texts]).encode()).hexdigest()[:32]
                if not (path := self.cache / f"v1-{key}.json").exists():
                    spans = [dependency_spans(doc) for doc in nlp.pipe(texts, batch_size=128)]
                    with whole_file(path) as partial:
                        partial.write_text(json.dumps(spans, separators=(",", ":")))
                yield from json.loads(path.read_bytes())
                progress.update(len(texts))

    def _load(self) -> Any:
        spacy = import_extra("spacy", "parse")
        unused = ["ner", "lemmatizer", "compound_splitter", "bunsetu_recognizer"]
        try:
            nlp = spacy.load(self.name, exclude=unused)
        except OSError as error:
            raise UserError(
                f"cannot load the parser {self.name} ({first_line(error).partition('. ')[0]}); "
                "install it as docs/selection.md shows, or name its folder"
            ) from None
        if not any("token.dep" in nlp.get_pipe_meta(name).assigns for name in nlp.pipe_names):
            raise UserError(f"{self.name} has no parser; choose one such as en_core_web_sm")
        return nlp


def dependency_spans(doc: Any) -> list[Span]:
    edges = [0, *accumulate(len("".join(token.text.split())) for token in doc)]
    spans = []
    for token in doc:
        start, stop = token.left_edge.i, token.right_edge.i + 1
        if stop - start > 1 and sum(1 for _ in token.subtree) == stop - start:
            spans.append((edges[start], edges[stop]))
    return spans
