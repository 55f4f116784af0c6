import itertools

import numpy as np
import pytest
from oracles import position_code, v_code

import stagewise as sw
from stagewise.codes import decode, encode


def test_published_examples():
    assert encode([3, 5, 1, 4, 2], range(1, 6)).tolist() == [2, 3, 0, 1]
    assert encode([6, 1, 3, 5, 2, 4], range(1, 7)).tolist() == [1, 3, 1, 2, 1]


@pytest.mark.parametrize("n", range(6))
def test_codes_equal_their_definitions_and_decode_back(n):
    center = list("dbeac")[:n]
    for ordering in map(list, itertools.permutations(center)):
        expected = {
            "v": v_code(ordering, center),
            "reverse": v_code(ordering[::-1], center[::-1]),
            "position": position_code(ordering, center)[:-1],
        }
        for code, values in expected.items():
            assert encode(ordering, center, code).tolist() == values
            assert decode(values, center, code) == ordering
            assert sum(values) == sw.kendall_distance(ordering, center)


def test_the_position_code_takes_the_top_of_an_ordering():
    assert encode(["d", "a"], list("abcde"), "position").tolist() == [3, 0]
    assert decode([3, 0], list("abcde"), "position") == ["d", "a"]


@pytest.mark.parametrize("form", [list, np.array])
def test_the_distance_does_not_overflow(form):
    assert sw.kendall_distance(form(range(100_000)), form(range(99_999, -1, -1))) == 4_999_950_000


@pytest.mark.parametrize("form", [list, np.array, lambda items: np.array(items) * 10**9])
def test_arguments_are_orderings_and_not_ranks(form):
    # Read as ranks, these two would be at distance 3.
    assert sw.kendall_distance(form([2, 3, 1]), form([2, 1, 3])) == 1


def test_the_weighted_distance_weighs_the_v_code_against_the_second_ordering():
    assert sw.kendall_distance([3, 5, 1, 4, 2], range(1, 6), [1, 10, np.inf, 100]) == 132
    assert sw.kendall_distance([3, 5, 1, 4, 2], range(1, 6), 0.5) == 3


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sw.kendall_distance([1, 1], [1, 2]), "the ordering lists 1 twice"),
        (
            lambda: sw.kendall_distance(np.array([1, 2]), np.array([2, 2])),
            "other ordering lists 2 twice",
        ),
        (
            lambda: sw.kendall_distance(np.array([1, 3]), np.array([1, 2])),
            "3 is in the ordering but not",
        ),
        (lambda: sw.kendall_distance([1], [1, 2]), "2 is in the other ordering but not"),
        (lambda: sw.kendall_distance([1, 2], [1, 2], [1, 1]), "wrong length"),
        (lambda: sw.kendall_distance([1, 2], [1, 2], -1), "negative"),
        (lambda: encode([1], [1, 2, 3]), "is in the centre but not"),
        (lambda: encode([1], [1], "w"), "one of v, reverse, position"),
        (lambda: decode([0, 2], [1, 2, 3]), "stage 2 takes 0 to 1, not 2"),
        (lambda: decode([-1, 0], [1, 2, 3]), "stage 1 takes 0 to 2, not -1"),
        (lambda: decode([0], [1, 2, 3]), "3 items need 2 values"),
        (lambda: decode([0.5], [1, 2]), "whole numbers"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(sw.InputError, match=message):
        call()
