"""Grouping items so that long work runs in pieces of bounded size."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def batches(
    items: Iterable[Item], *, size: Callable[[Item], int], limit: int
) -> Iterator[list[Item]]:
    """Consecutive items whose sizes add up to `limit` at most; a larger item goes alone."""
    batch: list[Item] = []
    total = 0
    for item in items:
        item_size = size(item)
        if batch and total + item_size > limit:
            yield batch
            batch, total = [], 0
        batch.append(item)
        total += item_size
    if batch:
        yield batch


def map_by_length(
    function: Callable[[list[Item]], Iterable[Result]],
    items: Sequence[Item],
    *,
    size: Callable[[Item], int],
    limit: int,
) -> list[Result]:
    """Calls `function` on batches of similar size, longest first; results keep the items' order."""
    sizes = list(map(size, items))
    by_length = sorted(range(len(items)), key=lambda index: -sizes[index])
    results: dict[int, Result] = {}
    for batch in batches(by_length, size=sizes.__getitem__, limit=limit):
        results.update(zip(batch, function([items[index] for index in batch]), strict=True))
    return [results[index] for index in range(len(items))]
