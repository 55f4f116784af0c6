"""The one data type."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any, Literal, cast, get_args, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stagewise import _core
from stagewise._data import frames
from stagewise._data.ballots import Ballots
from stagewise._data.judgements import (
    Axis,
    Best,
    Values,
    mean_ranks,
    rank_ballots,
    spread,
    table_ballots,
    tie_spans,
)
from stagewise._data.labels import (
    Items,
    check_ordered,
    distinct_items,
    index_orderings,
    sorted_if_possible,
)
from stagewise._data.weights import Weights, as_array, checked_weights
from stagewise._runtime.arguments import check_choice
from stagewise._runtime.budget import thread_count
from stagewise._runtime.errors import InputError, notify
from stagewise._runtime.messages import option
from stagewise._runtime.phrases import counted, quoted

Unranked = Literal["last", "ignore"]

MAX_ITEMS = 1_000_000
"""In a file."""

MAX_ENTRIES = 10**9
"""In the ballots that one call makes."""


class Rankings:
    """Weighted ballots over labelled items: complete, top-t, over subsets or with ties.

    Make one with a ``from_`` method or :func:`stagewise.read`. It never changes, and its
    memory follows the ballots' lengths. Iterating gives each ballot as ``from_orderings`` takes it.
    """

    _items: Items
    _ballots: Ballots
    _weights: Weights
    _unranked: Unranked
    _reading: str | None = None
    _is_matrix = False
    """Whether the ballots only stand for the entries of a matrix, and so are no voters."""

    def __init__(self, *_: object, **__: object) -> None:
        raise TypeError("make Rankings with Rankings.from_orderings() or stagewise.read()")

    @classmethod
    def from_orderings(
        cls,
        orderings: Iterable[Iterable[Any]],
        weights: ArrayLike | None = None,
        unranked: Unranked | None = None,
        *,
        items: Iterable[Hashable] | None = None,
    ) -> "Rankings":
        """Ballots that each list items best first.

        Args:
            orderings: Lists of hashable labels, or an array or frame with one ballot a row. A set
                or list inside a ballot holds tied items. ``None`` and NaN are empty places.
            weights: How much each ballot counts, or the name of a frame's column that says so.
                By default a column named ``count`` does, or else each counts once.
            unranked: Whether an item missing from a ballot is worse than those on it (``"last"``)
                or was not compared (``"ignore"``). The default is ``"last"``, with a notice.
            items: All the items, if some appear on no ballot or any other is a mistake.

        >>> Rankings.from_orderings([["a", {"b", "c"}], ["b", "a"]], [3, 2], unranked="last")
        <Rankings: 5 ballots, 3 items, with ties, unranked last>
        """
        return _from_orderings(orderings, weights, unranked, items)

    @classmethod
    def from_ranks(
        cls,
        ranks: Any,
        weights: ArrayLike | None = None,
        unranked: Unranked | None = None,
        *,
        items: Iterable[Hashable] | None = None,
    ) -> "Rankings":
        """Ballots that each give the items' places, 1 being best. Equal ranks tie.

        Args:
            ranks: An array or a frame with a ballot a row and an item a column, or a dictionary
                for each ballot. ``None`` and NaN are unranked.
            weights: As in :meth:`from_orderings`.
            unranked: As in :meth:`from_orderings`.
            items: An array's items, which are 0, 1, 2 and so on by default; or the columns of a
                frame that are items.

        >>> list(Rankings.from_ranks([[2, 1, 3], [1, 2, 3]], items=["a", "b", "c"]))
        [['b', 'a', 'c'], ['a', 'b', 'c']]
        """
        labels, values, weights = frames.numbers(ranks, weights, items, "rows", None)
        ballots = rank_ballots(
            values,
            lambda row, at: f"ballot {row + 1}, item {quoted(labels[at])}",
            f"for other numbers use from_scores, with {option('best', 'low')} if less is better",
        )
        return _built(labels, ballots, weights, unranked, "last")

    @classmethod
    def from_scores(
        cls,
        scores: Any,
        weights: ArrayLike | None = None,
        unranked: Unranked | None = None,
        *,
        items: Iterable[Hashable] | None = None,
        best: Best = "high",
        ballots_in: Axis | None = None,
    ) -> "Rankings":
        """Ballots that each give the items scores. Only their order counts; equal scores tie.

        Args:
            scores: As :meth:`from_ranks` takes ranks.
            weights: As in :meth:`from_orderings`.
            unranked: As in :meth:`from_orderings`, but ``"ignore"`` by default.
            items: As in :meth:`from_ranks`.
            best: Whether high or low scores are best.
            ballots_in: ``"rows"``, or ``"columns"`` for a leaderboard. By default they are rows,
                unless a frame's column of text, or its index's name, says that rows are items.

        >>> list(Rankings.from_scores([{"a": 0.7, "b": 0.9}, {"a": 5, "b": 2}]))
        [['b', 'a'], ['a', 'b']]
        """
        check_choice("best", best, get_args(Best))
        if ballots_in is not None:
            check_choice("ballots_in", ballots_in, get_args(Axis))
        labels, values, weights = frames.numbers(scores, weights, items, ballots_in, best)
        ballots = table_ballots(-values if best == "high" else values)
        return _built(labels, ballots, weights, unranked, "ignore")

    @classmethod
    def from_pairs(
        cls,
        pairs: Any,
        weights: ArrayLike | None = None,
        unranked: Unranked | None = None,
        *,
        items: Iterable[Hashable] | None = None,
    ) -> "Rankings":
        """Match results, each a winner and then a loser. A set of two is a draw.

        A frame has columns named ``winner`` and ``loser``, or just those two in that order. The
        other arguments are those of :meth:`from_orderings`, but ``unranked`` is ``"ignore"``.

        >>> Rankings.from_pairs([("a", "b"), ("b", "c"), {"a", "c"}])
        <Rankings: 3 ballots, 3 items, with ties, unranked ignored>
        """
        if frames.is_frame(pairs):
            pairs, weights = frames.pairs(pairs, weights)
        elif not isinstance(pairs, np.ndarray):
            check_ordered(pairs, "pairs")
            pairs = ([pair] if isinstance(pair, set | frozenset) else pair for pair in pairs)
        labels, ballots = index_orderings(pairs, items)
        if (is_odd := ballots.lengths != 2).any():
            at = int(is_odd.argmax())
            raise InputError(
                f"pair {at + 1} has {counted(int(ballots.lengths[at]), 'item')}, not 2"
            )
        return _built(labels, ballots, weights, unranked or "ignore", "ignore")

    @classmethod
    def from_matrix(cls, wins: ArrayLike, *, items: Iterable[Hashable] | None = None) -> "Rankings":
        """A square matrix in which ``wins[a, b]`` is the weight in favour of ``a`` before ``b``.

        Each entry off the diagonal becomes a weighted match. The items are 0, 1, 2 and so on by
        default.

        >>> Rankings.from_matrix([[0, 2], [1, 0]], items=["a", "b"])
        <Rankings: 3 ballots, 2 items>
        """
        matrix = checked_matrix(wins)
        labels = tuple(range(len(matrix))) if items is None else distinct_items(items, "items")
        if len(labels) != len(matrix):
            raise InputError(f"there are {counted(len(labels), 'item')} for {len(matrix)} rows")
        return matrix_rankings(labels, matrix)

    @property
    def items(self) -> Items:
        """The item labels, in the order of :meth:`pairwise`'s rows."""
        return self._items

    @property
    def weights(self) -> Weights:
        """Each ballot's weight: integers if all are whole."""
        view = self._weights.view()
        view.flags.writeable = False
        return view

    @property
    def total_weight(self) -> float:
        """The number of voters."""
        return self._weights.sum().item()  # type: ignore[no-any-return]

    @property
    def unranked(self) -> Unranked:
        """What it means for an item to be missing from a ballot."""
        return self._unranked

    @property
    def reading(self) -> str | None:
        """For data from a file, one line on how it was read and what was left out."""
        return self._reading

    def mean_ranks(self) -> Values:
        """Each item's mean place, in the order of :attr:`items`.

        Tied items share the mean of their places, as unranked ones do if they count as last. If
        they are ignored, the mean is over the ballots that list the item, and NaN if none does.
        """
        return mean_ranks(self._ballots, self._weights, self._unranked == "last")

    def appearances(self) -> Weights:
        """The weight of the ballots that list each item, in the order of :attr:`items`.

        >>> Rankings.from_pairs([("a", "b"), ("a", "c")], weights=[3, 2]).appearances().tolist()
        [5, 3, 2]
        """
        totals: Any = np.zeros(len(self._items), self._weights.dtype)
        ballots = self._ballots
        if is_partial(self).any():
            np.add.at(totals, ballots.entries, self._weights.repeat(ballots.lengths))
        else:
            totals += self._weights.sum()
        return cast("Weights", totals)

    def to_frame(self, library: frames.Library | None = None) -> Any:
        """The ranks as :meth:`from_ranks` takes them, with a ``count`` column if weights differ.

        ``library`` is ``"pandas"`` or ``"polars"``; by default, the first that is installed.
        """
        ranks = spread(self._ballots, tie_spans(self._ballots)[0])
        counts = [] if (self._weights == 1).all() else [("count", self._weights)]
        columns = ranks.T if np.isnan(ranks).any() else ranks.T.astype(np.int64)
        return frames.to_frame([*counts, *zip(self._items, columns, strict=True)], library)

    def pairwise(self, *, n_jobs: int | None = None) -> Weights:
        """The matrix whose entry ``[a, b]`` is the weight of ballots with a strictly before b.

        Divided by :attr:`total_weight`, it is Meilă's Q; with unranked items last, it is R.

        >>> Rankings.from_orderings([["a", "b"], ["b", "a"]], weights=[3, 2]).pairwise().tolist()
        [[0, 3], [2, 0]]
        """
        check_matrix_size(len(self._items))
        last = self._unranked == "last"
        return _core.count_wins(self._ballots, self._weights, last, thread_count(n_jobs))

    def expand(self) -> "Rankings":
        """One ballot for each voter, so that scikit-learn's splitters divide the voters.

        >>> len(Rankings.from_orderings([["a", "b"], ["b", "a"]], weights=[3, 2]).expand())
        5
        """
        if self._weights.dtype.kind == "f":
            raise InputError("only whole weights count voters")
        if self._ballots.lengths @ self._weights.astype(np.float64) > MAX_ENTRIES:
            raise InputError(f"a ballot a voter would pass the limit of {MAX_ENTRIES:,} entries")
        voters = np.repeat(np.arange(len(self)), self._weights.astype(np.int64))
        return self._taken(voters, np.ones(len(voters), np.int64))

    def _taken(self, chosen: NDArray[np.intp], weights: Weights) -> "Rankings":
        data = trusted_rankings(self._items, self._ballots.take(chosen), weights, self._unranked)
        data._is_matrix = self._is_matrix
        return data

    @property
    def shape(self) -> tuple[int]:
        """``(len(self),)``, by which scikit-learn knows that it may index with an array."""
        return (len(self),)

    def __len__(self) -> int:
        return len(self._ballots)

    @overload
    def __getitem__(self, key: int) -> list[Hashable]: ...
    @overload
    def __getitem__(self, key: slice | Sequence[int] | NDArray[Any]) -> "Rankings": ...
    def __getitem__(self, key: Any) -> Any:
        """One ballot; or with a slice, indices or a mask, those ballots over the same items."""
        if isinstance(key, int | np.integer):
            indices = self._ballots.groups(range(len(self))[key])
            groups = ([self._items[at] for at in group] for group in indices)
            return [group[0] if len(group) == 1 else frozenset(group) for group in groups]
        chosen = np.arange(len(self))[key].ravel()
        if not (weights := self._weights[chosen]).any():
            raise InputError("none of the chosen ballots has any weight")
        return self._taken(chosen, weights)

    def __iter__(self) -> Iterator[list[Hashable]]:
        return (self[ballot] for ballot in range(len(self)))

    def __repr__(self) -> str:
        return f"<Rankings: {describe(self)}>"


Data = Rankings | Iterable[Iterable[Any]]
"""Rankings, or orderings as :meth:`Rankings.from_orderings` takes them."""


def is_partial(data: Rankings) -> NDArray[np.bool_]:
    """For each ballot, whether it leaves out an item."""
    return data._ballots.lengths < len(data.items)


def count_voters(data: Rankings) -> float:
    """Whole weights count voters. With other weights, each ballot is one."""
    is_real = data._weights.dtype.kind == "f"
    return int(np.count_nonzero(data._weights)) if is_real else data.total_weight


def describe(data: Rankings) -> str:
    parts = [counted(data.total_weight, "ballot"), counted(len(data.items), "item")]
    if data._ballots.tied.size:
        parts.append("with ties")
    if is_partial(data).any():
        parts.append("unranked last" if data.unranked == "last" else "unranked ignored")
    return ", ".join(parts)


def as_rankings(data: Data, unranked: Unranked | None = None) -> Rankings:
    if isinstance(data, str) or hasattr(data, "__fspath__"):
        raise InputError(
            f"expected rankings, not {quoted(data)}; read a file with stagewise.read()"
        )
    if frames.is_frame(data):
        frames.refuse_bare_numbers(data)
    if isinstance(data, Rankings):
        return data
    # The function that was given these orderings has no ``unranked`` of its own.
    return _from_orderings(data, None, unranked, None, "Rankings.from_orderings")


def _from_orderings(
    orderings: Any,
    weights: Any,
    unranked: Unranked | None,
    items: Iterable[Hashable] | None,
    pass_to: str | None = None,
) -> Rankings:
    if frames.is_frame(orderings):
        orderings, weights = frames.orderings(orderings, weights)
    return _built(*index_orderings(orderings, items), weights, unranked, "last", pass_to)


def _built(
    items: Items,
    ballots: Ballots,
    weights: Any,
    unranked: Unranked | None,
    default: Unranked,
    pass_to: str | None = None,
) -> Rankings:
    given = np.ones(len(ballots), np.int64) if weights is None else as_array(weights, "weights")
    if given.shape != (len(ballots),):
        raise InputError(
            f"weights must hold one number a ballot: {len(ballots)}, not shape {given.shape}"
        )
    return build_rankings(
        items, ballots, given, unranked, lambda at: f"ballot {at + 1}", default, pass_to
    )


def check_matrix_size(n_items: int) -> None:
    if n_items > _core.MAX_MATRIX_ITEMS:
        raise InputError(
            f"{n_items:,} items are more than the limit of {_core.MAX_MATRIX_ITEMS:,} "
            "for comparing every pair"
        )


def checked_matrix(wins: ArrayLike) -> Weights:
    """A square matrix of weights, with nothing on its diagonal."""
    matrix = as_array(wins, "a square matrix")
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"the matrix is not square: its shape is {matrix.shape}")
    n = len(matrix)
    if n == 0:
        raise InputError("the matrix is empty")
    check_matrix_size(n)
    if matrix.dtype.kind not in "biu" or matrix.diagonal().any():
        matrix = matrix.astype(matrix.dtype if matrix.dtype.kind in "biuf" else object)
        np.fill_diagonal(matrix, 0)
    return checked_weights(matrix, lambda at: f"row {at // n}, column {at % n}")


def matrix_rankings(items: Items, wins: Weights) -> Rankings:
    """Each entry becomes a weighted ballot over two items."""
    ballots = Ballots.from_rows(len(items), np.argwhere(wins))
    data = trusted_rankings(items, ballots, wins[wins > 0], "ignore")
    data._is_matrix = True
    return data


def require_voters(data: Rankings) -> None:
    if data._is_matrix:
        raise InputError("a matrix has no ballots, only their pairs")


def build_rankings(
    items: Items,
    ballots: Ballots,
    weights: np.ndarray[Any, Any],
    unranked: Unranked | None,
    where: Callable[[int], str],
    default: Unranked = "last",
    pass_to: str | None = None,
) -> Rankings:
    """Rankings from any source of ballots, validated.

    For messages, ``where`` names a ballot, and ``pass_to`` names the function that takes
    ``unranked`` if the one that the user called does not.
    """
    if unranked is not None:
        check_choice("unranked", unranked, get_args(Unranked))
    if repeat := _core.first_repeat(ballots):
        raise InputError(f"{where(repeat[0])}: the item {quoted(items[repeat[1]])} is listed twice")
    weights = checked_weights(weights, where).copy()

    lengths = ballots.lengths
    if not lengths.any():
        raise InputError("there is no ballot that ranks an item")
    if not weights[lengths > 0].any():
        raise InputError("every ballot has weight 0")
    if not lengths.all():
        notify(f"skipped {counted(weights[lengths == 0].sum().item(), 'ballot')} with no item")
        kept = np.flatnonzero(lengths)
        ballots, weights, lengths = ballots.take(kept), weights[kept], lengths[kept]
    if unranked is None and (partial := weights[lengths < len(items)].sum().item()):
        _notice_missing(partial, default, pass_to)
    return trusted_rankings(items, ballots, weights, unranked or default)


def _notice_missing(weight: float, default: Unranked, pass_to: str | None) -> None:
    effect, other, condition = {
        "last": ("count as last", "ignore", "were not compared"),
        "ignore": ("are not compared", "last", "are worse than the rest"),
    }[default]
    target = f" to {pass_to}" if pass_to else ""
    notify(
        f"items are missing from {counted(weight, 'ballot')} and {effect} there; "
        f"pass {option('unranked', other)}{target} if they {condition}, "
        f"or {option('unranked', default)} to confirm"
    )


def trusted_rankings(
    items: Items, ballots: Ballots, weights: Weights, unranked: Unranked
) -> Rankings:
    """Rankings from parts that are valid by construction."""
    data = object.__new__(Rankings)
    data._items, data._ballots, data._weights, data._unranked = items, ballots, weights, unranked
    return data


def unweighted_rankings(items: Items, rows: np.ndarray[Any, Any]) -> Rankings:
    """Valid top-t ballots, one a row. Sorting the items keeps their order from hinting."""
    usual = sorted_if_possible(items)
    index = {item: at for at, item in enumerate(usual)}
    ballots = Ballots.from_rows(len(items), rows)
    ballots = ballots.renumbered(len(items), np.array([index[item] for item in items]))
    return trusted_rankings(usual, ballots, np.ones(len(rows), np.int64), "last")
