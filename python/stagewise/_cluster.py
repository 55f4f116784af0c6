"""Handing work to a Dask cluster. Dask places the tasks, and runs a lost worker's again."""

import itertools
import pickle
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Hashable, Iterator
from concurrent.futures import Future, wait
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any, Generic, TypeVar

from stagewise import _core
from stagewise._errors import InputError, notify, quoted
from stagewise._options import Request

Key = TypeVar("Key", bound=Hashable)
Piece = TypeVar("Piece")
Result = TypeVar("Result")

Tick = Callable[[], object]
Work = Callable[[Any, Piece, Request, Tick], Result]
"""Takes what all the tasks share, and one task's piece. It must call ``tick`` often."""

IDLE_SECONDS = 0.005
"""The wait for an answer, when there is nothing else to do."""

TASKS_A_THREAD = 2
"""So that each thread has its next task at hand."""

_CONNECT_SECONDS = 3
_SECONDS_BETWEEN_COUNTS = 1.0
_COUNT_SECONDS = 0.25


class Cluster:
    """A connection. Once it fails it has no threads, and so the work goes on in this process."""

    def __init__(self, client: Any) -> None:
        self.client, self.has_failed = client, False
        self._threads, self._counted = self._count(_CONNECT_SECONDS), time.monotonic()
        if not self._threads:
            notify("the cluster has no workers, so the work is done here until some join")

    @property
    def threads(self) -> int:
        if not self.has_failed and time.monotonic() > self._counted + _SECONDS_BETWEEN_COUNTS:
            try:
                with suppress(TimeoutError):
                    self._threads = self._count(_COUNT_SECONDS)
            except OSError as error:
                self.fail(error)
            self._counted = time.monotonic()
        return 0 if self.has_failed else self._threads

    def fail(self, cause: object) -> None:
        if not self.has_failed:
            notify(f"the cluster failed, so the rest of the work is done here: {cause}")
        self.has_failed = True

    def _count(self, seconds: float) -> int:
        if self.client.status != "running":
            raise OSError("its client is not connected")
        threads: int = sum(self.client.nthreads(callback_timeout=seconds).values())
        return threads


@contextmanager
def connected(cluster: object) -> Iterator[Cluster | None]:
    """From a client, which stays open, or from a Dask cluster or a scheduler's address."""
    if cluster is None or isinstance(cluster, Cluster):
        yield cluster
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("a cluster needs Dask: pip install 'stagewise[cluster]'") from None
    address = getattr(cluster, "scheduler_address", cluster)
    if not (isinstance(cluster, Client) or (isinstance(address, str) and address.strip())):
        raise InputError(
            f"the cluster must be a Dask client or a scheduler's address, not {quoted(cluster)}"
        )
    with ExitStack() as stack:
        try:
            client = cluster
            if not isinstance(client, Client):
                connect = partial(Client, cluster, timeout=_CONNECT_SECONDS, set_as_default=False)
                stack.callback(_close, client := _unless_silent(connect))
            connection = Cluster(client)
        except Exception as error:
            where = f" at {quoted(address)}" if isinstance(address, str) else ""
            raise InputError(f"cannot reach a Dask scheduler{where}: {error}") from None
        yield connection


def _unless_silent(connect: Callable[[], Result]) -> Result:
    """Dask's own time-out does not cover a port that accepts the connection and says nothing."""
    answer = Future[Result]()

    def attempt() -> None:
        try:
            answer.set_result(connect())
        except Exception as error:
            answer.set_exception(error)

    threading.Thread(target=attempt, daemon=True).start()
    if not wait([answer], _CONNECT_SECONDS + 1).done:
        raise OSError("there is no answer")
    return answer.result()


def _close(client: Any) -> None:
    # A scheduler that has hung must not hold back the result.
    with suppress(TimeoutError):
        client.close(timeout=_COUNT_SECONDS)


class Tasks(Generic[Key, Piece, Result]):
    """Calls of one function on the workers, a thread each."""

    def __init__(self, cluster: Cluster, work: Work[Piece, Result], shared: object) -> None:
        from distributed import as_completed

        self._cluster, self._common = cluster, (work, shared)
        self._sent_common: Any = None
        self._keys: dict[Any, Key] = {}
        self._completed = as_completed(
            loop=cluster.client.loop, with_results=True, raise_errors=False
        )

    @property
    def capacity(self) -> int:
        return TASKS_A_THREAD * self._cluster.threads

    def has_room(self) -> bool:
        return len(self._keys) < self.capacity

    def submit(self, key: Key, piece: Piece, request: Request) -> None:
        """The key always comes back from :meth:`finished`."""
        try:
            self._sent_common = self._sent_common or self._send(bytes, pickle.dumps(self._common))
            own = pickle.dumps((piece, request.seconds_left, request.seed))
            future = self._send(_on_worker, _core.VERSION, self._sent_common, own)
            self._completed.add(future)
        except Exception as error:
            self._cluster.fail(error)
            future = object()
        self._keys[future] = key

    def finished(self) -> list[tuple[Key, Result | None]]:
        """Those that have ended since the last call, with ``None`` for any that was not done."""
        ended: list[tuple[Key, Result | None]] = []
        for future, result in self._completed.next_batch(block=False):
            if future in self._keys and future.status in ("error", "cancelled"):
                self._cluster.fail(result[1] if future.status == "error" else result)
            elif future in self._keys and isinstance(result, bytes):
                ended.append((self._keys.pop(future), pickle.loads(result)))
                future.release()
            elif future in self._keys:
                ended.append((self._keys.pop(future), None))
        # With no worker left, Dask would keep the tasks waiting for ever.
        if not self._cluster.threads:
            ended += [(key, None) for key in self._keys.values()]
            self.close()
        return ended

    def close(self) -> None:
        """Gives up the tasks that are out. Those that have begun stop at their next tick."""
        for future in [*self._keys, self._sent_common]:
            if hasattr(future, "release"):
                future.release()
        self._keys, self._sent_common = {}, None

    def _send(self, function: Callable[..., bytes], *arguments: object) -> Any:
        import dask

        # The advice in Dask's warning is to scatter, but scattered data dies with its worker.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
            return self._cluster.client.submit(function, *arguments, pure=False)


def in_order(
    cluster: Cluster,
    work: Work[Piece, Result],
    shared: object,
    pieces: Iterator[Piece],
    request: Request,
    tick: Tick,
) -> Generator[Result, None, None]:
    """Each piece's result in turn, up to the time limit. Pieces are drawn as there is room."""
    tasks = Tasks[int, Piece, Result](cluster, work, shared)
    numbered, waiting = enumerate(pieces), deque[tuple[int, Piece]]()
    results: dict[int, Result | None] = {}
    try:
        while True:
            results.update(tasks.finished())
            while tasks.has_room() and not request.expired and (drawn := next(numbered, None)):
                waiting.append(drawn)
                tasks.submit(*drawn, request)
            if not waiting and not request.expired:
                waiting.extend(itertools.islice(numbered, 1))
                results.update((number, None) for number, _ in waiting)
            if waiting and waiting[0][0] in results:
                number, piece = waiting.popleft()
                result = results.pop(number)
                yield work(shared, piece, request, tick) if result is None else result
            elif waiting and not request.expired:
                tick()
                time.sleep(IDLE_SECONDS)
            else:
                return
    finally:
        tasks.close()


def _on_worker(version: str, common: bytes, own: bytes) -> bytes:
    from distributed import get_worker

    if version != _core.VERSION:
        raise RuntimeError(f"a worker has stagewise {_core.VERSION}, not {version}")
    (work, shared), (piece, seconds, seed) = pickle.loads(common), pickle.loads(own)
    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]

    def tick() -> None:
        if task.state == "cancelled":
            raise RuntimeError("the task is no longer wanted")

    return pickle.dumps(work(shared, piece, Request(seconds, 1, seed), tick))
