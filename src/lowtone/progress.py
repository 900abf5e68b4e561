"""Progress is reported through a callback, so that only the command line prints."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

# Called with a task's name, the work done and the work in all.
Progress = Callable[[str, float, float], None]

_TICK_SECONDS = 0.5


def silent(task: str, done: float, total: float) -> None:
    """Report nothing."""


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:,.1f} h"


@dataclass(frozen=True)
class Tally:
    """How far a job in another process or on another machine has got, kept in a small file."""

    path: Path

    def ticker(self) -> Callable[[float], None]:
        """For the job, to call as often as it likes with the share that is done."""
        due = time.monotonic() + _TICK_SECONDS

        def tick(share: float) -> None:
            nonlocal due
            if time.monotonic() > due or share == 1:
                due = time.monotonic() + _TICK_SECONDS
                with suppress(OSError):
                    self.path.write_text(f"{share:.4f}")

        return tick

    def share(self) -> float:
        try:
            return float(self.path.read_text())
        except (OSError, ValueError):
            return 0.0
