"""The teacher's hidden states on disk, one for each node of a prefix tree.

A cache is a folder of parts, each written whole or not at all under its own file lock. So a killed
build resumes, ranks share the work, and a waiting rank takes over from one that died.
"""

import hashlib
import logging
import shutil
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout
from tqdm import tqdm

from ..errors import UserError
from ..storage import whole_file
from .prefix_tree import PrefixTree
from .teacher import Teacher

logger = logging.getLogger(__name__)

FORMAT = 1
DTYPE = np.dtype("<f2")
SMALLEST_PART = 4096  # states
MOST_PARTS = 128  # each holds a file open
DISK_RESERVE = 0.1  # the share of the free space that is left for checkpoints


class StateCache:
    def __init__(self, root: Path, tree: PrefixTree, teacher: Teacher) -> None:
        key = hashlib.sha256(teacher.fingerprint)
        key.update(tree.tokens.tobytes())
        key.update(tree.parents.tobytes())
        self.folder = root / f"v{FORMAT}-{key.hexdigest()[:24]}"
        self.tree = tree
        self._width = teacher.width
        self._part_size = size = max(SMALLEST_PART, -(-len(tree) // MOST_PARTS))
        self._parts = [
            range(len(tree))[start : start + size] for start in range(0, len(tree), size)
        ]

    def complete(self, teacher: Teacher) -> bool:
        """Build what is missing. Return False, building nothing, if that would not fit."""
        missing = [part for part in self._parts if not self._is_built(part)]
        needed = sum(map(self._bytes, missing))
        logger.info(
            f"teacher cache {self.folder}: {len(self.tree):,} states, "
            f"{sum(map(self._bytes, self._parts)) / 1e6:,.1f} MB, {needed / 1e6:,.1f} MB to build"
        )
        if not missing:
            return True
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            if needed > (1 - DISK_RESERVE) * (free := shutil.disk_usage(self.folder).free):
                logger.warning(
                    f"only {free / 1e6:,.0f} MB are free, so the teacher runs live: the same "
                    "result, slower. Point --prior-cache-dir at a larger disk to cache it."
                )
                return False
            self._build(missing, teacher)
        except OSError as error:
            raise UserError(
                f"cannot write the teacher cache in {self.folder.parent} ({error.strerror}); "
                "choose another place with --prior-cache-dir, or pass --prior-live"
            ) from None
        return True

    def _build(self, missing: list[range], teacher: Teacher) -> None:
        quiet = not logger.isEnabledFor(logging.INFO)  # as on all ranks but the first
        total = sum(map(len, missing))
        with tqdm(desc="teacher cache", total=total, unit=" states", disable=quiet) as progress:
            # First take the parts that nobody else is building, then wait for the others.
            for timeout in (0, -1):
                for part in list(missing):
                    path = self._path(part)
                    with suppress(Timeout), FileLock(path.with_suffix(".lock"), timeout=timeout):
                        if not self._is_built(part):
                            states = teacher.states(self.tree, part).cpu().numpy()
                            with whole_file(path) as partial:
                                partial.write_bytes(states.astype(DTYPE, copy=False).data)
                        missing.remove(part)
                        progress.update(len(part))

    def read(self, nodes: np.ndarray) -> np.ndarray:
        """The states of sorted nodes."""
        parts, rows = np.divmod(nodes, self._part_size)
        touched, starts = np.unique(parts, return_index=True)
        runs = zip(touched, np.split(rows, starts[1:]), strict=True)
        return np.concatenate([self._maps[part][run] for part, run in runs])

    @cached_property
    def _maps(self) -> list[np.ndarray]:
        return [
            np.asarray(np.memmap(self._path(part), DTYPE, "r", shape=(len(part), self._width)))
            for part in self._parts
        ]

    def __getstate__(self) -> dict[str, Any]:
        """A data loader's worker maps the files itself, instead of receiving a copy of them."""
        return {name: value for name, value in self.__dict__.items() if name != "_maps"}

    def _path(self, part: range) -> Path:
        return self.folder / f"{part.start:010d}.f16"

    def _bytes(self, part: range) -> int:
        return len(part) * self._width * DTYPE.itemsize

    def _is_built(self, part: range) -> bool:
        path = self._path(part)
        return path.exists() and path.stat().st_size == self._bytes(part)
