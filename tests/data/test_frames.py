"""Arrays, pandas and polars, in and out."""

import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest

import stagewise as sw
from stagewise import Rankings

pytestmark = pytest.mark.filterwarnings("ignore::stagewise.Notice")
frames = pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pl.LazyFrame])

BALLOTS = [["b", "a", "c"], ["a", "c"]]


@frames
def test_each_constructor_takes_a_frame(frame):
    ranks = {"voter": ["u", "v"], "a": [2, 1], "b": [1, None], "c": [3, 2]}
    places = {"id": [1, 2], "second": ["a", "c"], "first": ["b", "a"], "third": ["c", None]}
    board = {"model": ["a", "b", "c"], "t": [0.5, 0.9, 0.1], "u": [7, None, 2]}
    assert list(Rankings.from_ranks(frame(ranks))) == BALLOTS
    assert list(Rankings.from_orderings(frame(places))) == BALLOTS
    assert list(Rankings.from_scores(frame(board))) == BALLOTS
    pairs = Rankings.from_pairs(frame({"loser": ["a"], "winner": ["b"], "count": [4]}))
    assert (list(pairs), pairs.total_weight, pairs.unranked) == ([["b", "a"]], 4, "ignore")


def test_each_constructor_takes_an_array():
    ranks = np.array([[2, 1, 3], [1, np.nan, 2]])
    assert list(Rankings.from_ranks(np.asfortranarray(ranks), items=list("abc"))) == BALLOTS
    assert (
        list(Rankings.from_scores(ranks.T, items=list("abc"), best="low", ballots_in="columns"))
        == BALLOTS
    )
    assert list(Rankings.from_scores(np.array([[1, 3, 3]]))) == [[frozenset({1, 2}), 0]]
    assert list(Rankings.from_pairs(np.array([[4, 2]]))) == [[4, 2]]


def test_pandas_nullable_and_categorical_columns_and_a_named_index():
    ranks = pd.DataFrame({"a": [2, 1], "b": [1, None], "c": [3, 2]}, dtype="Int64")
    assert list(Rankings.from_ranks(ranks)) == BALLOTS
    assert (
        list(
            Rankings.from_orderings(pd.DataFrame([BALLOTS[0], ["a", "c", None]], dtype="category"))
        )
        == BALLOTS
    )
    assert list(Rankings.from_scores(-ranks.T.rename_axis("model"))) == BALLOTS
    assert list(Rankings.from_orderings(pd.DataFrame([[5, 6], [6, None]]))) == [[5, 6], [6]]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (
            lambda: Rankings.from_ranks(pd.DataFrame({"a": [1, 2], "b": [2, "l"]})),
            "'b': 'l' is not",
        ),
        (lambda: Rankings.from_ranks(pd.DataFrame({"a": [1, 2], "b": ["2", "l"]})), "'l' is not"),
        (lambda: Rankings.from_ranks([[0, 1, 2]]), "0 is not a rank"),
        (lambda: Rankings.from_ranks([[0.2, 0.9]]), "from_scores"),
        (lambda: Rankings.from_ranks([[1, 2], [1]]), "rows of one length"),
        (lambda: Rankings.from_ranks([[1, 2]], items=list("abc")), "3 items, but ranks for 2"),
        (lambda: Rankings.from_pairs([("a", "b", "c")]), "pair 1 has 3 items"),
        (lambda: Rankings.from_pairs(pl.DataFrame({"x": [1], "y": [2], "z": [3]})), "'winner'"),
    ],
)
def test_bad_frames_and_arrays_are_explained(make, message):
    with pytest.raises(sw.InputError, match=message):
        make()


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_results_convert_back(library):
    data = Rankings.from_orderings([["b", {"a", "c"}], ["a", "c"]], [2, 1], "last")
    copy = Rankings.from_ranks(data.to_frame(library))
    assert (list(copy), copy.weights.tolist()) == (list(data), [2, 1])
    frame = sw.consensus(data).to_frame(library)
    assert type(frame).__module__.startswith(library)
    assert (list(frame["rank"]), list(frame["item"])) == ([1, 2, 3], ["b", "a", "c"])
    frame = sw.GeneralizedMallows.from_parameters(list("xyz"), [2, 1]).to_frame(library)
    assert np.array_equal(frame["theta"].to_numpy(), [2, 1, np.nan], equal_nan=True)


def test_mean_ranks_share_places_among_the_tied_and_the_unranked():
    ballots = [["a", {"b", "c"}], ["c"]]
    assert Rankings.from_orderings(ballots, [3, 1], "last").mean_ranks() == pytest.approx(
        [(3 + 2.5) / 4, 2.5, (7.5 + 1) / 4]
    )
    assert Rankings.from_orderings(ballots, [3, 1], "ignore").mean_ranks() == pytest.approx(
        [1, 2.5, (7.5 + 1) / 4]
    )


def test_neither_frame_library_is_needed():
    program = """
import sys
sys.modules.update(pandas=None, polars=None)
import stagewise as sw
print(sw.consensus(sw.Rankings.from_ranks([[2, 1]])).order)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[1, 0]\n"


def test_a_frame_of_numbers_must_say_what_they_are():
    ranks = Rankings.from_orderings([["b", "c", "a"]]).to_frame("pandas")
    with pytest.raises(sw.InputError, match="ranks, scores or items"):
        sw.consensus(ranks)
    assert sw.consensus(ranks.set_axis(["1st", "2nd", "3rd"], axis=1)).order == [3, 1, 2]


def test_places_in_words_are_ranks_unless_they_are_of_several_questions():
    survey = pd.DataFrame(
        {"Happy?": [4, 5], "a": ["2nd choice", "1st choice"], "b": ["1st choice", None]}
    )
    with pytest.warns(sw.Notice, match="left out the frame's 'Happy"):
        assert list(Rankings.from_ranks(survey, unranked="last")) == [["b", "a"], ["a"]]
    both = pd.DataFrame({"a": ["2nd"], "b": ["1st"], "x": ["1st"], "y": ["2nd"]})
    with pytest.raises(sw.InputError, match="not one ranking"):
        Rankings.from_ranks(both)
    assert list(Rankings.from_ranks(both, items=["x", "y"])) == [["x", "y"]]
