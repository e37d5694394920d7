"""The selection strategies by their definitions, with a Counter. The benchmark times these too."""

from collections import Counter


def runs_of(words, longest=None):
    for start in range(len(words)):
        for stop in range(start + 1, min(start + (longest or len(words)), len(words)) + 1):
            yield tuple(words[start:stop])


def candidates(pool, strategy, subtrees=None):
    """Each candidate phrase's count."""
    if "struct" in strategy:
        counts = Counter(
            tuple(words[start:stop])
            for words, spans in zip(pool, subtrees, strict=True)
            for start, stop in {*spans, *((n, n + 1) for n in range(len(words)))}
        )
    else:
        longest = 4 if "4gram" in strategy else None
        counts = Counter(run for words in pool for run in runs_of(words, longest))
    counts = {phrase: count for phrase, count in counts.items() if count > 1}
    if "maxsubst" in strategy:
        counts = _without_contained(counts, 1)
    return _without_contained(counts, 0.5) if "reduced" in strategy else counts


def _without_contained(counts, share):
    dropped = {
        part
        for longer, count in counts.items()
        for part in runs_of(longer)
        if part != longer and part in counts and count >= share * counts[part]
    }
    return {phrase: count for phrase, count in counts.items() if phrase not in dropped}


def select(pool, translated, strategy, budget, subtrees=None):
    """The words and count of each purchase, for the strategies that go by count."""
    counts, longest = candidates(pool, strategy, subtrees), 4 if "4gram" in strategy else None
    shortest_line = {}  # in the order of first occurrence
    for words in pool:
        for run in runs_of(words, longest):
            if run in counts and len(words) < len(shortest_line.setdefault(run, words)):
                shortest_line[run] = words
    covered = {run for words in translated for run in runs_of(words, longest)}
    bought = []
    for phrase in sorted(shortest_line, key=lambda phrase: (-counts[phrase], -len(phrase))):
        item = tuple(shortest_line[phrase]) if strategy.startswith("sent") else phrase
        if phrase not in covered and len(item) <= budget:
            budget -= len(item)
            covered.update(runs_of(item, longest))
            bought.append((item, counts[phrase]))
    return bought
