"""Matching probabilities, their errors and the learned weights, against a known truth."""

import numpy as np
import pytest
from scipy import sparse

import stagewise as sw
from stagewise import matching

pytestmark = pytest.mark.filterwarnings("ignore:the probabilities .*are estimated")


def on_a_line(seed, shape, noise=0.4, reach=5):
    """Log weights of points seen twice, which compete with their neighbours."""
    rng = np.random.default_rng(seed)
    here = np.sort(rng.random(max(shape))) * max(shape)
    there = np.sort(here + noise * rng.normal(size=len(here)))
    is_near = np.abs(np.subtract.outer(*map(np.arange, shape))) <= reach
    return np.where(
        is_near,
        -(np.subtract.outer(here[: shape[0]], there[: shape[1]]) ** 2) / (2 * noise**2),
        -np.inf,
    )


@pytest.mark.parametrize(
    ("shape", "bonus"),
    [
        ((120, 120), None),
        ((120, 122), None),
        ((122, 120), None),
        ((120, 121), 0),
        ((120, 120), 5),
        ((120, 121), 40),
    ],
)
def test_a_chains_errors_cover_the_truth(shape, bonus):
    covered = []
    for seed in range(4):
        weights, unmatched = on_a_line(seed, shape) + (bonus or 0), bonus is not None
        truth = matching.marginals(weights, unmatched=unmatched)
        found = matching.estimate_marginals(weights, 100, "mcmc", seed, unmatched=unmatched)
        errors = np.abs(found.value - truth)
        assert (errors <= 6 * found.error + 1e-12).all()
        assert errors.max() < 0.06 or not found.converged
        covered += [*(errors <= 2 * found.error)[(truth > 0.01) & (truth < 0.99)]]
    assert 0.9 < np.mean(covered) < 0.999


def test_bethe_stands_only_where_the_chain_agrees_with_it():
    # Look-alikes, which Bethe gets wrong, and faint edges that join them in one block.
    rng, n = np.random.default_rng(0), 400
    weights = np.where(rng.random((n, n)) < 0.02, -12.0, -np.inf)
    weights[np.diag_indices(n)] = 8
    weights[:2, :2] = 20 + np.log([[55, 45], [1, 1]])
    found = matching.estimate_marginals(weights, 100, unmatched=True)
    assert matching.estimate_marginals(weights, method="bethe", unmatched=True).value[0, 0] > 0.99
    assert (found.method, found.value[0, 0]) == ("mcmc", pytest.approx(0.55, abs=0.05))
    # No chain of this length could tell how rarely a pair is single.
    assert np.median(1 - found.value.diagonal()[2:]) == pytest.approx(np.exp(-8), rel=0.01)
    assert max(found.value.sum(axis=0).max(), found.value.sum(axis=1).max()) <= 1 + 1e-9


def ring(n):
    """Its two matchings are equally likely, and differ in every row."""
    rows = np.arange(n).repeat(2)
    return sparse.coo_array((np.zeros(2 * n), (rows, (rows + np.arange(2 * n) % 2) % n)))


def test_a_chain_that_has_not_mixed_says_so_and_states_no_certainty():
    with pytest.warns(sw.NotProvedWarning, match="have not mixed for 3000 rows"):
        found = matching.estimate_marginals(ring(3000), 20, "mcmc")
    assert not found.converged
    assert (np.abs(found.value.data - 0.5) <= 0.4).all()
    assert (found.error.data >= 0.5).all()
    with pytest.warns(sw.NotProvedWarning, match="have not mixed"):
        matching.sample(ring(3000), 8, "mcmc", 0, time_limit=1)
    assert matching.estimate_marginals(ring(3000)).value.data == pytest.approx(0.5)


def test_chains_give_one_result_on_any_number_of_threads():
    weights = on_a_line(0, (60, 60))
    one, three = (matching.estimate_marginals(weights, 20, "mcmc", n_jobs=jobs) for jobs in (1, 3))
    assert np.array_equal(one.value, three.value)


def look_alikes(seed, dimensions, noise, n=200):
    rng = np.random.default_rng(seed)
    here, match = rng.random((n, dimensions)), rng.permutation(n)
    there = (here + noise * rng.normal(size=here.shape))[np.argsort(match)]
    return ((here[:, None] - there) ** 2).sum(axis=2, keepdims=True), match


@pytest.mark.parametrize(("dimensions", "noise"), [(1, 0.002), (2, 0.02)])
def test_default_probabilities_are_calibrated_on_look_alikes(dimensions, noise):
    features, matches = zip(
        *(look_alikes(seed, dimensions, noise) for seed in range(22)), strict=True
    )
    model = sw.Matcher().fit(features[:4], matches[:4])
    assert (model.inference_, model.converged_) == ("mcmc", True)
    assert model.coef_[0] == pytest.approx(-0.5 / noise**2, rel=0.15)
    chances = np.ravel(model.predict_proba(features[4:]))
    truth = np.eye(200)[np.concatenate(matches[4:])].ravel()
    tenths = np.minimum(10 * chances, 9).astype(int)
    counts = np.bincount(tenths)
    gaps = np.abs(np.bincount(tenths, chances - truth)) / counts
    assert (counts >= 400).sum() >= 5
    assert gaps[counts >= 400].max() < 0.05
    assert truth[chances > 0.9995].mean() > 0.995


def drawn(count, unmatched=False, seed=0):
    features = np.random.default_rng(seed).normal(size=(count, 4, 4, 2))
    scores = features @ [3, -1] - unmatched
    return features, matching.sample(scores, 1, random_state=seed, unmatched=unmatched)[:, 0]


@pytest.mark.parametrize("unmatched", [False, True])
def test_the_default_prior_fades_with_the_data(unmatched):
    model = sw.Matcher().fit(*drawn(3000, unmatched))
    assert [*model.coef_, model.intercept_] == pytest.approx([3, -1, -unmatched], abs=0.15)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("unmatched", [False, True])
def test_the_default_prior_ignores_units_and_offsets(unmatched, kernel):
    features, matches = drawn(15, unmatched)
    chances = [
        sw.Matcher(kernel=kernel, n_landmarks=20).fit(each, matches).predict_proba(each)
        for each in (features, features * [1e-6, 1e5] + [0.1, -1e7])
    ]
    assert np.array(chances[0]) == pytest.approx(np.array(chances[1]), abs=1e-3)


@pytest.mark.parametrize("unmatched", [False, True])
def test_the_default_prior_ignores_how_pairs_are_grouped(unmatched):
    features, matches = drawn(12, unmatched)
    joined = np.full((48, 48, 2), -np.inf)
    for first, each in zip(range(0, 48, 4), features, strict=True):
        joined[first : first + 4, first : first + 4] = each
    match = np.where(matches < 0, -1, matches + np.arange(0, 48, 4)[:, None]).ravel()
    apart, together = sw.Matcher().fit(features, matches), sw.Matcher().fit([joined], [match])
    assert together.coef_ == pytest.approx(apart.coef_, rel=1e-3)


def test_pure_noise_gives_no_confidence():
    rng = np.random.default_rng(0)
    features, matches = rng.normal(size=(200, 5, 5, 6)), np.argsort(rng.random((200, 5)))
    model = sw.Matcher().fit(features[:100], matches[:100])
    assert np.max(model.predict_proba(features[100:])) < 0.35
