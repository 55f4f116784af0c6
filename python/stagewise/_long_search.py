"""An exact search in stretches, between which it is saved and its open subtrees are lent out."""

import math
import time
from collections.abc import Callable
from contextlib import ExitStack, closing

import numpy as np
from numpy.typing import NDArray

from stagewise import _core
from stagewise._checkpoints import Checkpoint, fingerprint
from stagewise._cluster import IDLE_SECONDS, Tasks, Tick
from stagewise._errors import InputError, notify, was_interrupted
from stagewise._options import Request

Loan = tuple[bytes, float]
"""Some open nodes, and the seconds to spend on them."""
Loans = Tasks[tuple[int, int], Loan, bytes]

LOAN_SECONDS = 2.0
SHORT_LOAN_SECONDS = 0.2
"""While there are too few nodes to go round, so that their children come back soon."""

_STRETCH_BESIDE_CLUSTER = 0.02

# A save comes after as long again as the search has run, within these limits.
_SECONDS_BETWEEN_SAVES = (1.0, 60.0)


def solve_in_stretches(
    wins: NDArray[np.int64],
    request: Request,
    tolerance: float,
    report: Callable[[int, int, int], None],
) -> "tuple[_core.Solved, BaseException | None]":
    """As ``_core.solve``, with the request's checkpoint and cluster."""
    saver = _Saver(request.checkpoint, wins, tolerance)
    search, raised = saver.begin(request)
    with ExitStack() as stack:
        loans, cluster = None, request.cluster
        if cluster is not None:
            loans = stack.enter_context(closing(Loans(cluster, _work_off, tolerance)))
        stack.callback(saver.save, search)
        try:
            while not was_interrupted(raised) and search.is_open():
                # The last save must fit within the time limit.
                if (stretch := request.less(2 * saver.seconds_taken)).expired:
                    request.end()
                    break
                if (seconds := saver.seconds_left) <= 0:
                    saver.save(search)
                    continue
                if loans is not None:
                    _exchange(search, loans, stretch)
                    seconds = _STRETCH_BESIDE_CLUSTER
                    report(*search.figures())
                if search.open_nodes():
                    raised = search.run(seconds, stretch, report)
                else:
                    time.sleep(IDLE_SECONDS)
        except KeyboardInterrupt as interruption:
            raised = interruption
    return search.solved(), raised


def _exchange(search: _core.Search, loans: Loans, request: Request) -> None:
    for ticket, rest in loans.finished():
        search.take_back(ticket, rest)
    while loans.has_room() and not request.expired and (lent := search.lend(loans.capacity)):
        seconds = LOAN_SECONDS if search.open_nodes() >= loans.capacity else SHORT_LOAN_SECONDS
        loans.submit(lent[0], (lent[1], seconds), request)


def _work_off(tolerance: float, loan: Loan, request: Request, tick: Tick) -> bytes:
    return _core.work_off(loan[0], tolerance, loan[1], request, tick)


class _Saver:
    """One search's entry in a checkpoint. Without a checkpoint, no save is ever due."""

    def __init__(
        self, checkpoint: Checkpoint | None, wins: NDArray[np.int64], tolerance: float
    ) -> None:
        self._checkpoint, self._wins, self._tolerance = checkpoint, wins, tolerance
        self._key = fingerprint(wins, tolerance) if checkpoint else ""
        self._start = time.monotonic()
        self._due = self._start if checkpoint else math.inf
        self.seconds_taken = 0.0

    @property
    def seconds_left(self) -> float:
        return self._due - time.monotonic()

    def begin(self, request: Request) -> tuple[_core.Search, BaseException | None]:
        stored = self._checkpoint.searches.get(self._key) if self._checkpoint else None
        try:
            return _core.Search.begin(self._wins, self._tolerance, stored, request)
        except InputError as error:
            if self._checkpoint is None or stored is None:
                raise
            raise self._checkpoint.refusal(str(error)) from None

    def save(self, search: _core.Search) -> None:
        if self._checkpoint is not None:
            before = time.monotonic()
            try:
                self._checkpoint.save(self._key, search.save())
            except OSError as error:
                # The first save comes before the search. Later, there is work to lose.
                if self._due == self._start:
                    raise
                notify(f"cannot write {error.filename}, so it is out of date: {error.strerror}")
            now, (least, most) = time.monotonic(), _SECONDS_BETWEEN_SAVES
            self.seconds_taken = now - before
            self._due = now + min(max(now - self._start, least), most)
