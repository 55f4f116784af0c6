"""The options that long computations share."""

import copy
import math
import numbers
import os
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from stagewise import _core
from stagewise._errors import InputError
from stagewise._phrases import quoted

if TYPE_CHECKING:
    from stagewise._cluster import Cluster
    from stagewise._consensus.checkpoints import Checkpoint

# Quoted, because naming numpy.random imports it.
RandomState: TypeAlias = "int | np.random.Generator | np.random.RandomState | None"

# More threads than cores gain nothing, and thousands would exhaust the system's.
_MOST_SPARE_THREADS = 64


def check_choice(name: str, value: object, choices: Sequence[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {quoted(value)}")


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


class Request:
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

    def share(self, fraction: float) -> "Request":
        """The same options for one step of the work, with a fraction of the time left."""
        part, left = copy.copy(self), self.seconds_left
        part.time_limit = None if left is None else left * fraction
        part._start, part._kept_back = time.perf_counter(), 0.0
        return part

    def less(self, seconds: float) -> "Request":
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


def check_count(name: str, value: object, least: int = 1) -> int:
    if not isinstance(value, numbers.Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of {least} or more, not {quoted(value)}")
    return int(value)


def check_weight(name: str, value: object) -> float:
    # A narrow numpy float would overflow in the comparison.
    number: Any = value.item() if isinstance(value, np.number) else value
    if not (isinstance(value, numbers.Real) and 0 <= number < 1e150):
        raise InputError(f"{name} must be a finite number of 0 or more, not {quoted(value)}")
    return float(value)
