"""A leaderboard: the consensus of tasks or the ratings from matches, with their uncertainty."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

import numpy as np

from stagewise._consensus.bootstrap import resample
from stagewise._consensus.clear_wins import rank_bounds, tiers
from stagewise._consensus.distances import indices_of
from stagewise._consensus.kemeny import consensus
from stagewise._consensus.solver import Consensus
from stagewise._consensus.uncertainty import check_level, check_sample_size
from stagewise._data.frames import Library, to_frame
from stagewise._data.merging import ballots_listing, merged
from stagewise._data.pairs import are_matches
from stagewise._data.rankings import Rankings, require_weight_kind
from stagewise._data.sample import FEWEST_RESPONDENTS, LEAST_EFFECTIVE_SIZE, Sample, describe_size
from stagewise._io.as_rankings import Data, as_rankings
from stagewise._io.formats.text_tables import Format, formatted
from stagewise._runtime.arguments import check_choice, check_count
from stagewise._runtime.budget import Budget
from stagewise._runtime.errors import LimitError, NotProvedWarning, collected_notices, notify
from stagewise._runtime.phrases import listed, quoted, shown
from stagewise._runtime.status import OutOfTime, Status
from stagewise._runtime.typing import Floats, RandomState

MEAN_RATING = 1000
POINTS = 400 / math.log(10)
"""For one unit of log worth, so that 400 points are odds of ten to one."""

_MOST_TASKS = 500


@dataclass(frozen=True)
class Placing:
    """One item's row in a leaderboard. What the data cannot give is ``None``.

    Attributes:
        item: Its label.
        rank: From 1.
        tier: From 1. A tier ends before the first item that its own best clearly beats.
        rank_interval: Its best and worst plausible ranks.
        appearances: The number of tasks or matches that it was in.
        rating: On the Elo scale, for matches.
        rating_interval: Against the mean of all the ratings.
    """

    item: Any
    rank: int
    tier: int | None
    rank_interval: tuple[int, int] | None
    appearances: float
    rating: float | None = None
    rating_interval: tuple[float, float] | None = None


@dataclass(frozen=True, eq=False)
class Leaderboard:
    """Items in order, with intervals and tiers.

    Attributes:
        rows: A ``Placing`` for each item, best first.
        method: ``"consensus"``, or ``"bradley-terry"`` for matches.
        level: Of the intervals.
        status: ``optimal`` if a consensus is proved, ``converged`` for ratings, or why it is not.
        respondents: How many independent tasks, matches or respondents there are.
        effective_sample_size: What they are worth, given their weights.
        decisive_tasks: The new winner, by each task without which the winner could not come first.
            ``None`` for matches, for ballots without names, and past 500 tasks.
        unique: ``False`` if another ordering is known to be as good as the consensus, ``True`` if
            none is. ``None`` if that is unknown, and for matches.
        tied_winners: Some other items that come first in an optimum: empty if none does. ``None``
            if that is unknown, and for matches.
    """

    rows: list[Placing]
    method: Literal["consensus", "bradley-terry"]
    level: float
    status: Status
    respondents: int
    effective_sample_size: float
    decisive_tasks: dict[Any, Any] | None = None
    unique: bool | None = None
    tied_winners: list[Any] | None = None
    _is_simple: bool = field(default=True, repr=False)

    def to_text(self, format: Format = "table") -> str:
        """Write the table.

        Args:
            format: ``"table"``, ``"markdown"``, ``"latex"`` (with booktabs) or ``"csv"``.

        Returns:
            The text, in which names are escaped as the format needs.
        """
        check_choice("the format", format, get_args(Format))
        columns = (
            self._plain_columns()
            if format == "csv"
            else self._columns("\N{EN DASH}" if format == "latex" else "-")
        )
        return formatted(columns, "item" if format == "csv" else "Item", format)

    def to_frame(self, library: Library | None = None) -> Any:
        """Make a data frame of the table.

        Args:
            library: ``"pandas"`` or ``"polars"``; by default, the first that is installed.

        Returns:
            The rows, with a column for each end of an interval.
        """
        return to_frame(list(self._plain_columns().items()), library)

    def __repr__(self) -> str:
        return "\n".join([self.to_text(), "", *self._sentences()])

    @property
    def _has_ratings(self) -> bool:
        return self.method != "consensus"

    def _records(self) -> list[dict[str, Any]]:
        return [
            {
                key: value
                for key, value in vars(row).items()
                if self._has_ratings or "rating" not in key
            }
            for row in self.rows
        ]

    def _plain_columns(self) -> dict[str, list[Any]]:
        columns: dict[str, list[Any]] = {}
        for record in self._records():
            for key, value in record.items():
                ends = [key.replace("interval", end) for end in ("low", "high")]
                is_pair = key.endswith("interval")
                cells = zip(ends, value or (None, None), strict=True) if is_pair else [(key, value)]
                for name, cell in cells:
                    columns.setdefault(name, []).append(cell)
        return columns

    def _columns(self, dash: str = "-") -> dict[str, list[Any]]:
        rows, level = self.rows, f"{100 * self.level:g}%"
        columns: dict[str, list[Any]] = {
            "Rank": [row.rank for row in rows],
            "Item": [row.item for row in rows],
        }
        if any(row.tier for row in rows):
            columns["Tier"] = [row.tier for row in rows]
            columns[f"{level} ranks"] = [_span(row.rank_interval, dash) for row in rows]
        if self._has_ratings:
            columns["Rating"] = [
                "none" if row.rating is None else f"{row.rating:.0f}" for row in rows
            ]
        if any(row.rating_interval for row in rows):
            columns[f"{level} interval"] = [_span(row.rating_interval, " to ") for row in rows]
        return columns | {"Appearances": [shown(row.appearances) for row in rows]}

    def _sentences(self) -> list[str]:
        size = describe_size(self.respondents, self.effective_sample_size)
        if self._has_ratings:
            size = f"{self.respondents:,} matches" if self._is_simple else size
            return [f"Bradley-Terry ratings from {size}, with a draw as half a win"]
        proof = "proved" if self.status is Status.OPTIMAL else "not proved"
        size = size if self.decisive_tasks is None else size.replace("respondent", "task")
        lines = [f"The consensus of {size}, {proof} optimal", *self._tie_sentences()]
        if self.decisive_tasks is not None:
            changes = (
                f"Without {quoted(task)}, the winner is {winner}"
                for task, winner in self.decisive_tasks.items()
            )
            lines += list(changes) or ["No single task decides the winner"]
        return lines

    def _tie_sentences(self) -> list[str]:
        if self.tied_winners:
            return [f"The winner is tied: {listed(self.tied_winners)} can come first too"]
        return ["This is one of several equally good orderings"] if self.unique is False else []


def _span(ends: tuple[float, float] | None, joint: str) -> str:
    return "none" if ends is None else joint.join(dict.fromkeys(f"{end:.0f}" for end in ends))


def leaderboard(
    data: Data,
    *,
    level: float = 0.95,
    resamples: int = 1000,
    time_limit: float | None = 60,
    n_jobs: int | None = None,
    random_state: RandomState = 0,
    progress: bool = True,
) -> Leaderboard:
    """Rank the items with intervals and tiers: matches by ratings, and other ballots by consensus.

    Args:
        data: The ballots: ``Rankings``, a frame, or a list of orderings, each best first.
        level: The least chance that an interval holds the truth.
        resamples: For the bootstrap of a consensus.
        time_limit: Seconds, or ``None``. The steps share it, and notices say what it cut short.
        n_jobs: Threads; every core by default. A finished result does not depend on it.
        random_state: The seed of every random choice.
        progress: Whether to show long work's progress on a terminal.

    Returns:
        A ``Leaderboard``, which prints as a table.

    Examples:
        >>> import stagewise as sw
        >>> games = sw.Rankings.from_pairs([("a", "b"), ("b", "a")], weights=[100, 10])
        >>> [(row.item, round(row.rating), row.tier) for row in sw.leaderboard(games).rows]
        [('a', 1200, 1), ('b', 800, 2)]
    """
    budget, data = Budget.begin(time_limit, n_jobs, random_state), as_rankings(data)
    level, resamples = check_level(level), check_count("the number of resamples", resamples)
    require_weight_kind(data)
    sample = Sample.of(data)
    is_enough = sample.effective_size >= LEAST_EFFECTIVE_SIZE
    if not is_enough:
        notify(
            f"there are no intervals or tiers: they need {FEWEST_RESPONDENTS} independent tasks "
            f"or respondents, and these are worth {sample.effective_size:.3g}"
        )
    sizes = sample.size, sample.effective_size
    if are_matches(data) or data._is_matrix:
        data = merged(data) if sample.is_simple and not data._is_matrix else data
        rows, status = _rated(data, level if is_enough else None, budget, progress)
        return Leaderboard(
            rows, "bradley-terry", level, status, *sizes, _is_simple=sample.is_simple
        )
    check_sample_size(resamples, len(data.items))
    best = _consensus(data, budget.share(0.4), progress)
    decisive = _decisive_tasks(data, best, budget.share(0.4))
    rows = _ranked(data, best, level, resamples * is_enough, budget, progress)
    ties = best.unique, best.tied_winners
    return Leaderboard(rows, "consensus", level, best.status, *sizes, decisive, *ties)


def _consensus(data: Rankings, budget: Budget, progress: bool) -> Consensus:
    return consensus(
        data,
        time_limit=budget.time_limit,
        n_jobs=budget.n_jobs,
        random_state=budget.seed,
        progress=progress,
    )


def _ranked(
    data: Rankings, best: Consensus, level: float, resamples: int, budget: Budget, progress: bool
) -> list[Placing]:
    n = len(best.order)
    levels: list[Any] = [None] * n
    intervals: list[Any] = [None] * n
    if resamples:
        try:
            found = resample(data, indices_of(data, best.order), resamples, budget, progress)
            levels, intervals = tiers(found._leads, level), [*found.rank_intervals(level).values()]
        except (OutOfTime, LimitError) as error:
            notify(f"there are no intervals or tiers: {error}", NotProvedWarning)
    appearances = ballots_listing(data, best.order)
    return list(map(Placing, best.order, range(1, n + 1), levels, intervals, appearances))


def _decisive_tasks(data: Rankings, best: Consensus, budget: Budget) -> dict[Any, Any] | None:
    origin, sample = data._origin, Sample.of(data)
    tasks = origin.respondents or origin.names
    if not tasks or origin.names_people or not 1 < sample.size <= _MOST_TASKS:
        return None
    found = {}
    for code in dict.fromkeys(tasks.codes[(tasks.codes > 0) & (data.weights > 0)].tolist()):
        if not data.weights[is_other := tasks.codes != code].any():
            return None
        with collected_notices():
            without = _consensus(data[is_other], budget.share(1), False)
        if not (best.optimal and without.optimal) or budget.expired:
            notify("there was no time to find which tasks decide the winner", NotProvedWarning)
            return None
        if best.order[0] not in (without.order[0], *(without.tied_winners or ())):
            found[tasks.levels[code]] = without.order[0]
    return found


def _rated(
    data: Rankings, level: float | None, budget: Budget, progress: bool
) -> tuple[list[Placing], Status]:
    from scipy.special import ndtri

    from stagewise._models.utility.bradley_terry import BradleyTerry

    model = BradleyTerry(time_limit=budget.time_limit, n_jobs=budget.n_jobs, progress=progress).fit(
        data
    )
    values, n, unbounded = model.log_worth_, len(model.center_), set(model.unbounded_items_)
    ratings = (MEAN_RATING + POINTS * values).tolist()
    levels: list[Any] = [None] * n
    ranks: list[Any] = [None] * n
    intervals: list[Any] = [None] * n
    if level and (errors := model.log_worth_standard_error_) is not None:
        leads = _leads(values, model.covariance_)
        best, worst = rank_bounds(leads, level)
        levels, ranks = tiers(leads, level), list(zip(best.tolist(), worst.tolist(), strict=True))
        reaches = (ndtri((1 + level) / 2) * POINTS * errors).tolist()
        intervals = [
            (rating - reach, rating + reach) if math.isfinite(reach) else None
            for rating, reach in zip(ratings, reaches, strict=True)
        ]
    elif level:
        notify("there are no intervals or tiers: they need 5,000 items at most, and time")
    ratings = [
        None if item in unbounded else each
        for item, each in zip(model.center_, ratings, strict=True)
    ]
    appearances = ballots_listing(data, model.center_)
    rows = map(
        Placing, model.center_, range(1, n + 1), levels, ranks, appearances, ratings, intervals
    )
    return list(rows), model.status_ or Status.CONVERGED


def _leads(values: Floats, covariance: Floats) -> Floats:
    """``[a, b]``: a's lead over b in standard errors, or 0 if it has none."""
    variances = covariance.diagonal()
    with np.errstate(invalid="ignore", divide="ignore"):
        leads = (values[:, None] - values) / np.sqrt(
            variances[:, None] + variances - 2 * covariance
        )
    return np.nan_to_num(leads, posinf=0, neginf=0)
