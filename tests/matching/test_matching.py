import math
import signal
import threading
from collections import Counter

import numpy as np
import pytest
from oracles import edge_probabilities, log_permanent_by_recursion, matchings
from scipy.special import logsumexp, softmax
from scipy.stats import chisquare

import stagewise as sw
from stagewise import matching

SAMPLERS = ["auto", "exact", "huber-law", "deep-rejection"]


def random_weights(seed, shape, scale=1, forbidden=0):
    rng = np.random.default_rng(seed)
    return np.where(rng.random(shape) < forbidden, -np.inf, scale * rng.normal(size=shape))


@pytest.mark.parametrize("scale", [1, 10, 300])
def test_the_log_permanent_equals_a_log_domain_recursion(scale):
    for seed in range(48):
        weights = random_weights(seed, (seed % 12 + 1,) * 2, scale, forbidden=0.4 * (seed >= 36))
        expected = log_permanent_by_recursion(weights)
        assert matching.log_permanent(weights) == pytest.approx(expected, abs=1e-9 * scale, rel=0)


def test_large_permanents_have_their_closed_forms():
    assert matching.log_permanent(np.zeros((22, 22))) == pytest.approx(math.lgamma(23), abs=1e-10)
    derangements = round(math.factorial(20) / math.e)
    assert matching.log_permanent(np.diag([-np.inf] * 20)) == pytest.approx(
        math.log(derangements), abs=1e-10
    )
    injections = math.lgamma(27) - math.lgamma(3)
    assert matching.log_permanent(np.zeros((24, 26))) == pytest.approx(injections, abs=1e-9)


@pytest.mark.parametrize("unmatched", [False, True])
def test_totals_and_marginals_of_any_shape_equal_enumeration(unmatched):
    for seed in range(150):
        weights = random_weights(seed, (seed % 5, seed // 5 % 6), [1, 200][seed % 7 == 0], 0.25)
        found = matchings(weights, unmatched)
        total = matching.log_permanent(weights, unmatched=unmatched)
        assert total == (pytest.approx(logsumexp(list(found.values()))) if found else -np.inf)
        if found and weights.size:
            expected = edge_probabilities(weights, unmatched)
            assert matching.marginals(weights, unmatched=unmatched) == pytest.approx(
                expected, abs=1e-12
            )


@pytest.mark.parametrize(
    ("shape", "unmatched"), [((14, 14), False), ((14, 17), False), ((15, 14), True)]
)
def test_larger_marginals_are_the_gradient_of_the_log_permanent(shape, unmatched):
    weights, direction = random_weights(0, shape, 3, 0.2), random_weights(1, shape)
    up, down = (
        matching.log_permanent(weights + step * direction, unmatched=unmatched)
        for step in (1e-5, -1e-5)
    )
    slope = (matching.marginals(weights, unmatched=unmatched) * direction).sum()
    assert slope == pytest.approx((up - down) / 2e-5, abs=1e-6)


def test_two_by_two_ones_have_seven_matchings_if_nodes_may_stay_single():
    ones = np.zeros((2, 2))
    assert math.exp(matching.log_permanent(ones, unmatched=True)) == pytest.approx(7)
    estimate = matching.estimate_log_permanent(ones, 20_000, "huber-law", unmatched=True)
    assert math.exp(estimate.value) == pytest.approx(7, rel=0.03)


def test_a_large_matrix_is_exact_if_its_blocks_are_small():
    rng, block = np.random.default_rng(0), random_weights(0, (4, 4))
    weights = np.where(
        np.kron(np.tri(30, k=-1), np.ones((4, 4))), -np.inf, np.tile(block, (30, 30))
    )
    rows, columns = rng.permutation(120), rng.permutation(120)
    weights = weights[np.ix_(rows, columns)]
    assert matching.log_permanent(weights) == pytest.approx(30 * log_permanent_by_recursion(block))
    expected = np.kron(np.eye(30), edge_probabilities(block))[np.ix_(rows, columns)]
    assert matching.marginals(weights) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("method", SAMPLERS)
@pytest.mark.parametrize(
    ("shape", "forbidden", "unmatched"),
    [
        ((5, 5), 0, False),
        ((6, 6), 0.3, False),
        ((3, 5), 0.2, False),
        ((4, 2), 0, False),
        ((3, 3), 0.2, True),
    ],
)
def test_samplers_pass_a_chi_square_test(method, shape, forbidden, unmatched):
    weights = random_weights(3, shape, 0.6, forbidden)
    found = matchings(weights, unmatched)
    counts = Counter(
        map(tuple, matching.sample(weights, 60_000, method, 0, unmatched=unmatched).tolist())
    )
    assert counts.keys() <= found.keys()
    assert (
        chisquare([counts[match] for match in found], 60_000 * softmax(list(found.values()))).pvalue
        > 1e-3
    )


@pytest.mark.parametrize("method", SAMPLERS[1:])
def test_estimates_lie_within_their_errors_on_peaked_weights(method):
    weights = random_weights(1, (16, 16), 3, 0.1)
    total = matching.estimate_log_permanent(weights, 4000, method)
    assert abs(total.value - matching.log_permanent(weights)) <= 4 * total.error < 0.1
    edges = matching.estimate_marginals(weights, 4000, method)
    assert (np.abs(edges.value - matching.marginals(weights)) <= 4.5 * edges.error).all()
    assert (total.method, edges.method) == (method, method)
    assert edges.error.max() < 0.01


@pytest.mark.parametrize("method", SAMPLERS)
def test_a_seed_gives_one_result_on_any_number_of_threads(method):
    weights = random_weights(2, (19, 19), 2)
    one, five = (matching.sample(weights, 600, method, 7, n_jobs=jobs) for jobs in (1, 5))
    assert np.array_equal(one, five)
    assert not np.array_equal(one, matching.sample(weights, 600, method, 8))
    assert matching.log_permanent(weights, n_jobs=1) == matching.log_permanent(weights, n_jobs=5)


def test_the_bethe_interval_holds():
    for seed in range(300):
        weights = random_weights(
            seed, (seed % 11 + 1,) * 2, [0, 1, 3, 30][seed % 4], 0.3 * (seed % 3 == 0)
        )
        if (exact := matching.log_permanent(weights)) > -np.inf:
            bethe = matching.estimate_log_permanent(weights, method="bethe")
            assert abs(bethe.value - exact) <= bethe.error + 1e-12


def test_bethe_marginals_are_exact_on_a_tree_and_close_on_a_dense_graph():
    path = np.where(np.eye(4, 5) + np.eye(4, 5, 1), random_weights(0, (4, 5)), -np.inf)
    for unmatched in (False, True):
        found = matching.estimate_marginals(path, method="bethe", unmatched=unmatched).value
        assert found == pytest.approx(edge_probabilities(path, unmatched), abs=1e-8)
    dense = random_weights(0, (16, 16))
    assert matching.estimate_marginals(dense, method="bethe").value == pytest.approx(
        matching.marginals(dense), abs=0.02
    )


def test_auto_says_which_method_the_size_and_the_pilot_allowed():
    used = [
        matching.estimate_marginals(random_weights(0, (n, n), scale), 200).method
        for n, scale in [(10, 3), (40, 0.5), (150, 3)]
    ]
    assert used == ["exact", "deep-rejection", "mcmc"]


def test_memory_layout_does_not_change_the_answer():
    weights = random_weights(0, (4, 4))
    assert np.array_equal(
        matching.marginals(np.asfortranarray(weights)), matching.marginals(weights)
    )


def test_without_a_perfect_matching_the_rows_at_fault_are_named():
    weights = np.zeros((5, 5))
    weights[[0, 2, 4], 2:] = -np.inf
    assert matching.log_permanent(weights) == -np.inf
    for call in (lambda: matching.sample(weights, 1), lambda: matching.marginals(weights)):
        with pytest.raises(sw.InputError, match="rows 0, 2, 4 cannot all be matched"):
            call()
    with pytest.raises(sw.InputError, match="column 1 has no allowed row"):
        matching.sample([[0, -np.inf]] * 3, 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: matching.log_permanent([[0, np.nan]]), r"NaN at \[0, 1\]"),
        (lambda: matching.marginals([[np.inf]]), r"\+inf at \[0, 0\]"),
        (lambda: matching.marginals([1, 2]), "must have shape"),
        (lambda: matching.marginals([[1, 2], [1]]), "array of numbers"),
        (lambda: matching.sample([[1]], 0), "size"),
        (lambda: matching.sample([[1]], 10**12), "limit"),
        (lambda: matching.sample([[1]], 1, "bethe"), "must be one of"),
        (lambda: matching.log_permanent(np.zeros((35, 35))), "limit of 34.*estimate_log_permanent"),
        (lambda: matching.marginals(np.zeros((25, 25))), "limit of 24.*estimate_marginals.*bethe"),
        (lambda: matching.sample(np.zeros((25, 25)), 1, "exact"), "limit of 24.*deep-rejection"),
        (
            lambda: matching.log_permanent(np.zeros((34, 34)), time_limit=0.01),
            "time limit of 0.01 s",
        ),
        (
            lambda: matching.sample(random_weights(0, (90, 90), 3), 9, "huber-law"),
            "acceptance rate is below",
        ),
        (
            lambda: matching.sample(
                random_weights(0, (24, 24), 3), 10**6, "huber-law", time_limit=0.2
            ),
            "acceptance rate",
        ),
    ],
)
def test_what_cannot_be_done_is_named(call, message):
    with pytest.raises(sw.InputError, match=message):
        call()


def test_ctrl_c_stops_a_sampler():
    threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        matching.sample(random_weights(0, (30, 30), 3), 10**6, time_limit=None)


@pytest.mark.parametrize("method", ["auto", "exact", "huber-law", "deep-rejection"])
def test_an_empty_side_has_the_empty_matching(method):
    assert sw.matching.sample(np.zeros((0, 3)), 2, method).shape == (2, 0)
    assert sw.matching.sample(np.zeros((3, 0)), 1, method).tolist() == [[-1, -1, -1]]


@pytest.mark.parametrize("method", ["auto", "exact", "huber-law", "deep-rejection", "bethe"])
def test_every_estimate_of_an_impossible_matching_is_minus_infinity(method):
    impossible = [[0, -np.inf], [0, -np.inf]]
    assert sw.matching.estimate_log_permanent(impossible, method=method).value == -np.inf


def test_a_masked_entry_is_a_forbidden_edge():
    assert sw.matching.log_permanent(np.ma.array(np.zeros((2, 2)), mask=[[0, 1], [0, 0]])) == 0


def test_auto_estimates_where_the_exact_method_would_run_out_of_time():
    estimate = sw.matching.estimate_log_permanent(np.zeros((34, 34)), time_limit=2, n_jobs=1)
    assert estimate.method != "exact"
    assert estimate.value == pytest.approx(math.lgamma(35), abs=5 * estimate.error + 1e-9)
