"""Dealing jobs to workers."""

import queue
import re
import threading
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial

from aftermap.api.context import current_cluster
from aftermap.benchmarks.runner.jobs import Job, Outcome
from aftermap.benchmarks.runner.posted import dismiss, run_posted
from aftermap.benchmarks.runner.worker import Worker, run_alone
from aftermap.core.errors import InputError
from aftermap.grid.cluster import Cluster, ClusterError
from aftermap.grid.threads import worker_count
from aftermap.grid.tiles import Progress


@dataclass(frozen=True)
class Crew:
    workers: int = 1
    # A comma list, dealt to the workers in turn; "none" hides every GPU, and None leaves them as they are.
    gpus: str | None = None
    # Of each worker, between two jobs.
    pause_s: float = 0
    # Runs the jobs in place of this machine, `workers` of them at a time. It must see the same files.
    executor: Executor | None = None
    cluster: Cluster | None = None

    def __post_init__(self) -> None:
        if self.workers < 1:
            raise InputError(f"--workers {self.workers}: must be 1 or more.")
        if not 0 <= self.pause_s < threading.TIMEOUT_MAX:
            raise InputError(f"--rate-limit {self.pause_s:g}: must be 0 seconds or more.")
        if self.gpus is not None and not re.fullmatch(r"\s*[\w/-]+\s*(,\s*[\w/-]+\s*)*", self.gpus):
            raise InputError(f"--gpus {self.gpus}: write a list such as 0,1, or none.")

    def gpu_of(self, worker: int) -> str | None:
        if self.gpus is None:
            return None
        names = [name.strip() for name in self.gpus.split(",")]
        return "" if (name := names[worker % len(names)]).lower() == "none" else name

    def run(self, jobs: Sequence[Job], keep: Callable[[Outcome], None], progress: Progress | None = None) -> None:
        """A free worker takes the next job. `keep` is given each outcome, one at a time, before that worker goes on."""
        waiting: queue.SimpleQueue[Job] = queue.SimpleQueue()
        for job in jobs:
            waiting.put(job)
        stopping, keeping, done = threading.Event(), threading.Lock(), 0
        tell, run = progress or (lambda *_: None), uuid.uuid4().hex

        def serve(worker: Worker) -> None:
            nonlocal done
            while not stopping.is_set():
                try:
                    outcome = self._outcome(waiting.get_nowait(), worker, stopping, run)
                except queue.Empty:
                    return
                with keeping:
                    if outcome.error is not None and stopping.is_set():
                        return
                    keep(outcome)
                    done += 1
                    tell("Tasks", done, len(jobs))
                stopping.wait(0 if waiting.empty() else self.pause_s)

        tell("Tasks", 0, len(jobs))
        count = min(self.workers, len(jobs))
        workers = [Worker(n, self.gpu_of(n), threads=max(worker_count() // count, 1)) for n in range(count)]
        with ThreadPoolExecutor(max(len(workers), 1)) as threads, ExitStack() as ending:
            for worker in workers:
                ending.callback(worker.close)
            ending.callback(self._dismiss, run)
            ending.callback(stopping.set)
            serving = {threads.submit(serve, worker) for worker in workers}
            while serving:
                ended, serving = wait(serving, return_when=FIRST_COMPLETED)
                for each in ended:
                    each.result()

    def _dismiss(self, run: str) -> None:
        if self.cluster:
            with suppress(ClusterError):
                self.cluster.on_each_worker(partial(dismiss, run))

    def _outcome(self, job: Job, worker: Worker, stopping: threading.Event, run: str) -> Outcome:
        if self.cluster:
            [outcome] = self.cluster.map(
                partial(run_posted, run, worker.number, self.gpu_of(worker.number)), [job], stopping
            )
            return outcome
        if self.executor is None:
            return worker.run(job)
        future: Future[Outcome] = self.executor.submit(run_alone, job, worker.number, self.gpu_of(worker.number))
        while not wait([future], timeout=1).done and not stopping.is_set():
            pass
        try:
            return future.result(timeout=0)
        except Exception as error:  # The executor lost the job, with its machine perhaps.
            future.cancel()
            return Outcome(job.key, worker.number, 0, error=f"{type(error).__name__}: {error}")


def crew_of(workers: int | None, gpus: str | None = None, pause_s: float = 0) -> Crew:
    """On the cluster of `--scheduler`, if there is one. By default it has all its threads, or else one process."""
    cluster = current_cluster()
    if workers is None:
        workers = max(len(cluster.slots()), 1) if cluster else 1
    return Crew(workers, gpus, pause_s, cluster=cluster)
