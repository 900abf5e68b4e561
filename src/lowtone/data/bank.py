"""Many people's feature rows, end to end in one memory-mapped file."""

from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from lowtone.audio.front_end import SEGMENT_FRAMES
from lowtone.files import replacing


@dataclass(frozen=True)
class Bank:
    """It pickles as a path, so workers map the same pages instead of copying them."""

    path: Path
    # [cases + 1]: case i has the rows from offsets[i] up to offsets[i + 1].
    offsets: np.ndarray
    width: int
    dtype: str

    @cached_property
    def rows(self) -> np.ndarray:
        shape = (int(self.offsets[-1]), self.width)
        return np.asarray(np.memmap(self.path, self.dtype, "r", shape=shape))

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def __getitem__(self, case: int) -> np.ndarray:
        return self.rows[self.offsets[case] : self.offsets[case + 1]]

    def __reduce__(self) -> tuple[type["Bank"], tuple[Path, np.ndarray, int, str]]:
        return Bank, (self.path, self.offsets, self.width, self.dtype)


class BankWriter(ExitStack):
    """Ordinary writes, not a writable map: a full disk is then an error rather than a crash."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path
        self._file = self.enter_context(self.enter_context(replacing(path)).open("wb"))
        self._offsets = [0]
        self._width, self._dtype = 0, ""

    def append(self, rows: np.ndarray) -> None:
        self._file.write(np.ascontiguousarray(rows).data)
        self._offsets.append(self._offsets[-1] + len(rows))
        self._width, self._dtype = rows.shape[1], rows.dtype.name

    def finish(self) -> Bank:
        self.close()
        return Bank(self._path, np.array(self._offsets), self._width, self._dtype)


def gather(rows: np.ndarray, segments: np.ndarray) -> np.ndarray:
    """[n, 120, width] for [n, 2] first and past-the-last rows. Short segments end in zeros."""
    index = segments[:, :1] + np.arange(SEGMENT_FRAMES)
    batch = rows.take(np.minimum(index, segments[:, 1:] - 1), axis=0)
    batch[index >= segments[:, 1:]] = 0
    return batch
