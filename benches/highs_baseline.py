"""An exact solver of the linear ordering problem on HiGHS, on one thread: the peer in race.py.

It splits the strict majority graph into its strongly connected components. In each, local search
gives an ordering, and the dual simplex gives a bound, with triangle inequalities added as they are
violated. If a gap remains, it fixes variables by reduced cost, and solves a MIP until the solution
has no 3-cycle.

`wins[i, j]` counts the voters who rank i strictly above j; tied and unranked pairs count nothing.
An ordering's cost is the sum of `wins[j, i]` over each i placed before j. No code is shared with
stagewise, not even the readers, so that each checks the other's answers.
"""

import argparse
import math
import re
import time
from pathlib import Path
from typing import Any, NamedTuple

import highspy
import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components

MAX_TRIANGLES = 2_000_000


class Solution(NamedTuple):
    order: NDArray
    cost: int
    lower_bound: int

    @property
    def proved(self) -> bool:
        return self.cost == self.lower_bound


def read_preflib(text: str) -> NDArray:
    n = int(re.findall(r"^# NUMBER ALTERNATIVES:(.*)", text, re.M)[0])
    wins = np.zeros((n, n), np.int64)
    for count, ballot in re.findall(r"^\s*(\d+)\s*:(.*)", text, re.M):
        ties = [re.findall(r"\d+", tie) for tie in re.findall(r"\{[^}]*\}|\d+", ballot)]
        items = np.array([int(item) - 1 for tie in ties for item in tie], int)
        ranks = np.array([rank for rank, tie in enumerate(ties) for _ in tie])
        assert len(set(items)) == len(items)
        assert (items >= 0).all()
        wins[np.ix_(items, items)] += int(count) * (ranks[:, None] < ranks)
    return wins


def read_matrix(file: Path) -> NDArray:
    text = file.read_text("utf-8")
    if file.suffix in (".soc", ".soi", ".toc", ".toi"):
        return read_preflib(text)
    size, *entries = text.split()
    n = int(size)
    wins = np.array(entries[: n * n], np.int64).reshape(n, n)
    np.fill_diagonal(wins, 0)
    return wins


def cost_of(wins: NDArray, order: NDArray | list[int]) -> int:
    assert sorted(order) == list(range(len(wins)))
    return int(np.tril(wins[np.ix_(order, order)], -1).sum())


def components(wins: NDArray) -> list[NDArray]:
    """The strongly connected components of the strict majority graph, in topological order."""
    beats = wins > wins.T
    count, labels = connected_components(csr_matrix(beats), connection="strong")
    winners, losers = np.nonzero(beats)
    precedes = np.zeros((count, count), bool)
    precedes[labels[winners], labels[losers]] = True
    np.fill_diagonal(precedes, False)
    in_degree, ordered = precedes.sum(0), []
    for _ in range(count):
        label = int(np.argmax(in_degree == 0))
        in_degree -= precedes[label]
        in_degree[label] = -1
        ordered.append(np.nonzero(labels == label)[0])
    return ordered


@njit(cache=True)
def move(order: NDArray, source: int, target: int) -> None:
    item = order[source]
    for k in range(source, target):
        order[k] = order[k + 1]
    for k in range(source, target, -1):
        order[k] = order[k - 1]
    order[target] = item


@njit(cache=True)
def local_search(margins: NDArray, order: NDArray, rounds: int) -> NDArray:
    """Iterated local search: best insertions until none gains, then a few random ones."""
    n, best, best_value = len(order), order.copy(), -(1 << 62)
    order = order.copy()
    # Inside numba the legacy functions use numba's own generator, and leave numpy's alone.
    np.random.seed(1)  # noqa: NPY002
    for _ in range(rounds):
        improved = True
        while improved:
            improved = False
            for i in range(n):
                item, best_gain, target = order[i], 0, i
                gain = 0
                for j in range(i + 1, n):
                    gain -= margins[item, order[j]]
                    if gain > best_gain:
                        best_gain, target = gain, j
                gain = 0
                for j in range(i - 1, -1, -1):
                    gain += margins[item, order[j]]
                    if gain > best_gain:
                        best_gain, target = gain, j
                if best_gain > 0:
                    move(order, i, target)
                    improved = True
        value = 0
        for i in range(n):
            for j in range(i + 1, n):
                value += margins[order[i], order[j]]
        if value >= best_value:
            best_value = value
            best[:] = order
        else:
            order[:] = best
        for _kick in range(2 + n // 8):
            move(order, np.random.randint(n), np.random.randint(n))  # noqa: NPY002
    return best


@njit(cache=True)
def violated_triangles(x: NDArray, per_pair: int) -> NDArray:
    """Triples that break 0 <= x_ij + x_jk - x_ik <= 1, worst first, up to `per_pair` on a pair."""
    n, found = len(x), 0
    triples, violations = np.empty((MAX_TRIANGLES, 3), np.int32), np.empty(MAX_TRIANGLES)
    for i in range(n):
        for j in range(i + 1, n):
            x_ij = x[i, j]
            for k in range(j + 1, n):
                total = x_ij + x[j, k] - x[i, k]
                if (total > 1 + 1e-6 or total < -1e-6) and found < MAX_TRIANGLES:
                    triples[found, 0], triples[found, 1], triples[found, 2] = i, j, k
                    tie_break = 1e-3 * np.random.random()  # noqa: NPY002
                    violations[found] = max(total - 1, -total) + tie_break
                    found += 1
    uses, chosen, count = np.zeros((n, n), np.int32), np.empty((found, 3), np.int32), 0
    for index in np.argsort(-violations[:found]):
        i, j, k = triples[index]
        if uses[i, j] < per_pair and uses[j, k] < per_pair and uses[i, k] < per_pair:
            uses[i, j] += 1
            uses[j, k] += 1
            uses[i, k] += 1
            chosen[count] = triples[index]
            count += 1
    return chosen[:count]


def solve_component(wins: NDArray, deadline: float) -> Solution:
    n, margins = len(wins), np.ascontiguousarray(wins - wins.T)
    start = local_search(margins, np.argsort(-margins.sum(1)), 30)
    # Items are renumbered in that order. For i < j, the variable x_ij is 1 if j goes before i.
    wins = wins[np.ix_(start, start)]
    margins, best = np.ascontiguousarray(wins - wins.T), np.arange(n)
    upper = offset = cost_of(wins, best)
    first, second = np.triu_indices(n, 1)
    size = len(first)
    columns, column_of = np.arange(size, dtype=np.int32), np.zeros((n, n), np.int32)
    column_of[first, second] = columns
    costs = margins[first, second].astype(float)
    step = int(np.gcd.reduce(np.abs(margins[first, second])))

    highs = highspy.Highs()
    options = {
        "output_flag": False,
        "threads": 1,
        "presolve": "off",
        "mip_rel_gap": 0.0,
        "mip_abs_gap": 0.99 * step,
        "simplex_dual_edge_weight_strategy": 1,
    }
    for name, value in options.items():
        highs.setOptionValue(name, value)
    highs.addVars(size, np.zeros(size), np.ones(size))
    highs.changeColsCost(size, columns, costs)

    def round_up(bound: float) -> int:
        """The costs of any two orderings differ by a multiple of `step`."""
        return offset + step * math.ceil((bound - offset) / step - 1e-4)

    def as_matrix(values: NDArray) -> NDArray:
        x = np.zeros((n, n))
        x[first, second] = values
        return x

    def add_rows(triangles: NDArray) -> None:
        count, (i, j, k) = len(triangles), triangles.T
        entries = np.stack([column_of[i, j], column_of[j, k], column_of[i, k]], 1).ravel()
        starts = np.arange(0, 3 * count, 3, dtype=np.int32)
        signs = np.tile([1.0, 1.0, -1.0], count)
        highs.addRows(count, np.zeros(count), np.ones(count), 3 * count, starts, entries, signs)

    def search_from(x: NDArray, rounds: int) -> None:
        nonlocal upper, best
        places = x.sum(1) + np.triu(1 - x, 1).sum(0)
        order = local_search(margins, np.argsort(places, kind="stable"), rounds)
        if (cost := cost_of(wins, order)) < upper:
            upper, best = cost, order

    def stop_if_late(event: Any) -> None:
        if time.process_time() > deadline:
            event.interrupt()

    def run(is_mip: bool) -> bool:
        # HiGHS limits wall time, and the deadline is in processor time.
        while (left := deadline - time.process_time()) > 0:
            limit = 3 * left if is_mip else highs.getRunTime() + left + 0.05
            highs.setOptionValue("time_limit", limit)
            highs.run()
            if is_mip or highs.getModelStatus() != highspy.HighsModelStatus.kTimeLimit:
                return highs.getModelStatus() == highspy.HighsModelStatus.kOptimal
        return False

    highs.cbMipInterrupt.subscribe(stop_if_late)
    values = (costs < 0).astype(float)
    relaxed = offset + costs @ values
    while True:
        x = as_matrix(values)
        triangles = violated_triangles(x, 3 if n < 150 else 2)
        search_from(x, 1)
        if len(triangles) == 0 or round_up(relaxed) >= upper:
            break
        add_rows(triangles)
        if not run(is_mip=False):
            break
        values = np.array(highs.getSolution().col_value)
        relaxed = offset + highs.getInfo().objective_function_value

    lower, lp_is_solved = round_up(relaxed), len(triangles) == 0
    if lp_is_solved and lower < upper:
        search_from(x, 300)
    if lp_is_solved and lower < upper:
        reduced_costs = np.array(highs.getSolution().col_dual)
        fixed = columns[np.abs(reduced_costs) > upper - relaxed + 1e-4]
        highs.changeColsBounds(len(fixed), fixed, np.round(values[fixed]), np.round(values[fixed]))
        highs.changeColsIntegrality(size, columns, np.ones(size, np.uint8))
        highs.setOptionValue("presolve", "on")
        while lower < upper and time.process_time() < deadline:
            places, incumbent = np.argsort(best), highspy.HighsSolution()
            incumbent.col_value = (places[first] > places[second]).astype(float)
            highs.setSolution(incumbent)
            is_optimal, info = run(is_mip=True), highs.getInfo()
            if info.valid and info.mip_node_count >= 0 and math.isfinite(info.mip_dual_bound):
                lower = max(lower, min(upper, round_up(offset + info.mip_dual_bound)))
            if not is_optimal:
                break
            x = as_matrix(np.round(highs.getSolution().col_value))
            search_from(x, 1)
            triangles = violated_triangles(x, 1000)
            if len(triangles) == 0:
                break
            add_rows(triangles)
    assert lower <= upper
    return Solution(start[best], upper, lower)


def solve(wins: NDArray, limit: float) -> Solution:
    """The best ordering and bound found in `limit` seconds of processor time."""
    deadline, parts, gap = time.process_time() + limit, components(wins), 0
    # Smallest first, so that a hard component cannot use up the time of the easy ones.
    for items in sorted(parts, key=len):
        if len(items) > 1:
            found = solve_component(wins[np.ix_(items, items)], deadline)
            items[:] = items[found.order]
            gap += found.cost - found.lower_bound
    order = np.concatenate(parts)
    cost = cost_of(wins, order.tolist())
    return Solution(order, cost, cost - gap)


def warm_up() -> None:
    """Compile the numba functions, so that no timing includes that."""
    solve(np.array([[0, 2, 1], [1, 0, 2], [2, 1, 0]]), 30)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="a PrefLib file or a LOLIB matrix")
    parser.add_argument("seconds", type=float, nargs="?", default=30)
    arguments = parser.parse_args()
    matrix = read_matrix(arguments.file)
    warm_up()
    began = time.process_time()
    solution = solve(matrix, arguments.seconds)
    seconds = time.process_time() - began
    print(f"cost {solution.cost}, lower bound {solution.lower_bound}, {seconds:.3f} s")
