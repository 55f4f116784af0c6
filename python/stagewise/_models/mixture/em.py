"""Expectation-maximisation with restarts, for any kind of component."""

import time
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace

import numpy as np

from stagewise._estimator.optimize import maximize
from stagewise._models.component import Component
from stagewise._runtime.budget import Budget
from stagewise._runtime.cluster import Cluster, Tick, in_order
from stagewise._runtime.progress import Show
from stagewise._runtime.status import OutOfTime, Status, raise_if_interrupted
from stagewise._runtime.typing import Floats

# An iteration that gains less than this per ballot ends a run.
_LEAST_GAIN = 1e-9

# Plain EM crawls where components overlap, so each iteration also runs L-BFGS.
_LBFGS_ITERATIONS = 40

_NEIGHBOURS_OPTIMIZED = 2

# Keeps every weight above 1e-26, so that no component's M step is empty.
_LARGEST_LOGIT = 30.0

# One search for a centre may take this much of the time left.
_M_STEP_SHARE = 0.1

# The first iteration cannot be cut short. For each component it costs about this many scorings.
_SCORINGS_IN_FIRST_ITERATION = 10


def least_seconds(uniform: Component) -> float:
    """Estimate the time that each component needs before a search has any fit."""
    wall, busy = time.perf_counter(), time.process_time()
    uniform.scores()
    # Other processes inflate the first clock, and other threads the second.
    seconds = min(time.perf_counter() - wall, time.process_time() - busy)
    return _SCORINGS_IN_FIRST_ITERATION * seconds


def memberships(joint: Floats) -> tuple[Floats, Floats]:
    """Log mixture probabilities and each component's responsibilities.

    ``joint`` holds ``ln(weight * probability)``, with components along the first axis.
    """
    peak = joint.max(axis=0)
    parts = np.exp(joint - peak)
    totals = parts.sum(axis=0)
    return peak + np.log(totals), parts / totals


@dataclass(frozen=True)
class State:
    components: list[Component]
    log_weights: Floats
    history: tuple[float, ...] = ()
    """The objective per ballot after each iteration, which never falls."""
    converged: bool = False

    def joint(self) -> Floats:
        return np.array([each.scores() for each in self.components]) + self.log_weights[:, None]


Iterate = tuple[float, State]
"""The value that L-BFGS reached, by which other runs recognise the point, and its last state."""


@dataclass(frozen=True)
class Start:
    """One run, and what was known when it was handed out."""

    count: int
    number: int
    starts: int
    best: State | None
    passed: set[float]


class Search:
    """Runs from many starts. ``best`` holds the best state so far, even after Ctrl-C."""

    def __init__(
        self, uniform: Component, alpha: float, max_iter: int, budget: Budget, show: Show
    ) -> None:
        self._uniform, self._alpha, self._max_iter = uniform, alpha, max_iter
        self._budget, self._show = budget, show
        self._uniform_scores = uniform.scores()
        self._total = uniform.data.total_weight
        self._shares = uniform.data.weights / self._total
        self._passed: set[float] = set()
        self._trail: list[Iterate] | None = None
        self.best: State | None = None
        self.ran_out_of_time = False

    def run(self, count: int, starts: int, cluster: Cluster | None = None) -> None:
        """Run EM. The first half of the starts are fresh; the rest vary a component of ``best``."""
        starts = starts if count > 1 else 1
        done = self._run_on(cluster, count, starts) if cluster and starts > 1 else 0
        for number in range(done, starts):
            if self.best is not None and self._must_stop():
                break
            self._run_one(count, number, starts)

    @property
    def status(self) -> Status:
        """Status of the search that gave ``best``, if Ctrl-C did not end it."""
        if self.ran_out_of_time:
            return Status.TIME_LIMIT
        is_at_rest = self.best is not None and self.best.converged
        return Status.LOCAL_OPTIMUM if is_at_rest else Status.ITERATION_LIMIT

    def _must_stop(self) -> bool:
        self.ran_out_of_time |= (is_late := self._budget.expired)
        return is_late

    def _run_one(self, count: int, number: int, starts: int) -> None:
        rng = np.random.Generator(np.random.PCG64([self._budget.seed, number]))
        parts = [] if self.best is None or number < starts / 2 else self._varied(number, rng)
        self._add_seeds(parts, count, rng)
        self._ascend(
            State(parts, np.full(count, -np.log(count))), f"start {number + 1} of {starts}"
        )

    def _run_on(self, cluster: Cluster, count: int, starts: int) -> int:
        """Run starts on the cluster, with the same effect as locally. Return how many were done.

        A start that varies a best that has since been beaten is run again.
        """
        done, bests = 0, dict[int, State | None]()

        def pieces(first: int) -> Iterator[Start]:
            for number in range(first, starts):
                bests[number] = self.best
                yield Start(count, number, starts, self.best, set(self._passed))

        def status() -> str:
            return f"start {done + 1} of {starts}"

        shared = (self._uniform, self._alpha, self._max_iter)
        while done < starts and not self._must_stop():
            runs = in_order(
                cluster,
                _run_apart,
                shared,
                pieces(done),
                self._budget,
                lambda: self._show(status()),
            )
            with suppress(OutOfTime), closing(runs):
                for trail, ran_out_of_time in runs:
                    if bests.pop(done) is not self.best and done >= starts / 2:
                        break
                    earlier = set(self._passed)
                    for mark, state in trail:
                        if self._is_known(mark, state.history[:-1], earlier):
                            break
                        self._take(mark, state, status())
                    self.ran_out_of_time |= ran_out_of_time
                    done += 1
        return done

    def _varied(self, turn: int, rng: np.random.Generator) -> list[Component]:
        """The best state's components less one. On even turns, another is split in two."""
        assert self.best is not None
        parts, own = list(self.best.components), memberships(self.best.joint())[1] * self._shares
        if turn % 2:
            del parts[rng.integers(len(parts))]
            return parts
        del parts[lightest := int(self.best.log_weights.argmin())]
        split = turn // 2 % len(parts)
        twins = parts[split].neighbours(np.delete(own, lightest, axis=0)[split])
        return [*parts, twins[rng.integers(len(twins))]] if twins else parts

    def _add_seeds(self, parts: list[Component], count: int, rng: np.random.Generator) -> None:
        """Add components seeded at single ballots, favouring ballots that the others fit badly."""
        nearest = np.max([each.scores() for each in parts], axis=0) if parts else None
        while len(parts) < count:
            if parts and self._must_stop():
                # Each seed may cost a whole consensus, and a uniform component costs nothing.
                parts.append(self._uniform)
                continue
            chances = self._shares
            if nearest is not None:
                lead = nearest - self._uniform_scores
                chances = chances * (lead.max() - lead + 1e-9)
            shares = self._shares * 0.45
            shares[rng.choice(len(shares), p=chances / chances.sum())] += 0.55
            parts.append(self._refitted(self._uniform, shares, self._alpha))
            scores = parts[-1].scores()
            nearest = scores if nearest is None else np.maximum(nearest, scores)

    def _refitted(self, component: Component, shares: Floats, alpha: float) -> Component:
        refitted = component.refitted(shares, alpha, self._budget.share(_M_STEP_SHARE))
        self.ran_out_of_time |= refitted.status is Status.TIME_LIMIT
        return refitted

    def _ascend(self, state: State, status: str) -> None:
        history: tuple[float, ...] = ()
        earlier = set(self._passed)
        for iteration in range(self._max_iter):
            # The first iteration keeps the starts' centres, so the runs reach more optima.
            state, value = self._optimize(self._em_step(state) if iteration else state)
            if self._is_known(mark := round(value, 10), history, earlier):
                return
            if history and value - history[-1] < _LEAST_GAIN and not self._must_stop():
                state, value = self._best_neighbour(state, value)
            is_last = bool(history) and value - history[-1] < _LEAST_GAIN
            history += (value,)
            state = replace(state, history=history, converged=is_last and not self._must_stop())
            self._take(mark, state, status)
            if self._trail is not None:
                self._trail.append((mark, state))
            if is_last or self._must_stop():
                return

    def _is_known(self, mark: float, history: tuple[float, ...], earlier: set[float]) -> bool:
        """Whether an earlier run has already continued from this point."""
        return mark in earlier and (self.best is None or self.best.history != history)

    def _take(self, mark: float, state: State, status: str) -> None:
        self._passed.add(mark)
        best, (*before, value) = self.best, state.history
        if best is None or best.history == tuple(before) or value > best.history[-1] + _LEAST_GAIN:
            self.best = best = state
        self._show(f"{status}, log-likelihood {best.history[-1] * self._total:.3f}")

    def _best_neighbour(self, state: State, value: float) -> tuple[State, float]:
        """Try nearby centres, and return the first state that improves, or else this one.

        A centre attracts the ballots that agree with it, which then hold it in place in the M step.
        So nearby centres are judged by the likelihood itself, and the most promising get L-BFGS.
        """
        joint, options = state.joint(), []
        for index, own in enumerate(memberships(joint)[1] * self._shares):
            for neighbour in state.components[index].neighbours(own):
                changed = joint.copy()
                changed[index] = neighbour.scores() + state.log_weights[index]
                parts = [*state.components[:index], neighbour, *state.components[index + 1 :]]
                options.append((-float(memberships(changed)[0] @ self._shares), parts))
        for _, parts in sorted(options, key=lambda option: option[0])[:_NEIGHBOURS_OPTIMIZED]:
            moved, moved_value = self._optimize(State(parts, state.log_weights))
            if moved_value > value + _LEAST_GAIN:
                return moved, moved_value
        return state, value

    def _em_step(self, state: State) -> State:
        joint = state.joint()
        by_ballot = joint - memberships(joint)[0] + np.log(self._shares)
        log_weights, shares = memberships(by_ballot.T)
        log_weights = np.maximum(log_weights, log_weights.max() - 2 * _LARGEST_LOGIT)
        refitted = [
            self._refitted(component, np.ascontiguousarray(own), self._alpha / np.exp(log_weight))
            for component, own, log_weight in zip(
                state.components, shares.T, log_weights, strict=True
            )
        ]
        return State(refitted, log_weights)

    def _optimize(self, state: State) -> tuple[State, float]:
        """Run L-BFGS over the weights and all continuous parameters, with the centres fixed."""
        count = len(state.components)

        def state_at(point: Floats) -> State:
            logits, free = point[:count], point[count:].reshape(count, -1)
            moved = [
                replace(each, free=own) for each, own in zip(state.components, free, strict=True)
            ]
            return State(moved, logits - np.logaddexp.reduce(logits))

        def objective(point: Floats) -> tuple[float, Floats]:
            there, free = state_at(point), point[count:]
            scores, parts = memberships(there.joint())
            parts *= self._shares
            gradients = [
                each.gradient(own) for each, own in zip(there.components, parts, strict=True)
            ]
            by_logit = parts.sum(axis=1) - np.exp(there.log_weights)
            value = float(scores @ self._shares - self._alpha / 2 * (free @ free))
            return value, np.append(by_logit, np.concatenate(gradients) - self._alpha * free)

        weights = np.maximum(np.exp(state.log_weights), 0.01)
        curvature = np.array([each.curvature() for each in state.components]) * weights[:, None]
        logits = state.log_weights - state.log_weights.max() + _LARGEST_LOGIT / 2
        start = np.append(logits, [each.free for each in state.components])
        is_logit = np.arange(len(start)) < count
        low, high = self._uniform.limits
        best = maximize(
            objective,
            start,
            self._budget,
            _LBFGS_ITERATIONS,
            scale=np.append(weights, curvature + self._alpha) ** -0.5,
            limits=(
                np.where(is_logit, -1.5 * _LARGEST_LOGIT, low),
                np.where(is_logit, _LARGEST_LOGIT, high),
            ),
        )
        raise_if_interrupted(best.status)
        self.ran_out_of_time |= best.status is Status.TIME_LIMIT
        return state_at(np.where(is_logit, best.point, best.point.clip(low, high))), best.value


def _run_apart(
    shared: tuple[Component, float, int], start: Start, budget: Budget, tick: Tick
) -> tuple[list[Iterate], bool]:
    """Run one start on a worker. Return its iterates, and whether time cut any of it short."""
    (uniform, alpha, max_iter), best, threads = shared, start.best, budget.threads

    def show(_: str) -> None:
        tick()

    search = Search(replace(uniform, threads=threads), alpha, max_iter, budget, show)
    if best is not None:
        parts = [replace(each, threads=threads) for each in best.components]
        search.best = replace(best, components=parts)
    search._passed, search._trail = start.passed, (trail := list[Iterate]())
    search._run_one(start.count, start.number, start.starts)
    return trail, search.ran_out_of_time
