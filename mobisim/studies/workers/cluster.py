"""Do a study's runs on a Dask cluster."""

import warnings
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any

from mobisim.errors import InputError
from mobisim.progress import log
from mobisim.studies.software import software
from mobisim.studies.workers.replication import CRASHED, Outcome, Task
from mobisim.studies.workers.shipping import Packer, perform_shipped, refuse_other_software

try:
    import distributed
except ImportError as error:
    raise InputError("A cluster needs Dask: pip install 'mobisim[cluster]'.") from error

CONNECT_S = 10


class ClusterPool:
    """The workers of a running scheduler. Dask repeats the run of a worker that is lost."""

    def __init__(self, address: str) -> None:
        if not isinstance(address, str) or not address.strip():
            raise InputError(f"The cluster is {address!r}; give its scheduler's address.")
        try:
            self._client: Any = distributed.Client(address, timeout=CONNECT_S, set_as_default=False)
        except (OSError, ValueError, RuntimeError) as error:
            raise InputError(f"No Dask scheduler answers at {address}: {error}") from error
        self._address, self._packer = address, Packer()
        self._uploads: dict[str, Any] = {}
        try:
            self._check_workers()
        except BaseException:
            self.close()
            raise

    def outcomes(self, tasks: Sequence[Task]) -> Iterator[tuple[Task, Outcome]]:
        try:
            yield from self._outcomes(tasks)
        except (OSError, distributed.CancelledError, distributed.client.ClosedClientError) as error:
            raise ConnectionError(f"The cluster at {self._address} failed: {error}") from error

    def close(self) -> None:
        self._client.close()

    def _outcomes(self, tasks: Sequence[Task]) -> Iterator[tuple[Task, Outcome]]:
        suspects = []
        for task, outcome in self._attempts(tasks):
            if outcome:
                yield task, outcome
            else:
                suspects.append(task)
        # Dask blames every run that was queued on a dying worker, so each is tried again alone.
        for suspect in suspects:
            for task, outcome in self._attempts([suspect]):
                yield task, outcome or CRASHED

    def _check_workers(self) -> None:
        try:
            found = self._client.run(software)
        except ImportError as error:
            raise InputError(f"Install this mobisim on the cluster's workers: {error}") from error
        for theirs in found.values():
            refuse_other_software(software(), theirs)
        if not found:
            log.warning("The cluster at %s has no workers yet. Waiting for one.", self._address)

    def _attempts(self, tasks: Sequence[Task]) -> Iterator[tuple[Task, Outcome | None]]:
        """Keep the workers fed. An outcome is None if Dask gave up on the run."""
        waiting, running = deque(tasks), dict[Any, Task]()
        finishing = distributed.as_completed(loop=self._client.loop)
        while waiting or running:
            room = 2 * max(1, sum(self._client.nthreads().values()))
            while waiting and len(running) < room:
                future = self._submit(waiting[0])
                running[future] = waiting.popleft()
                finishing.add(future)
            future = next(finishing)
            try:
                outcome = future.result()
            except distributed.KilledWorker:
                outcome = None
            yield running.pop(future), outcome

    def _submit(self, task: Task) -> Any:
        task, submit = self._packer.portable(task), self._client.submit
        with warnings.catch_warnings():
            # Files go through the scheduler on purpose: scattered data would die with its worker.
            warnings.filterwarnings("ignore", "Sending large graph")
            for path, sha256 in task.files.items():
                if sha256 not in self._uploads or self._uploads[sha256].status == "error":
                    data = self._packer.contents(path, sha256)
                    self._uploads[sha256] = submit(bytes, data, pure=False)
            contents = {sha256: self._uploads[sha256] for sha256 in task.files.values()}
            return submit(perform_shipped, task.packed(), software(), contents, pure=False)
