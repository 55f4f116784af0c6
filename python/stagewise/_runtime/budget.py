"""The options that long computations share."""

import copy
import math
import numbers
import os
import time
from typing import TYPE_CHECKING

import numpy as np

from stagewise import _core
from stagewise._runtime.errors import InputError
from stagewise._runtime.phrases import quoted
from stagewise._runtime.typing import RandomState

if TYPE_CHECKING:
    from stagewise._consensus.checkpoint_format import Checkpoint
    from stagewise._runtime.cluster import Cluster

# More threads than cores gain nothing, and thousands would exhaust the system's.
_MOST_SPARE_THREADS = 64


def thread_count(n_jobs: int | None) -> int:
    """The size of the Rust thread pool; 0 lets it use every core that the process may."""
    if n_jobs is None:
        return 0
    if not isinstance(n_jobs, numbers.Integral) or n_jobs == 0:
        raise InputError(
            f"the number of jobs must be 1 or more, or -1 for every core, not {quoted(n_jobs)}"
        )
    if n_jobs < -1:
        # As in joblib, -2 leaves one core free.
        return max(_core.available_cores() + 1 + int(n_jobs), 1)
    return 0 if n_jobs == -1 else min(int(n_jobs), max(os.cpu_count() or 1, _MOST_SPARE_THREADS))


def seed_from(random_state: RandomState) -> int:
    """A 64-bit seed. ``None`` draws a fresh one, and a numpy generator is advanced."""
    if random_state is None:
        return int.from_bytes(os.urandom(8), "little")
    if isinstance(random_state, numbers.Integral):
        if 0 <= int(random_state) < 2**64:
            return int(random_state)
    elif isinstance(random_state, np.random.Generator | np.random.RandomState):
        return int.from_bytes(random_state.bytes(8), "little")
    raise InputError(
        f"the seed must be a whole number from 0 to 2^64 - 1, not {quoted(random_state)}"
    )


class Budget:
    """The checked options of one long call. Its clock starts when it is made."""

    checkpoint: "Checkpoint | None" = None
    cluster: "Cluster | None" = None
    """Both are for the exact consensus, and pass to every step that searches for one."""

    def __init__(
        self, time_limit: float | None, n_jobs: int | None, random_state: RandomState
    ) -> None:
        if time_limit is not None and not (
            isinstance(time_limit, numbers.Real) and time_limit >= 0
        ):
            raise InputError(f"the time limit must be 0 or more seconds, not {quoted(time_limit)}")
        self.time_limit: float | None = None if time_limit is None else float(time_limit)
        self._given_limit = self.time_limit
        self.threads = thread_count(n_jobs)
        self.seed = seed_from(random_state)
        self._start, self._kept_back = time.perf_counter(), 0.0

    @classmethod
    def begin(
        cls, time_limit: float | None, n_jobs: int | None, random_state: RandomState
    ) -> "Budget":
        return cls(time_limit, n_jobs, random_state)

    def share(self, fraction: float) -> "Budget":
        """The same options for one step of the work, with a fraction of the time left."""
        part, left = copy.copy(self), self.seconds_left
        part.time_limit = None if left is None else left * fraction
        part._start, part._kept_back = time.perf_counter(), 0.0
        return part

    def less(self, seconds: float) -> "Budget":
        """The same options, with a limit that comes this much sooner."""
        sooner = copy.copy(self)
        sooner._kept_back += seconds
        return sooner

    def end(self) -> None:
        """Gives up the time that is left."""
        self._kept_back = math.inf

    @property
    def cores(self) -> int:
        return self.threads or os.cpu_count() or 1

    @property
    def elapsed(self) -> float:
        return time.perf_counter() - self._start

    @property
    def seconds_left(self) -> float | None:
        if self.time_limit is None:
            return None
        return max(self.time_limit - self._kept_back - self.elapsed, 0.0)

    @property
    def expired(self) -> bool:
        return self.seconds_left == 0

    def time_is_up(self) -> str:
        """The cause for a notice. It quotes the limit that the user set."""
        share = "" if self.time_limit == self._given_limit else "this step's share of "
        return f"{share}the time limit of {self._given_limit:g} s was reached"
