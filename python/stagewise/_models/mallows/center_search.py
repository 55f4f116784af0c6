"""The searches for a centre. Each works on item indices, and within one budget's time limit."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from stagewise import _core
from stagewise._consensus.integer_problem import IntegerProblem
from stagewise._consensus.solver import Consensus, Report, by_evidence, solve
from stagewise._consensus.tied_winners import with_tied_winners
from stagewise._data.rankings import Rankings, trusted_rankings
from stagewise._data.weights import Weights, summable
from stagewise._models import geometric
from stagewise._models.top_lists import TopLists
from stagewise._runtime.budget import Budget
from stagewise._runtime.phrases import counted
from stagewise._runtime.progress import Show
from stagewise._runtime.status import Status, raise_if_cut_short, search_status, until_stopped
from stagewise._runtime.typing import Floats

TOLERANCE = 1e-6
"""A search over stages is ``optimal`` once its gap in log-likelihood per ballot is below this."""


@dataclass(frozen=True)
class Problem:
    lists: TopLists
    choices: Floats
    """The number of choices at each stage that some ballot reaches."""
    theta: Floats | None
    """One for each of those stages, if the user holds them fixed."""
    budget: Budget
    show: Show

    @property
    def reach(self) -> Floats:
        return self.lists.reach[: len(self.choices)]


@dataclass(frozen=True)
class CenterResult:
    order: list[int]
    status: Status
    bound: float | None
    """No centre has a greater log-likelihood; ``None`` if no bound is known."""
    nodes: int = 0
    consensus: Consensus | None = None
    """Set if the centre is a consensus whose winner has been tested for ties."""
    unique: bool | None = None
    """For a centre that is no consensus, if its search knows."""

    @property
    def optimal(self) -> bool:
        return self.status is Status.OPTIMAL

    def bound_above(self, log_likelihood: float) -> float | None:
        """Upper bound on the log-likelihood, kept from rounding below the value reached."""
        if self.bound is None:
            return log_likelihood if self.optimal else None
        is_rounding = self.bound < log_likelihood and math.isclose(
            self.bound, log_likelihood, abs_tol=1e-12
        )
        return log_likelihood if is_rounding else self.bound + 0.0


StageSearch = Callable[
    [list[int], Budget, Report], tuple[list[int], tuple[float, float, int], Status | None]
]
"""A search of the core with its data, which takes a start and counts costs a ballot."""


def over_stages(
    search: StageSearch,
    start: list[int],
    total: float,
    budget: Budget,
    show: Show,
    unproved: Status = Status.MEMORY_LIMIT,
) -> CenterResult:
    """Run a search on ballots of weight ``total``.

    ``unproved`` is the status if it ends by itself without a proof.
    """

    def report(cost: float, bound: float, nodes: int) -> None:
        show(_standing(-cost * total, -bound * total, nodes))

    order, (cost, bound, nodes), stopped = search(start, budget, report)
    status = search_status(_is_proof(cost, bound), stopped, unproved)
    return CenterResult(order, status, -bound * total, nodes)


def _standing(log_likelihood: float, bound: float, nodes: int) -> str:
    return f"log-likelihood {log_likelihood:.3f}, at most {bound:.3f}, {counted(nodes, 'node')}"


def with_shared_theta(problem: Problem) -> CenterResult:
    """Find the centre under a shared theta.

    The likelihood falls as the total distance grows, so the centre is the consensus.
    """
    theta = None if problem.theta is None else float(problem.theta[0])
    lists = problem.lists
    return by_consensus(
        lists.wins(problem.budget.threads),
        partial(geometric.shared_log_likelihood, problem.choices, problem.reach, theta),
        problem.budget,
        problem.show,
        trusted_rankings(lists.items, lists.ballots, lists.weights, "last"),
    )


def with_theta_by_item(problem: Problem, is_reversed: bool = False) -> CenterResult:
    """The generalized Mallows centre, by the search over the sets of items left."""
    total = float(problem.lists.reach[0])
    wins = problem.lists.wins(problem.budget.threads)
    # The search settles ties by the items' numbers, so those follow the evidence.
    items = by_evidence(wins)[:: -1 if is_reversed else 1]
    q = (wins.T if is_reversed else wins)[np.ix_(items, items)].astype(np.float64, "C") / total
    start = np.argsort(q.sum(axis=0), kind="stable").tolist()
    search = partial(_core.search_stages, "gmm", q, theta=problem.theta)
    found = over_stages(search, start, total, problem.budget, problem.show)
    return replace(
        found, order=[items[index] for index in found.order][:: -1 if is_reversed else 1]
    )


def with_theta_by_position(problem: Problem, starts: int) -> CenterResult:
    """Find the centre: exactly if theta is fixed or there is one stage, else a local optimum."""
    choices, reach, theta = problem.choices, problem.reach, problem.theta
    if len(choices) == 1:
        return with_shared_theta(problem)
    if theta is None:
        return _alternate(problem, starts)
    at_no_cost = geometric.log_likelihood(choices, theta, reach, np.zeros(len(reach)))
    wins = summable(problem.lists.wins_by_position(theta, problem.budget.threads))
    return by_consensus(wins, lambda cost: at_no_cost - cost, problem.budget, problem.show)


def proved_if_few(problem: Problem, local: CenterResult) -> CenterResult:
    """Search all centres from a finite model's local optimum, if there are few enough items."""
    lists, reach, budget = problem.lists, problem.reach, problem.budget
    if (
        local.bound is not None
        or local.status is Status.INTERRUPTED
        or len(lists.items) > _core.MAX_POSITION_ITEMS
    ):
        return local
    with until_stopped() as stop:
        shares = np.stack(
            [lists.wins_by_position(row, budget.threads) for row in np.diag(1 / reach)]
        )
    if stop.status:
        return replace(local, status=stop.status)
    search = partial(_core.search_positions, shares, (reach / reach[0]).tolist())
    found = over_stages(
        search, local.order, float(reach[0]), budget, problem.show, Status.LOCAL_OPTIMUM
    )
    return replace(found, nodes=local.nodes + found.nodes)


def _is_proof(cost: float, bound: float) -> bool:
    # Only a huge fixed theta makes a cost so large that its rounding passes the tolerance.
    return cost - bound <= max(TOLERANCE, 1e-10 * cost)


def by_consensus(
    wins: Weights,
    log_likelihood: Callable[[float], float],
    budget: Budget,
    show: Show,
    data: Rankings | None = None,
) -> CenterResult:
    """The centre of a model whose likelihood falls as the consensus's cost grows.

    If the wins are those of ``data``, the winner is tested for ties.
    """

    def report(cost: float, bound: float, nodes: int) -> None:
        show(_standing(log_likelihood(cost), log_likelihood(bound), nodes))

    best = solve(wins, "exact", budget, report)
    if data is not None:
        best = with_tied_winners(best, IntegerProblem(data, budget), show)
    bound, tested = log_likelihood(best.lower_bound), None if data is None else best
    return CenterResult(best.order, best.status, bound, best.nodes, tested)


def _alternate(problem: Problem, starts: int) -> CenterResult:
    """Alternate between the exact centre for theta and the best theta, until neither improves."""
    lists, choices, reach, budget = problem.lists, problem.choices, problem.reach, problem.budget
    # An unbounded theta is capped at the value that half a ballot of disagreement would give.
    ceiling = np.logaddexp(0, np.log(2.0 * reach) - np.log(lists.weights.min()))
    scores: dict[tuple[int, ...], float] = {}
    nodes = 0
    with until_stopped() as stop:
        for start, theta in zip(
            range(1, starts + 1), _starting_thetas(len(choices), budget.seed), strict=False
        ):
            previous = -np.inf
            while True:
                if scores:
                    budget.check()
                best_yet = f", log-likelihood {max(scores.values()):.3f}" if scores else ""
                status = f"start {start} of {starts}{best_yet}"
                problem.show(status)
                wins = summable(lists.wins_by_position(theta, budget.threads))
                if scores:
                    budget.check()
                found = solve(wins, "exact", budget, _repeating(problem.show, status))
                nodes += found.nodes
                if tuple(found.order) in scores:
                    raise_if_cut_short(found.status)
                    break
                codes = _core.encode(
                    lists.reordered(found.order).ballots, "position", budget.threads
                )
                sums = lists.stage_sums(codes)[: len(choices)]
                theta = geometric.fit_each(choices, sums / reach)
                score = scores[tuple(found.order)] = geometric.log_likelihood(
                    choices, theta, reach, sums
                )
                raise_if_cut_short(found.status)
                if score <= previous:
                    break
                previous, theta = score, np.minimum(theta, ceiling)
    if not scores:
        raise_if_cut_short(stop.status)
    best = max(scores, key=scores.__getitem__)
    is_certain = scores[best] == 0
    ending = search_status(is_certain, stop.status, Status.LOCAL_OPTIMUM)
    return CenterResult(list(best), ending, 0.0 if is_certain else None, nodes)


def _repeating(show: Show, status: str) -> Callable[..., None]:
    return lambda *_: show(status)


def _starting_thetas(stages: int, seed: int) -> Iterator[Floats]:
    """Equal thetas, as in the Mallows model; two that favour the top; then random ones."""
    position = np.arange(1, stages + 1)
    yield from (np.ones(stages), 1 / position, 1 / position**2)
    rng = np.random.Generator(np.random.PCG64(seed))
    while True:
        yield rng.random(stages) ** 3
