"""Where a study's runs are done: in this process, or in workers on this machine."""

import os
import pickle
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Protocol

from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from mobisim.learning.processes import default_workers, spawning, start_worker
from mobisim.studies.workers.replication import CRASHED, Outcome, Task, perform

ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "NUMBA")}


class Pool(Protocol):
    """Does runs."""

    def outcomes(self, tasks: Sequence[Task]) -> Iterator[tuple[Task, Outcome]]:
        """Yield each task with its outcome, as it finishes."""

    def close(self) -> None:
        """Stop whatever is still running."""


class LocalPool:
    """Worker processes, started when first needed. With one worker, this process does the runs.

    Each worker has an executor to itself, so a crash is known to be one run's and stops no other.
    """

    def __init__(self, workers: int | None) -> None:
        self._size = workers or default_workers()
        self._workers: dict[int, ProcessPoolExecutor] = {}

    def outcomes(self, tasks: Sequence[Task]) -> Iterator[tuple[Task, Outcome]]:
        if self._size == 1:
            yield from ((task, perform(task)) for task in tasks)
            return
        waiting, idle = deque(tasks), list(reversed(range(self._size)))
        running: dict[Future[Outcome], tuple[int, Task]] = {}
        retried: set[str] = set()
        while waiting or running:
            while waiting and idle:
                slot, task = idle.pop(), waiting.popleft()
                running[self._start(slot, task)] = slot, task
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                slot, task = running.pop(future)
                idle.append(slot)
                if not isinstance(future.exception(), BrokenProcessPool):
                    yield task, future.result()
                elif task.key in retried:
                    yield task, CRASHED
                else:  # it may have been killed from outside
                    retried.add(task.key)
                    waiting.appendleft(task)

    def close(self) -> None:
        while self._workers:
            self._workers.popitem()[1].shutdown(kill_workers=True)

    def _start(self, slot: int, task: Task) -> "Future[Outcome]":
        packed = task.packed()
        if slot not in self._workers:
            self._workers[slot] = ProcessPoolExecutor(
                1, initializer=start_worker, initargs=(os.getpid(),), env=ONE_THREAD
            )
            with spawning():
                return self._workers[slot].submit(_perform_packed, packed)
        try:
            return self._workers[slot].submit(_perform_packed, packed)
        except BrokenProcessPool:
            self._workers.pop(slot).shutdown(kill_workers=True)
            return self._start(slot, task)


def _perform_packed(packed: bytes) -> Outcome:
    return perform(pickle.loads(packed))
