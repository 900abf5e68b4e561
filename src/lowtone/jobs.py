"""Running jobs on threads, on processes or on a Dask cluster, through one `map`."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from typing import Any, Self, TypeVar

import loky
import numpy as np
from threadpoolctl import threadpool_limits

from lowtone.config import ComputeSettings
from lowtone.errors import LowtoneError, require_extra

Item = TypeVar("Item")
Result = TypeVar("Result")

# Jobs queued for each worker: enough to hide uneven lengths, few enough to bound memory.
QUEUE_DEPTH = 8
CONNECT_SECONDS = 20


def derive_seed(seed: int, *job: int) -> int:
    """A seed for one job that no other job, and no order of running, can affect."""
    return int(np.random.SeedSequence(seed, spawn_key=job).generate_state(1)[0])


def granted_cores() -> int:
    """The cores that affinity, a container's quota and a batch scheduler all allow."""
    grants = [os.environ.get(name, "") for name in ("SLURM_CPUS_PER_TASK", "NSLOTS", "NCPUS")]
    return min([loky.cpu_count(), *(int(n) for n in grants if n.isdigit() and int(n) > 0)])


def cores(compute: ComputeSettings) -> int:
    return min(compute.jobs or granted_cores(), granted_cores())


class Workers(ExitStack):
    """Signal processing frees the GIL and runs on threads; training gets a process a core."""

    def __init__(self, compute: ComputeSettings) -> None:
        super().__init__()
        self.count = cores(compute)
        self._cluster = compute.cluster
        self._executors: dict[bool, Executor] = {}

    def __enter__(self) -> Self:
        if self._cluster:
            self._connect(self._cluster)
        return self

    def map(
        self,
        function: Callable[[Item], Result],
        items: Iterable[Item],
        *,
        processes: bool = False,
        while_waiting: Callable[[], None] = lambda: None,
    ) -> Iterator[Result]:
        """Results in the order of `items`."""
        executor = self._executor(processes)
        pending: deque[Future[Result]] = deque()

        def oldest() -> Result:
            while not wait([pending[0]], timeout=0.5).done:
                while_waiting()
            return pending.popleft().result()

        # Each job has a core, so a BLAS that also spreads over all cores would only contend.
        with threadpool_limits(1, user_api="blas"):
            for item in items:
                pending.append(executor.submit(function, item))
                if len(pending) >= QUEUE_DEPTH * self.count:
                    yield oldest()
            while pending:
                yield oldest()

    def _executor(self, processes: bool) -> Executor:
        if processes not in self._executors:
            executor: Any
            if processes:
                one_thread = dict.fromkeys(
                    ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"
                )
                executor = loky.ProcessPoolExecutor(
                    self.count, initializer=_follow_parent, initargs=(os.getpid(),), env=one_thread
                )
                self.callback(executor.shutdown, kill_workers=True)
            else:
                executor = ThreadPoolExecutor(self.count)
                self.callback(executor.shutdown, cancel_futures=True)
            self._executors[processes] = executor
        return self._executors[processes]

    def _connect(self, address: str) -> None:
        distributed = require_extra("distributed", "cluster")
        try:
            client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise LowtoneError(f"No Dask scheduler answers at {address}: {error}") from error
        self.enter_context(client)
        # Queued workers may join later, so keep more jobs ready than today's can take.
        self.count = max(sum(client.nthreads().values()), 16)
        self._executors = dict.fromkeys((True, False), client.get_executor(pure=False))


def _follow_parent(parent: int) -> None:
    """Leave Ctrl-C to the parent, and never outlive it, even when it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()
