"""The searches for a centre. Each works on item indices, and within one request's time limit."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from stagewise import _core
from stagewise._errors import InputError, counted, was_interrupted
from stagewise._models import geometric
from stagewise._models.top_lists import TopLists
from stagewise._options import Request
from stagewise._solver import solve
from stagewise._theta import Floats
from stagewise._weights import Weights, summable

TOLERANCE = 1e-6
"""A search over stages is ``optimal`` once its gap in log-likelihood a ballot is below this."""


@dataclass(frozen=True)
class Problem:
    lists: TopLists
    choices: Floats
    """The number of choices at each stage that some ballot reaches."""
    theta: Floats | None
    """One for each of those stages, if the user holds them fixed."""
    request: Request
    show: Callable[[str], None]

    @property
    def reach(self) -> Floats:
        return self.lists.reach[: len(self.choices)]

    def report(self, log_likelihood: float, bound: float, nodes: int) -> None:
        self.show(
            f"log-likelihood {log_likelihood:.3f}, at most {bound:.3f}, {counted(nodes, 'node')}"
        )


@dataclass(frozen=True)
class Found:
    order: list[int]
    optimal: bool
    bound: float | None
    """No centre has a greater log-likelihood; ``None`` if no bound is known."""
    nodes: int = 0
    interrupted: bool = False


def with_shared_theta(problem: Problem) -> Found:
    """The likelihood falls as the total distance grows, so the centre is the consensus."""
    choices, reach = problem.choices, problem.reach

    def log_likelihood(distance: float) -> float:
        theta = problem.theta
        if theta is None:
            theta = np.full(len(choices), geometric.fit_shared(choices, reach, distance))
        return geometric.log_likelihood(choices, theta, reach, distance * reach / reach.sum())

    return _by_consensus(problem, problem.lists.wins(problem.request.threads), log_likelihood)


def with_theta_by_item(problem: Problem) -> Found:
    """The generalized Mallows centre, by the search over the sets of items left."""
    n, total = len(problem.lists.items), float(problem.lists.reach[0])
    if n > _core.MAX_STAGE_ITEMS:
        raise InputError(
            f"gmm searches for a centre of up to {_core.MAX_STAGE_ITEMS:,} items, not {n:,}; "
            "fit mallows, and give gmm its centre to hold fixed"
        )
    q = problem.lists.wins(problem.request.threads) / total
    start = np.argsort(q.sum(axis=0), kind="stable").tolist()

    def report(cost: float, bound: float, nodes: int) -> None:
        problem.report(-cost * total, -bound * total, nodes)

    order, (cost, bound, nodes), raised = _core.search_gmm(
        q, problem.theta, start, problem.request, report
    )
    return Found(order, _is_proof(cost, bound), -bound * total, nodes, was_interrupted(raised))


def with_theta_by_position(problem: Problem, starts: int) -> Found:
    """Exact if theta is fixed or there is one stage; otherwise a local optimum."""
    choices, reach, theta = problem.choices, problem.reach, problem.theta
    if len(choices) == 1:
        return with_shared_theta(problem)
    if theta is None:
        return _alternate(problem, starts)
    at_no_cost = geometric.log_likelihood(choices, theta, reach, np.zeros(len(reach)))
    wins = summable(problem.lists.wins_by_position(theta, problem.request.threads))
    return _by_consensus(problem, wins, lambda cost: at_no_cost - cost)


def proved_if_few(problem: Problem, local: Found) -> Found:
    """Go on from a finite model's local optimum to all centres, if they are in reach."""
    lists, reach, request = problem.lists, problem.reach, problem.request
    if local.bound is not None or local.interrupted or len(lists.items) > _core.MAX_POSITION_ITEMS:
        return local
    try:
        shares = np.stack(
            [lists.wins_by_position(row, request.threads) for row in np.diag(1 / reach)]
        )
    except KeyboardInterrupt:
        return replace(local, interrupted=True)
    order, (cost, bound, nodes), raised = _core.search_positions(
        shares, (reach / reach[0]).tolist(), local.order, request, problem.report
    )
    bound_in_all = -bound * float(reach[0])
    return Found(
        order, _is_proof(cost, bound), bound_in_all, local.nodes + nodes, was_interrupted(raised)
    )


def _is_proof(cost: float, bound: float) -> bool:
    # Only a huge fixed theta makes a cost so large that its rounding passes the tolerance.
    return cost - bound <= max(TOLERANCE, 1e-10 * cost)


def _by_consensus(
    problem: Problem, wins: Weights, log_likelihood: Callable[[float], float]
) -> Found:
    def report(cost: float, bound: float, nodes: int) -> None:
        problem.report(log_likelihood(cost), log_likelihood(bound), nodes)

    best, interrupted = solve(wins, "exact", problem.request, report)
    return Found(
        best.order, best.optimal, log_likelihood(best.lower_bound), best.nodes, interrupted
    )


def _alternate(problem: Problem, starts: int) -> Found:
    """The exact centre for theta, then the best theta for the centre, until neither gains."""
    lists, choices, reach, request = problem.lists, problem.choices, problem.reach, problem.request
    # The theta of half a ballot's disagreement stands in for an unbounded one.
    ceiling = np.logaddexp(0, np.log(2.0 * reach) - np.log(lists.weights.min()))
    scores: dict[tuple[int, ...], float] = {}
    nodes, interrupted = 0, False
    try:
        for start, theta in zip(
            range(1, starts + 1), _starting_thetas(len(choices), request.seed), strict=False
        ):
            if scores and (interrupted or request.expired):
                break
            previous = -np.inf
            while not (scores and (interrupted or request.expired)):
                best_yet = f", log-likelihood {max(scores.values()):.3f}" if scores else ""
                status = f"start {start} of {starts}{best_yet}"
                problem.show(status)
                wins = summable(lists.wins_by_position(theta, request.threads))
                found, interrupted = solve(wins, "exact", request, _repeating(problem.show, status))
                nodes += found.nodes
                if tuple(found.order) in scores:
                    break
                codes = _core.encode(
                    lists.reordered(found.order).ballots, "position", request.threads
                )
                sums = lists.stage_sums(codes)[: len(choices)]
                theta = geometric.fit_each(choices, sums / reach)
                score = scores[tuple(found.order)] = geometric.log_likelihood(
                    choices, theta, reach, sums
                )
                if score <= previous:
                    break
                previous, theta = score, np.minimum(theta, ceiling)
    except KeyboardInterrupt:
        if not scores:
            raise
        interrupted = True
    best = max(scores, key=scores.__getitem__)
    is_certain = scores[best] == 0
    return Found(list(best), is_certain, 0.0 if is_certain else None, nodes, interrupted)


def _repeating(show: Callable[[str], None], status: str) -> Callable[..., None]:
    return lambda *_: show(status)


def _starting_thetas(stages: int, seed: int) -> Iterator[Floats]:
    """Equal thetas, as in the Mallows model; two that favour the top; then random ones."""
    position = np.arange(1, stages + 1)
    yield from (np.ones(stages), 1 / position, 1 / position**2)
    rng = np.random.Generator(np.random.PCG64(seed))
    while True:
        yield rng.random(stages) ** 3
