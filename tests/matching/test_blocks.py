"""Sparse problems, stacks and the best matchings."""

import math
from collections import Counter

import numpy as np
import pytest
from oracles import edge_probabilities, matchings, sparse_marginals
from paths import ROOT
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.special import logsumexp, softmax
from scipy.stats import chisquare

import stagewise as sw
from stagewise import matching


def as_sparse(dense):
    allowed = np.nonzero(dense > -np.inf)
    return sparse.coo_array((dense[allowed], allowed), dense.shape)


def banded(seed, shape, reach, scale=1, forbidden=0.2):
    rng = np.random.default_rng(seed)
    gaps = np.abs(np.subtract.outer(*map(np.arange, shape)))
    is_allowed = (gaps == 0) | (gaps <= reach) & (rng.random(shape) > forbidden)
    return np.where(is_allowed, scale * rng.normal(size=shape), -np.inf)


@pytest.mark.parametrize("unmatched", [False, True])
def test_sparse_blocks_in_any_order_equal_a_plain_recursion(unmatched):
    for seed in range(60):
        rng, shape = np.random.default_rng(seed), (40, 40 + seed % 3)
        weights = banded(seed, shape, 1 + seed % 4, [1, 5, 400][seed // 20], 0.1 * (seed % 7))
        total, expected = sparse_marginals(weights, unmatched)
        shuffle, turn = np.ix_(*map(rng.permutation, shape)), np.transpose if seed % 2 else np.array
        found = matching.infer(turn(weights[shuffle]), unmatched=unmatched)
        assert found.marginals == pytest.approx(turn(expected[shuffle]), abs=1e-10)
        alone = matching.log_permanent(turn(weights[shuffle]), unmatched=unmatched)
        assert [found.log_permanent, alone] == pytest.approx([total] * 2, abs=1e-9)


@pytest.mark.parametrize("method", ["auto", "exact", "mcmc"])
@pytest.mark.parametrize(
    ("shape", "reach", "unmatched"),
    [((12, 12), 1, False), ((7, 9), 2, False), ((9, 7), 2, False), ((5, 5), 1, True)],
)
def test_draws_from_a_sweep_or_a_chain_have_the_right_frequencies(method, shape, reach, unmatched):
    weights = banded(1, shape, reach, 0.3, 0.1 * (shape[0] < 12))
    draws = matching.sample(as_sparse(weights), 40_000, method, 0, unmatched=unmatched)
    # Every tenth, as a chain's draws are not independent.
    counts = Counter(map(tuple, draws[:: 10 if method == "mcmc" else 1].tolist()))
    every = matching.best(weights, 10_000, unmatched=unmatched)
    seen = [counts[own] for own in map(tuple, every.matchings.tolist())]
    assert sum(seen) == counts.total()
    assert chisquare(seen, counts.total() * every.probabilities).pvalue > 1e-3


def test_a_path_and_a_tree_of_any_size_are_exact():
    n = 100_000
    path = sparse.coo_array((np.zeros(2 * n), (np.arange(2 * n) // 2, (np.arange(2 * n) + 1) // 2)))
    # Its matchings are counted by the Fibonacci number F(2n + 2).
    fibonacci = (2 * n + 2) * math.log((1 + 5**0.5) / 2) - math.log(5) / 2
    assert matching.log_permanent(path, unmatched=True) == pytest.approx(fibonacci, rel=1e-11)
    assert matching.log_permanent(path) == pytest.approx(math.log(n + 1))
    stars = np.full((41, 41), -np.inf)
    stars[0], stars[:, 0] = 0, 0
    assert math.exp(matching.log_permanent(stars, unmatched=True)) == pytest.approx(41**2 + 1)


def test_a_sweep_past_the_range_of_floats_is_right_or_refused():
    # The one free column gains far more entropy at one end than at the other.
    n = 3000
    rows = np.arange(n).repeat(3)
    columns = rows + np.tile([-1, 0, 1], n)
    weights = sparse.coo_array((np.zeros(3 * n - 1), (rows[1:], columns[1:])))
    counts = [1, 1]
    while len(counts) <= n:
        counts.append(counts[-1] + counts[-2])
    for each in (weights, weights.tocsr()[::-1, ::-1]):
        found = matching.infer(each)
        assert found.log_permanent == pytest.approx(math.log(sum(counts)))
        assert found.marginals.sum(axis=1) == pytest.approx(1)


def test_separate_optional_edges_have_their_closed_form_by_every_method():
    weights = np.where(np.eye(100), 0, -np.inf)
    assert matching.marginals(weights, unmatched=True) == pytest.approx(np.eye(100) / 2)
    for method in ("auto", "exact", "bethe"):
        found = matching.estimate_log_permanent(weights, method=method, unmatched=True)
        assert abs(found.value - 100 * math.log(2)) <= found.error + 1e-12 < 1e-9


@pytest.mark.parametrize("unmatched", [False, True])
def test_the_proved_interval_holds_on_every_shape(unmatched):
    for seed in range(120):
        rng, shape = np.random.default_rng(seed), (30, 30 + seed % 3 * 2)
        weights = banded(seed, shape, 1 + seed % 5, [0, 1, 4, 30][seed % 4]) + rng.normal() * 8
        weights = weights.T if seed % 2 else weights
        found = matching.estimate_log_permanent(weights, method="bethe", unmatched=unmatched)
        exact = matching.log_permanent(weights, unmatched=unmatched)
        assert abs(found.value - exact) <= found.error + 1e-10
        assert found.error < 30 / 2


def test_a_dense_interval_is_as_narrow_as_its_theorem():
    found = matching.estimate_log_permanent(np.zeros((300, 300)), method="bethe")
    assert abs(found.value - math.lgamma(301)) <= found.error < 300 / 4 * math.log(2) + 1e-3


def test_a_large_block_does_not_change_a_small_one():
    weights = np.full((202, 202), -np.inf)
    weights[:2, :2] = np.log([[55, 45], [1, 1]])
    weights[2:, 2:] = 3 * np.random.default_rng(0).normal(size=(200, 200))
    found = matching.estimate_marginals(weights, 20)
    assert (found.value[0, 0], found.error[0, 0]) == (pytest.approx(0.55), 0)
    assert (found.method, found.converged) == ("mcmc", True)


@pytest.mark.parametrize("format", ["csr", "csc", "coo", "lil", "dok"])
@pytest.mark.parametrize("kind", [sparse.coo_array, sparse.coo_matrix])
def test_an_absent_entry_is_forbidden_and_the_answer_is_as_sparse(kind, format):
    dense = banded(0, (5, 6), 1)
    given = kind(as_sparse(dense)).asformat(format)
    for found in (matching.marginals(given), matching.estimate_marginals(given).value):
        assert type(found) is type(given)
        assert found.toarray() == pytest.approx(edge_probabilities(dense))
    assert matching.log_permanent(given) == pytest.approx(matching.log_permanent(dense))


def test_stored_zeros_are_edges_and_stored_entries_keep_their_order():
    given = sparse.coo_array(([0.0, math.log(3), 0, 0], ([1, 0, 1, 0], [0, 0, 1, 1])))
    assert matching.marginals(given).data == pytest.approx([0.25, 0.75, 0.75, 0.25])
    twice = sparse.coo_array(([1.0, 2], ([0, 0], [0, 0])))
    assert (matching.log_permanent(twice), twice.nnz) == (3, 2)
    with pytest.raises(sw.InputError, match=r"NaN at \[1, 0\]"):
        matching.marginals(sparse.csr_array([[1, 0], [np.nan, 1]]))


@pytest.mark.parametrize("unmatched", [False, True])
def test_a_stack_and_a_list_equal_their_matrices_one_by_one(unmatched):
    stack = np.random.default_rng(0).normal(size=(7, 4, 3))
    mixed = [stack[0], stack[1, :2].tolist(), as_sparse(banded(0, (4, 4), 1)), np.zeros((0, 2))]
    for given in (stack, mixed, stack.tolist()):
        chances, totals = matching.infer(given, unmatched=unmatched)
        assert isinstance(chances, type(given))
        assert matching.log_permanent(given, unmatched=unmatched) == pytest.approx(totals)
        estimate = matching.estimate_log_permanent(given, unmatched=unmatched)
        assert (estimate.value, estimate.error.max()) == (pytest.approx(totals), 0)
        draws = matching.sample(given, 3000, random_state=0, unmatched=unmatched)
        for each, own, total, drawn in zip(given, chances, totals, draws, strict=True):
            alone = matching.infer(each, unmatched=unmatched)
            assert (abs(own - alone.marginals).sum(), total) == (0, alone.log_permanent)
            shares = (drawn[:, :, None] == np.arange(own.shape[1])).mean(axis=0)
            assert np.abs(shares - own).max(initial=0) < 0.04
    assert matching.marginals(np.zeros((0, 3, 3))).shape == (0, 3, 3)


def test_the_matrix_at_fault_is_named():
    stack = np.zeros((3, 2, 2))
    stack[1, :, 1] = -np.inf
    assert matching.log_permanent(stack)[1] == -np.inf
    with pytest.raises(sw.InputError, match="matrix 1: no perfect matching"):
        matching.infer(stack)
    with pytest.raises(sw.InputError, match="matrix 1: the log weights hold NaN"):
        matching.marginals([[[0]], [[np.nan]]])
    with pytest.raises(sw.InputError, match="one matrix at a time"):
        matching.best(stack, 2)


@pytest.mark.parametrize("unmatched", [False, True])
def test_the_best_matchings_are_the_first_of_an_enumeration(unmatched):
    for seed in range(200):
        rng = np.random.default_rng(seed)
        weights = (3 * rng.normal(size=(seed % 5 + 1, seed // 5 % 5 + 1))).round(seed % 3 * 4)
        weights[rng.random(weights.shape) < 0.2] = -np.inf
        if not (every := matchings(weights, unmatched)):
            with pytest.raises(sw.InputError, match="no perfect matching"):
                matching.best(weights, 3)
            continue
        k = [1, 7, 2000][seed % 3]
        found = matching.best(as_sparse(weights) if seed % 2 else weights, k, unmatched=unmatched)
        listed, totals = found
        expected = sorted(every.values(), reverse=True)
        assert totals == pytest.approx(expected[:k])
        assert [every[own] for own in dict.fromkeys(map(tuple, listed))] == pytest.approx(totals)
        assert found.probabilities == pytest.approx(softmax(expected)[:k])


def test_large_best_matchings_agree_with_scipy_and_have_no_probabilities():
    weights = np.random.default_rng(0).normal(size=(60, 70))
    found = matching.best(weights, 50)
    rows, columns = linear_sum_assignment(weights, maximize=True)
    assert found.matchings[0].tolist() == columns.tolist()
    # The second best is the best without one of the first's edges.
    without = [
        np.where(np.outer(rows == row, np.arange(70) == columns[row]), -99, weights) for row in rows
    ]
    second = max(each[linear_sum_assignment(each, maximize=True)].sum() for each in without)
    assert found.log_weights[1] == pytest.approx(second)
    assert found.probabilities is None


def test_real_tracking_frames_equal_their_published_marginals(real_data):
    table = np.loadtxt(real_data / "tracking/ucy-jpda-exact.csv", delimiter=",", skiprows=1)
    frames = np.unique(table[:, :2], axis=0)
    assert len(frames) == 90
    for frame in frames:
        *ends, weights, expected = table[(table[:, :2] == frame).all(axis=1), 2:].T
        given = sparse.coo_array((weights, np.array(ends, int)))
        assert matching.marginals(given, unmatched=True).data == pytest.approx(expected, abs=1e-10)


def test_the_marginals_train_a_scorer_as_its_gradient():
    rng = np.random.default_rng(0)
    features, weights = rng.normal(size=(6, 3, 4, 2)), rng.normal(size=2)
    chances, totals = matching.infer(features @ weights)

    def total(weights):
        return sum(logsumexp(list(matchings(each @ weights).values())) for each in features)

    slopes = [(total(weights + step) - total(weights - step)) / 2e-6 for step in 1e-6 * np.eye(2)]
    assert totals.sum() == pytest.approx(total(weights))
    assert np.einsum("brc,brcf->f", chances, features) == pytest.approx(slopes)


def test_the_manuals_loss_trains_a_network_in_pytorch():
    torch, names = pytest.importorskip("torch", reason="PyTorch is too large a dependency"), {}
    exec((ROOT / "docs/matching.md").read_text().split("```python")[1].split("```")[0], names)
    torch.manual_seed(0)
    scores, truth = torch.randn(3, 4, 4, dtype=torch.float64), torch.eye(4)
    assert torch.autograd.gradcheck(names["matching_loss"], (scores.requires_grad_(), truth))
    here = torch.randn(200, 4, 1, 2)
    differences = here - (here + 0.1 * torch.randn_like(here)).transpose(1, 2)
    network = torch.nn.Sequential(torch.nn.Linear(2, 16), torch.nn.ReLU(), torch.nn.Linear(16, 1))
    optimiser = torch.optim.Adam(network.parameters(), 0.05)
    for _ in range(100):
        optimiser.zero_grad()
        (loss := names["matching_loss"](network(differences)[..., 0], truth)).backward()
        optimiser.step()
    assert loss.item() < 0.1 * math.log(24)
