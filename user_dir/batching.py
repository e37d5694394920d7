"""Grouping items so that long work runs in pieces of bounded size."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")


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
