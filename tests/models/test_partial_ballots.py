"""A ballot with ties or unranked items stands for the complete orderings that agree with it."""

import itertools

import family_oracles as oracles
import numpy as np
import pytest
from oracles import random_ballots
from scipy.optimize import minimize_scalar

import stagewise as sw

quietly = pytest.mark.filterwarnings("ignore::stagewise.Notice")
both_readings = pytest.mark.parametrize("unranked", ["last", "ignore"])


def random_data(seed, n, voters, unranked):
    rng = np.random.default_rng(seed)
    ballots, weights = random_ballots(rng, n, voters), rng.integers(1, 5, voters)
    return sw.Rankings.from_orderings(ballots, weights, unranked, items=range(n))


def chances(data, truth):
    return np.array([oracles.chance_of(ballot, truth, data.unranked) for ballot in data])


@both_readings
@pytest.mark.parametrize("theta", [0, 1e-5, 0.6, 5])
def test_mallows_sums_over_the_agreeing_orderings(theta, unranked):
    data, center = random_data(0, 6, 60, unranked), (3, 0, 5, 1, 4, 2)
    scores = sw.Mallows.from_parameters(center, theta).score_samples(data)
    assert scores == pytest.approx(np.log(chances(data, oracles.mallows(center, theta))), abs=1e-8)


@both_readings
def test_under_an_infinite_theta_only_agreeing_ballots_are_possible(unranked):
    data, center = random_data(0, 5, 80, unranked), (3, 0, 1, 4, 2)
    scores = sw.Mallows.from_parameters(center, np.inf).score_samples(data)
    assert np.exp(scores).tolist() == chances(data, {center: 1}).tolist()


@both_readings
@pytest.mark.parametrize("spread", [0, 1, 15])
def test_plackett_luce_sums_over_the_agreeing_orderings(spread, unranked):
    data, values = random_data(1, 6, 60, unranked), np.random.default_rng(0).normal(0, spread, 6)
    scores = sw.PlackettLuce.from_parameters(range(6), values).score_samples(data)
    truth = oracles.plackett_luce(dict(enumerate(values)))
    assert scores == pytest.approx(np.log(chances(data, truth)), abs=1e-9)


@pytest.mark.parametrize(("n", "error"), [(3, 1e-5), (10, 2e-5), (30, 3e-4)])
def test_thurstones_integrals_are_as_accurate_as_stated(n, error):
    rng = np.random.default_rng(n)
    for spread, length, unranked in itertools.product(
        [0.1, 1], [n, n // 2 + 1], ["last", "ignore"]
    ):
        means = rng.normal(0, spread, n)
        data = sw.Rankings.from_orderings([range(length)], None, unranked, items=range(n))
        rest = means[length:] if unranked == "last" else ()
        assert sw.Thurstone.from_parameters(range(n), means).score(data) == pytest.approx(
            oracles.thurstone_log_probability(means[:length], rest), abs=error
        )


def greatest_mallows(data):
    def best(center):
        def loss(theta):
            model = sw.Mallows.from_parameters(center, theta)
            return -model.score(data) * data.total_weight

        return -min(minimize_scalar(loss, bounds=(0, 8)).fun, loss(0))

    return max(map(best, itertools.permutations(data.items)))


@quietly
@both_readings
def test_mallows_fits_equal_enumeration_and_are_proved_except_over_subsets(unranked):
    for seed in range(4):
        data = random_data(seed, 4, 12, unranked)
        model = sw.Mallows().fit(data)
        assert model.log_likelihood_ == pytest.approx(greatest_mallows(data), abs=1e-6)
        assert model.score(data) * data.total_weight == pytest.approx(model.log_likelihood_)
        assert (model.optimal_, model.log_likelihood_standard_error_) == (unranked == "last", 0)


@quietly
@both_readings
def test_thetas_standard_error_is_the_curvature(unranked):
    data = random_data(0, 5, 40, unranked)
    model = sw.Mallows().fit(data)
    sides = [
        sw.Mallows.from_parameters(model.center_, model.theta_ + step) for step in (-1e-3, 1e-3)
    ]
    fall = 2 * model.log_likelihood_ - sum(at.score(data) for at in sides) * data.total_weight
    assert model.theta_standard_error_ == pytest.approx(1e-3 / np.sqrt(fall), rel=1e-3)


def subsets_of(model, size, kept):
    rng, n = np.random.default_rng(0), len(model.center_)
    ballots = [
        [ballot[at] for at in np.sort(rng.permutation(n)[:kept])]
        for ballot in model.sample(size, 0)
    ]
    return sw.Rankings.from_orderings(ballots, unranked="ignore")


@pytest.mark.parametrize("kept", [2, 3])
def test_subsets_give_back_their_model_as_a_local_optimum(kept):
    truth = sw.Mallows.from_parameters(np.random.default_rng(0).permutation(12).tolist(), 0.7)
    with pytest.warns(sw.NotProvedWarning, match="local optimum"):
        model = sw.Mallows().fit(subsets_of(truth, 6000, kept))
    assert (model.center_, model.log_likelihood_bound_) == (truth.center_, None)
    assert abs(model.theta_ - 0.7) < 4 * model.theta_standard_error_


@quietly
def test_an_estimated_likelihood_says_so_and_its_probabilities_add_up_to_one(tmp_path):
    truth, items = sw.Mallows.from_parameters(range(60), 0.05), [0, 21, 38, 59]
    data = sw.Rankings.from_orderings(itertools.permutations(items), unranked="ignore")
    with pytest.warns(sw.Notice, match="estimated by sampling, with a standard error"):
        estimates = np.exp(truth.score_samples(data))
    assert estimates.sum() == pytest.approx(1, abs=0.05)
    first_before_second = [ballot.index(0) < ballot.index(21) for ballot in data]
    assert estimates @ first_before_second == pytest.approx(
        truth.pair_probabilities()[0, 21], abs=0.04
    )

    data = subsets_of(truth, 40, 6)
    with pytest.warns(sw.Notice, match="estimated by sampling"):
        one, three = (sw.Mallows(n_jobs=jobs).fit(data) for jobs in (1, 3))
    assert (one.log_likelihood_, one.optimal_) == (three.log_likelihood_, False)
    assert one.optimal_ is False
    one.save(tmp_path / "model.json")
    assert sw.load(tmp_path / "model.json").log_likelihood_standard_error_ > 0


@quietly
@both_readings
def test_ballots_that_all_agree_have_unbounded_theta(unranked):
    model = sw.Mallows().fit(sw.Rankings.from_orderings([[{1, 2}, 3], [2, 1]], None, unranked))
    assert (model.center_, model.theta_, model.log_likelihood_) == ([2, 1, 3], np.inf, 0)
    assert model.optimal_


def test_subsets_that_cannot_be_scored_in_time_are_refused_without_a_pass(monkeypatch):
    rng = np.random.default_rng(0)
    ballots = [np.sort(rng.choice(3000, 1000, replace=False)) for _ in range(10)]
    data = sw.Rankings.from_orderings(ballots, unranked="ignore", items=range(3000))
    monkeypatch.delattr("stagewise._models.mallows.subsets.marginals")
    with pytest.raises(sw.LimitError, match="time limit is too short"):
        sw.Mallows(center=range(3000), time_limit=0.1, n_jobs=2).fit(data)
