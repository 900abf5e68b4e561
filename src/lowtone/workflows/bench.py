"""What every long operation works with: workers, the cache, scratch space and progress."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from lowtone.config import ComputeSettings
from lowtone.data.cache import FeatureCache
from lowtone.data.cohort import Cohort, examine, stop_on
from lowtone.data.dataset import Dataset
from lowtone.jobs import Workers
from lowtone.progress import Progress


@dataclass(frozen=True)
class Bench:
    workers: Workers
    cache: FeatureCache
    scratch: Path
    progress: Progress

    def new_file(self) -> Path:
        return self.scratch / uuid4().hex

    def read(self, dataset: Dataset, *, pitch: bool, skip_bad: bool) -> Cohort:
        """Analyse the audio into the cache, and stop if anything forbids going on."""
        cohort = examine(dataset, self.workers, self.progress, cache=self.cache, pitch=pitch)
        stop_on(cohort.dataset.problems, skip_bad=skip_bad)
        return cohort


@contextmanager
def open_bench(compute: ComputeSettings, progress: Progress) -> Iterator[Bench]:
    cache = FeatureCache()
    with cache.scratch() as scratch, Workers(compute) as workers:
        workers.await_cluster(lambda: progress("Waiting for Dask workers", 0, 1))
        yield Bench(workers, cache, scratch, progress)
