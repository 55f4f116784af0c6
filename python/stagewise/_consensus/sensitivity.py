"""One consensus, and the questions that can be put to it afterwards."""

import copy
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from stagewise import _core
from stagewise._consensus.constraints import Relation, obeying
from stagewise._consensus.integer_problem import IntegerProblem
from stagewise._consensus.monitoring import TOO_WIDE, labelled
from stagewise._consensus.solver import Consensus
from stagewise._consensus.tied_winners import explain_winner, with_tied_winners
from stagewise._data.coverage import explain_coverage
from stagewise._data.frames import Library, to_frame
from stagewise._data.rankings import Rankings
from stagewise._runtime.arguments import check_count
from stagewise._runtime.budget import Budget
from stagewise._runtime.errors import (
    InputError,
    Interrupted,
    LimitError,
    NotProvedWarning,
    NotSaved,
    notify,
    was_interrupted,
)
from stagewise._runtime.phrases import counted, short_repr
from stagewise._runtime.progress import status_line

T = TypeVar("T")

MAX_LISTED = 50_000_000
"""Orderings times items, in one list."""


@dataclass(frozen=True)
class Optima:
    """Orderings that share the least cost."""

    best: Consensus
    orders: list[list[Any]]
    """``best.order`` first, and the rest sorted by it. Empty if ``best`` is not proved."""
    complete: bool
    """Whether it is proved that there is no other."""
    has_more: bool
    """Whether it is known that there is. At a time limit, neither may be."""

    __repr__ = short_repr


@dataclass(frozen=True)
class RankRanges:
    """The places that the items take in optimal orderings."""

    best: Consensus
    ranges: dict[Any, tuple[int, int]]
    """Each item's best and worst, 1 being best. Empty if ``best`` is not proved."""
    complete: bool
    """Whether it is proved that no optimum goes outside them. Each end is reached either way."""

    __repr__ = short_repr

    def to_frame(self, library: Library | None = None) -> Any:
        """The columns ``item``, ``best`` and ``worst``, in pandas or else polars."""
        best, worst = np.array(list(self.ranges.values()), np.int64).reshape(-1, 2).T
        return to_frame([("item", list(self.ranges)), ("best", best), ("worst", worst)], library)


@dataclass(frozen=True)
class WhatIf:
    """The best ordering under constraints, beside the best of all."""

    best: Consensus
    """Its ``lower_bound`` and ``optimal`` are about the orderings that obey the constraints."""
    free: Consensus
    extra_cost: float
    """``best.cost - free.cost``."""
    proved: bool
    """Whether both are optimal."""


@dataclass(frozen=True)
class Margin:
    """The cheapest way to change the top of the consensus."""

    best: Consensus
    extra_cost: float | None
    """How much more ``rival`` costs; 0 for a tie. ``None`` if ``best`` is not proved."""
    rival: list[Any] | None
    """An ordering with another top."""
    proved: bool
    """Whether no such ordering costs less. Otherwise the margin may be smaller."""

    __repr__ = short_repr


def check_limit(limit: int, n_items: int) -> None:
    if check_count("the limit", limit) * n_items > MAX_LISTED:
        raise LimitError(
            f"a list of optima holds at most {MAX_LISTED:,} entries; "
            f"set a limit of {MAX_LISTED // n_items:,} or less"
        )


def check_top(top: int, n_items: int, ordered: bool) -> None:
    if check_count("the size of the top", top) > n_items - 1 + (ordered and n_items > 1):
        raise InputError(f"no ordering of {counted(n_items, 'item')} has another top {top}")


class SensitivityAnalysis:
    """Solves at once. All the steps share one time limit, and Ctrl-C leaves the later ones none."""

    def __init__(
        self,
        data: Rankings,
        budget: Budget,
        progress: bool,
        required: Relation | None = None,
        certificate: str | os.PathLike[str] | None = None,
    ) -> None:
        self._items, self._progress, self._is_free = data.items, progress, required is None
        self._problem = IntegerProblem(data, budget, 0 if required is None else int(required.sum()))
        self._warned: set[str] = set()
        self.interrupted = False
        self.not_saved: NotSaved | None = None
        if certificate is not None:
            from stagewise._consensus.proof.certificates import certify

            self._found, self.interrupted, self.not_saved = certify(
                self._problem, "exact", progress, certificate, for_ties=True
            )
        elif required is None:
            self._take(self._problem.search("exact", progress, for_ties=True))
        self._free = self._found if required is None else self._constrain(required)

    @property
    def best(self) -> Consensus:
        return labelled(self._found, self._items)

    def answer(self, result: T) -> T:
        if self.interrupted:
            raise Interrupted(result)
        return result

    def explain(self) -> None:
        """Gives the notices that :func:`consensus` does. The winner is that of a free optimum."""
        problem = self._problem
        if self._is_free and not self.interrupted:
            with status_line(self._progress) as show:
                self._take(
                    with_tied_winners(
                        self._found, problem.data, problem.real_wins, problem.budget, show
                    )
                )
        if not self.interrupted:
            explain_coverage(problem.data)
            if self._is_free:
                explain_winner(self.best, problem.data)

    def what_if(self) -> WhatIf:
        best, free = self.best, labelled(self._free, self._items)
        return WhatIf(best, free, best.cost - free.cost, best.optimal and free.optimal)

    def optima(self, limit: int) -> Optima:
        if not self._can_tell_ties():
            return Optima(self.best, [], False, False)
        flat, complete, stopped = self._ask("listing the optima", _core.list_optima, limit)
        labels = np.fromiter(self.best.order, object)
        orders, has_more = labels[flat].reshape(-1, len(labels)).tolist(), not (complete or stopped)
        self._learn(is_tied=len(orders) > 1 or has_more, is_settled=complete)
        if stopped:
            self._warn("there may be more optima")
        return Optima(self.best, orders, complete, has_more)

    def rank_ranges(self) -> RankRanges:
        if not self._can_tell_ties():
            return RankRanges(self.best, {}, False)
        ranges, complete = self._ask("finding each item's places", _core.optimal_places)
        self._learn(is_tied=any(best < worst for best, worst in ranges), is_settled=complete)
        if not complete:
            self._warn("the ranges of places may be wider")
        places = [(best + 1, worst + 1) for best, worst in ranges]
        return RankRanges(self.best, dict(zip(self.best.order, places, strict=True)), complete)

    def margin(self, top: int, ordered: bool) -> Margin:
        if not self._can_tell_ties():
            return Margin(self.best, None, None, False)
        top = min(top, len(self._items) - 1)
        places, extra, proved = self._ask("finding the margin", _core.cheapest_rival, top, ordered)
        rival = [self._found.order[at] for at in places]
        self._learn(is_tied=extra == 0, is_settled=False)
        if proved and extra and top == 1:
            self._found = replace(self._found, tied_winners=[])
        if not proved:
            self._warn("the margin may be smaller")
        if self._problem.is_real and extra:
            extra = max(self._problem.cost(rival) - self._found.cost, 0.0)
        return Margin(self.best, extra, [self._items[at] for at in rival], proved)

    def _take(self, outcome: tuple[Consensus, bool]) -> None:
        self._found = outcome[0]
        self.interrupted |= outcome[1]

    def _constrain(self, required: Relation) -> Consensus:
        """Finds the free optimum, which it returns, and then the constrained one."""
        free_problem, self._problem = copy.copy(self._problem), self._problem.requiring(required)
        free_problem.budget = free_problem.budget.share(0.5)
        subject = "the ordering without constraints"
        self._take(free_problem.search("exact", self._progress, for_ties=True, subject=subject))
        free = self._found
        if self.interrupted or (free.optimal and obeying(required, free.order) == free.order):
            self._found = replace(free, unique=free.unique or None)
        else:
            self._take(self._problem.search("exact", self._progress, for_ties=True))
        found = self._found
        if (order := obeying(required, found.order)) != found.order:
            found = replace(found, cost=self._problem.cost(order), optimal=False, unique=None)
        bound = min(max(found.lower_bound, free.lower_bound), found.cost)
        self._found = replace(found, order=order, lower_bound=bound)
        if found.cost < free.cost:
            return replace(free, order=order, cost=found.cost)
        return free

    def _ask(self, doing: str, work: Callable[..., tuple[T, Any]], *arguments: object) -> T:
        """Runs one of the core's functions on the wins, numbered by the optimum."""
        order, budget = self._found.order, self._problem.budget
        budget = Budget.begin(0, 1, budget.seed) if self.interrupted else budget
        wins = self._problem.wins[np.ix_(order, order)]
        with status_line(self._progress) as show:
            result, raised = work(wins, *arguments, budget, partial(show, doing))
        self.interrupted |= was_interrupted(raised)
        self._found = replace(self._found, seconds=self._problem.budget.elapsed)
        return result

    def _learn(self, is_tied: bool, is_settled: bool) -> None:
        if is_tied or is_settled:
            self._found = replace(self._found, unique=not is_tied)

    def _can_tell_ties(self) -> bool:
        if self._found.optimal and not self._problem.keeps_ties(self._found.cost):
            self._warn("ties and margins cannot be told", TOO_WIDE)
            return False
        return self._found.optimal

    def _warn(self, consequence: str, cause: str | None = None) -> None:
        budget = self._problem.budget
        cause = cause or (budget.time_is_up() if budget.expired else TOO_WIDE)
        if not (self.interrupted or consequence in self._warned):
            notify(f"{cause}, so {consequence}", NotProvedWarning)
        self._warned.add(consequence)
