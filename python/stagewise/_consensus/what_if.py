"""Is it the only best ordering, and what would another cost?"""

from collections.abc import Hashable

from stagewise._consensus.constraints import Chains, Relation, required_pairs
from stagewise._consensus.sensitivity import (
    Margin,
    Optima,
    RankRanges,
    SensitivityAnalysis,
    WhatIf,
    check_limit,
    check_top,
)
from stagewise._data.rankings import Data, Rankings, as_rankings, check_matrix_size
from stagewise._runtime.budget import Budget
from stagewise._runtime.typing import RandomState


def what_if(
    data: Data,
    *,
    before: Chains = (),
    first: Hashable = None,
    last: Hashable = None,
    time_limit: float | None = 60,
    n_jobs: int | None = None,
    random_state: RandomState = 0,
    progress: bool = True,
) -> WhatIf:
    """The best ordering that obeys some constraints, and what they cost.

    Args:
        data: The rankings.
        before: Pairs of items, or longer chains, each of which must keep its order.
        first: An item that must come first.
        last: An item that must come last.

    The other options are those of :func:`consensus`; so are the time limit's and Ctrl-C's effects.

    >>> found = what_if([["a", "b", "c"], ["b", "c", "a"], ["a", "c", "b"]], first="b")
    >>> found.best.order, found.extra_cost, found.proved
    (['b', 'a', 'c'], 1, True)
    """
    budget, data = Budget.begin(time_limit, n_jobs, random_state), as_rankings(data)
    analysis = SensitivityAnalysis(data, budget, progress, _required(data, before, first, last))
    return analysis.answer(analysis.what_if())


def all_optima(
    data: Data,
    limit: int = 100,
    *,
    before: Chains = (),
    first: Hashable = None,
    last: Hashable = None,
    time_limit: float | None = 60,
    n_jobs: int | None = None,
    random_state: RandomState = 0,
    progress: bool = True,
) -> Optima:
    """Every optimal ordering, up to ``limit`` of them. The options are those of :func:`what_if`.

    >>> found = all_optima([["a", "b", "c"], ["b", "a", "c"]])
    >>> sorted(found.orders), found.complete
    ([['a', 'b', 'c'], ['b', 'a', 'c']], True)
    """
    budget, data = Budget.begin(time_limit, n_jobs, random_state), as_rankings(data)
    check_limit(limit, len(data.items))
    analysis = SensitivityAnalysis(data, budget, progress, _required(data, before, first, last))
    return analysis.answer(analysis.optima(limit))


def rank_ranges(
    data: Data,
    *,
    before: Chains = (),
    first: Hashable = None,
    last: Hashable = None,
    time_limit: float | None = 60,
    n_jobs: int | None = None,
    random_state: RandomState = 0,
    progress: bool = True,
) -> RankRanges:
    """Each item's best and worst place over all optima, however many they are.

    The options are those of :func:`what_if`.

    >>> sorted(rank_ranges([["a", "b", "c"], ["b", "a", "c"]]).ranges.items())
    [('a', (1, 2)), ('b', (1, 2)), ('c', (3, 3))]
    """
    budget, data = Budget.begin(time_limit, n_jobs, random_state), as_rankings(data)
    analysis = SensitivityAnalysis(data, budget, progress, _required(data, before, first, last))
    return analysis.answer(analysis.rank_ranges())


def margin(
    data: Data,
    top: int = 1,
    *,
    ordered: bool = False,
    time_limit: float | None = 60,
    n_jobs: int | None = None,
    random_state: RandomState = 0,
    progress: bool = True,
) -> Margin:
    """The least extra cost of any ordering that changes the first ``top`` items of the consensus.

    With ``ordered``, a change in their order counts too. The other options are those of
    :func:`consensus`.

    >>> found = margin([["a", "b", "c"]] * 4 + [["b", "a", "c"]])
    >>> found.extra_cost, found.rival
    (3, ['b', 'a', 'c'])
    """
    budget, data = Budget.begin(time_limit, n_jobs, random_state), as_rankings(data)
    check_top(top, len(data.items), ordered)
    analysis = SensitivityAnalysis(data, budget, progress)
    return analysis.answer(analysis.margin(top, bool(ordered)))


def _required(data: Rankings, before: Chains, first: Hashable, last: Hashable) -> Relation | None:
    check_matrix_size(len(data.items))
    firsts, lasts = ([] if item is None else [item] for item in (first, last))
    return required_pairs(data.items, before, firsts, lasts)
