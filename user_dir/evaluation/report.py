"""A comparison as one self-contained HTML page."""

from html import escape

import numpy as np

from .comparison import Comparison, Measure

EXAMPLES = 8  # in each direction
STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 62em; margin: 2em auto; padding: 0 1em }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { text-align: left; vertical-align: top; padding: .3em .9em .3em 0 }
th { border-bottom: 2px solid #888 } td { border-bottom: 1px solid #8884 }
small { display: block; opacity: .7 } :root { color-scheme: light dark }
"""


def render_report(comparison: Comparison) -> str:
    baseline, *others = comparison.systems
    sections = [
        "<h1>Comparison of translation systems</h1>",
        _table(comparison.table()),
        "<p>" + "".join(f"<small>{escape(note)}</small>" for note in comparison.notes) + "</p>",
        "<h2>BLEU by reference length</h2>",
        _table(_by_length(comparison)),
    ]
    for other in others:
        sections += [
            f"<h2>Where {escape(other)} and {escape(baseline)} differ most</h2>",
            "<p><small>By the sentence chrF of each system's first run.</small></p>",
            _table(_largest_differences(comparison, baseline, other)),
        ]
    head = f"<meta charset=utf-8><title>Comparison</title><style>{STYLE}</style>"
    return "\n".join(["<!doctype html>", head, *sections, ""])


def _by_length(comparison: Comparison) -> list[list[str]]:
    lengths = np.array(
        [len(comparison.bleu.tokenizer(line).split()) for line in comparison.references]
    )
    upper_ends = np.unique(np.quantile(lengths, [0.2, 0.4, 0.6, 0.8, 1], method="lower"))
    group_of = np.searchsorted(upper_ends, lengths)
    rows = [["words", "sentences", *comparison.systems]]
    for group in range(len(upper_ends)):
        chosen = np.flatnonzero(group_of == group)
        span = "–".join(map(str, sorted({lengths[chosen].min(), lengths[chosen].max()})))
        scores = (
            measures["BLEU"].by_run(chosen).mean() for measures in comparison.measures.values()
        )
        rows.append([span, str(len(chosen)), *(f"{score:.1f}" for score in scores)])
    return rows


def _largest_differences(comparison: Comparison, baseline: str, other: str) -> list[list[str]]:
    def by_sentence(measure: Measure) -> np.ndarray:
        sentences = range(len(comparison.references))
        return np.array([measure.by_run(slice(index, index + 1))[0] for index in sentences])

    before, after = (by_sentence(comparison.measures[name]["chrF"]) for name in (baseline, other))
    gains = after - before
    ranked = np.argsort(-gains, kind="stable")
    shown = [*ranked[gains[ranked] > 0][:EXAMPLES], *ranked[gains[ranked] < 0][-EXAMPLES:]]
    texts = comparison.references, comparison.systems[baseline][0], comparison.systems[other][0]
    return [
        ["line", "chrF", "reference", baseline, other],
        *([str(i + 1), f"{gains[i]:+.0f}", *(lines[i] for lines in texts)] for i in shown),
    ]


def _table(rows: list[list[str]]) -> str:
    def row(cells: list[str], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    return "\n".join(
        ["<table>", row(rows[0], "th"), *(row(cells, "td") for cells in rows[1:]), "</table>"]
    )
