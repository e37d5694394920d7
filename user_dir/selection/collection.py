"""What finished jobs yielded, and what they cost."""

from collections import defaultdict
from collections.abc import Sequence

from ..text.words import WordSplitter, is_raw_japanese
from .job import CONFIDENCES, Item


def is_kept(item: Item, min_confidence: int) -> bool:
    return bool(item.translation) and (item.confidence or 0) >= min_confidence


def summary(items: Sequence[Item], min_confidence: int) -> list[list[str]]:
    """A table of items, source words and time, for each confidence."""
    splitter = WordSplitter(japanese=is_raw_japanese([item.context for item in items]))
    groups = defaultdict(list)
    for item in items:
        groups[str(item.confidence or "not given") if item.translation else "untranslated"].append(
            item
        )

    rows = [["confidence", "items", "words", "minutes", "seconds a word", "kept"]]
    for name in (*map(str, CONFIDENCES), "not given", "untranslated"):
        if group := groups[name]:
            words = [len(splitter(item.phrase)) for item in group]
            timed_words = sum(n for n, item in zip(words, group, strict=True) if item.seconds)
            seconds = sum(item.seconds or 0 for item in group)
            time = [f"{seconds / 60:.1f}", f"{seconds / timed_words:.1f}"] if seconds else ["-"] * 2
            kept = "yes" if is_kept(group[0], min_confidence) else "no"
            rows.append([name, f"{len(group):,}", f"{sum(words):,}", *time, kept])
    return rows
