"""What each method may spend, in steps of about a nanosecond.

The amounts follow from the options alone, so that a seed gives the same result on any machine.
"""

import math
from typing import NamedTuple

from stagewise._runtime.budget import Budget

SAMPLERS = ("huber-law", "deep-rejection")
METHODS = ("auto", "exact", *SAMPLERS, "mcmc", "bethe")

_STEPS_PER_SECOND = 1e9
_USUAL_SIZE = 1000

# The chains aim at the precision of this many independent draws for each one asked for.
_CHAIN_DRAWS = 10

# What `auto` spends on one problem, and the share of a short time limit that it counts on.
_USUAL_WORK = 4e9
_SAFE_SHARE = 0.4

# The shortest run of chains costs as much, so such a block is always exact.
_CHEAP_BLOCK = 3e6


class Effort(NamedTuple):
    """For one problem. The core's ``Effort`` describes the fields."""

    method: str
    exact_each: float = 0
    exact: float = 0
    sampling: float = 0
    chain: float = 0
    size: int = 1
    error: float = 0
    iterations: int = 2000


def _work_within(budget: Budget, problems: int) -> float:
    seconds = math.inf if budget.time_limit is None else budget.time_limit
    return seconds * _STEPS_PER_SECOND / max(problems, 1)


def for_marginals(method: str, size: int, budget: Budget, problems: int) -> Effort:
    most = _SAFE_SHARE * _work_within(budget, problems)
    exact, sampled = min(_USUAL_WORK, most), min(_USUAL_WORK * max(size / _USUAL_SIZE, 1), most)
    error = 0.5 / math.sqrt(_CHAIN_DRAWS * size)
    if method == "auto":
        return Effort(method, _CHEAP_BLOCK, exact, sampled / 8, sampled / 2, size, error)
    # A sampler that was asked for by name gives up only if the time limit plainly cannot suffice.
    sampling = 2 * budget.cores * _work_within(budget, 1)
    return Effort(method, sampling=sampling, chain=sampled / 2, size=size, error=error)


def for_permanents(method: str, size: int, budget: Budget, problems: int) -> Effort:
    effort = for_marginals(method, size, budget, problems)
    if method != "auto":
        return effort
    return effort._replace(exact=_work_within(budget, problems) / 2, sampling=8 * effort.sampling)


def for_samples(method: str, size: int, budget: Budget, problems: int) -> Effort:
    if method != "auto":
        return for_marginals(method, size, budget, problems)
    return for_marginals("deep-rejection", size, budget, problems)._replace(exact_each=math.inf)
