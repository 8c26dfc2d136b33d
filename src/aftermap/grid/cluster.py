"""Mapping a function on a Dask cluster that the user has started."""

import pickle
import time
import uuid
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from threading import Event
from typing import Any

from aftermap.core.errors import AftermapError, InputError
from aftermap.grid import remote
from aftermap.grid.parcels import pack
from aftermap.grid.threads import AHEAD

_CONNECTING_SECONDS = 10
# How long a cluster may be without any worker: at the start, and once work is under way.
_STARTING_SECONDS, _REPLACING_SECONDS = 10, 120
_POLL_SECONDS = 1
# A larger function, with the arguments bound to it, goes to the cluster once and not with every item.
_SENT_ONCE_BYTES = 2**16


class ClusterError(AftermapError):
    """The cluster lost work that it could not make up for."""


@contextmanager
def connected(address: str) -> Iterator["Cluster"]:
    # Given no address, Dask would start a cluster of its own.
    if not isinstance(address, str) or not address.strip():
        raise InputError(f"--scheduler {address!r}: give the address that `dask scheduler` prints, as tcp://HOST:PORT.")
    try:
        import dask
        from distributed import Client
    except ImportError as error:
        raise InputError('--scheduler needs Dask. In the Aftermap folder, run: pip install ".[cluster]"') from error
    try:
        client = Client(address.strip(), timeout=_CONNECTING_SECONDS, set_as_default=False, name="aftermap")
    except Exception as error:  # A mistyped address fails in many ways.
        raise InputError(
            f"--scheduler {address}: no Dask scheduler answers there ({error or type(error).__name__}). Start one "
            "with `dask scheduler`, and give the address that it prints."
        ) from error
    try:
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
            cluster = Cluster(client, address)
            cluster.check_workers()
            yield cluster
    finally:
        with suppress(Exception):
            client.close(timeout=_CONNECTING_SECONDS)


class Cluster:
    """Dask computes again what a lost worker held. Workers may join and leave at any time."""

    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address

    def slots(self) -> list[str]:
        """Each worker's address, once for each of its threads."""
        with self._explained():
            threads = self._client.nthreads()
        return [name for turn in range(max(threads.values(), default=0)) for name, n in threads.items() if turn < n]

    def check_workers(self) -> None:
        deadline = time.monotonic() + _STARTING_SECONDS
        while not self.slots():
            if time.monotonic() > deadline:
                raise InputError(
                    f"--scheduler {self._address}: has no workers. Start one with `dask worker {self._address}`."
                )
            time.sleep(0.2)

        # Nested, so that Dask sends its code: a worker that cannot import Aftermap can still answer.
        def build_there() -> str | None:
            try:
                from aftermap.grid.remote import build
            except ImportError:
                return None
            return build()

        for worker, theirs in self.on_each_worker(build_there).items():
            if theirs != remote.build():
                raise remote.UnfitWorkerError(remote.other_build(worker, theirs, remote.build()))

    def on_each_worker(self, function: Callable[[], Any]) -> dict[str, Any]:
        """One that fails, or has just been lost, is left out."""
        with self._explained():
            return self._client.run(function, on_error="ignore")

    def map(
        self, function: Callable[[Any], Any], items: Sequence[Any], stop: Event | None = None
    ) -> Generator[Any, None, None]:
        """Outcomes in order. Those not yet taken wait on the workers."""

        # Nested, so that the scheduler needs no Aftermap.
        def call(*arguments: Any) -> bytes:
            from aftermap.grid.remote import call

            return call(*arguments)

        name, slots, pending = f"aftermap-{uuid.uuid4().hex}", self.slots(), deque[Any]()
        pickled, stamps = _parcel(function)
        shared, places = pickled, list[str]()
        try:
            with self._explained():
                if len(pickled) > _SENT_ONCE_BYTES and len(items) > 1:
                    # A task, not scattered data, so that it outlives the workers that hold it. Dask would keep the
                    # items near it, so they are dealt out.
                    shared, places = self._client.submit(bytes, pickled, key=f"{name}-shared"), slots
            for number, item in enumerate(items):
                arguments = (remote.build(), name, (shared, stamps), _parcel(item))
                dealt = {"workers": [places[number % len(places)]], "allow_other_workers": True} if places else {}
                with self._explained():
                    pending.append(self._client.submit(call, *arguments, key=(name, number), **dealt))
                if len(pending) >= AHEAD * max(len(slots), 1):
                    yield self._outcome(pending.popleft(), stop)
                if number % (AHEAD * max(len(slots), 8)) == 1:
                    slots[:] = self.slots()
            while pending:
                yield self._outcome(pending.popleft(), stop)
        finally:
            for future in pending:
                future.release()

    def _outcome(self, future: Any, stop: Event | None) -> Any:
        staffed = time.monotonic()
        try:
            while not (stop and stop.is_set()):
                try:
                    with self._explained(future):
                        return pickle.loads(future.result(timeout=_POLL_SECONDS))
                except TimeoutError:
                    if future.status == "error":
                        raise future.exception() from None
                if self.slots():
                    staffed = time.monotonic()
                elif time.monotonic() - staffed > _REPLACING_SECONDS:
                    raise self._lost("all its workers are gone")
            raise ClusterError("The run was stopped.")
        finally:
            future.release()

    @contextmanager
    def _explained(self, future: Any = None) -> Iterator[None]:
        """What the mapped function itself raised passes through."""
        from distributed import KilledWorker

        try:
            yield
        except KilledWorker as error:
            raise self._lost("one piece of work took down several workers, perhaps for lack of memory") from error
        except (Exception, CancelledError) as error:
            if future is not None and (future.status == "error" or isinstance(error, TimeoutError)):
                raise
            if isinstance(error, OSError | CancelledError) or self._client.status != "running":
                raise self._lost("the connection to it was lost") from error
            raise

    def _lost(self, cause: str) -> ClusterError:
        return ClusterError(f"--scheduler {self._address}: {cause}. Run again to go on from what was finished.")


def _parcel(value: Any) -> tuple[bytes, dict[str, str]]:
    pickled, paths = pack(value)
    return pickled, remote.stamps_of(paths)
