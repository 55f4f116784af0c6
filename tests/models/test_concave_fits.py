"""The families that L-BFGS fits: their maxima, priors and failures."""

import signal

import numpy as np
import pytest
from marks import with_gaps
from oracles import random_ballots
from scipy.stats import norm

import stagewise as sw
from stagewise._estimator.optimize import maximize
from stagewise._models.utility.comparison_graph import wins_of
from stagewise._runtime.budget import Budget
from stagewise._runtime.progress import listening

BY_ITEM = [sw.PlackettLuce, sw.BradleyTerry, sw.MallowsBradleyTerry, sw.Thurstone]
BALLOTS = sw.Mallows.from_parameters(range(6), 0.4).sample(200, 0)

quietly = pytest.mark.filterwarnings("ignore::stagewise.Notice")


def cases():
    partial = random_ballots(np.random.default_rng(0), 11, 60)
    tops = list(sw.Mallows.from_parameters(range(6), 0.4).sample(200, 0, length=3))
    yield from ((kind, BALLOTS) for kind in BY_ITEM)
    for unranked in ("last", "ignore"):
        yield sw.Thurstone, sw.Rankings.from_orderings(tops, None, unranked)
        for kind in (sw.PlackettLuce, sw.BradleyTerry):
            yield kind, sw.Rankings.from_orderings([*partial, [set(range(9)), 9]], None, unranked)


@quietly
@pytest.mark.parametrize("alpha", [0, 0.3])
@pytest.mark.parametrize(("kind", "data"), list(cases()))
def test_the_fit_is_where_finite_differences_of_the_score_meet_the_prior(kind, data, alpha):
    model = kind(alpha).fit(data)
    values = model.mean_utility_ if kind is sw.Thurstone else model.log_worth_
    slopes = [
        np.diff(
            [kind.from_parameters(model.center_, values + at).score(data) for at in (-step, step)]
        )
        for step in 1e-3 * np.eye(len(values))
    ]
    assert model.converged_
    assert np.ravel(slopes) / 2e-3 == pytest.approx(alpha * values, abs=1e-4)
    assert model.score(data) * data.total_weight == pytest.approx(model.log_likelihood_)


def test_babington_smith_fits_the_pairwise_shares():
    model = sw.BabingtonSmith().fit(BALLOTS)
    shares = BALLOTS.pairwise()[np.ix_(model.center_, model.center_)] / 200
    assert model.pair_probabilities() == pytest.approx(shares, abs=1e-6)
    assert model.log_likelihood_ > sw.GeneralizedMallows().fit(BALLOTS).log_likelihood_


@pytest.mark.parametrize("kind", BY_ITEM)
def test_items_without_a_finite_value_are_named_and_a_prior_cures_them(kind):
    ballots = [["top", *rest, "end"] for rest in ("abc", "bca", "cab", "bac")]
    message = "'end' never beat any of 3 other items; 'top' never lost to any.*alpha="
    with pytest.warns(sw.Notice, match=message):
        model = kind().fit(ballots)
    assert (model.unbounded_items_, model.converged_) == (["end", "top"], False)
    middle = kind().fit([ballot[1:-1] for ballot in ballots])
    assert model.log_likelihood_ == pytest.approx(middle.log_likelihood_, abs=1e-4)
    cured = kind(0.01).fit(ballots)
    assert (cured.unbounded_items_, cured.converged_, cured.center_[0]) == ([], True, "top")


@with_gaps
def test_items_that_never_met_are_named():
    with pytest.warns(sw.Notice, match="'x' and 'y' never met any of 3 other items"):
        sw.BradleyTerry().fit(sw.Rankings.from_pairs(map(tuple, ["ab", "bc", "ca", "xy", "yx"])))


@pytest.mark.parametrize(
    ("ballots", "message"),
    [
        (["abc", "bac", "bca"], "'b' always precedes 'c'"),
        (["abc", "bca", "cab"], "'a', 'b' and 'c' take just three of their orders"),
    ],
)
def test_babington_smith_names_the_pairs_without_a_finite_weight(ballots, message):
    with pytest.warns(sw.Notice, match=message):
        assert not sw.BabingtonSmith().fit(list(map(list, ballots))).converged_
    assert sw.BabingtonSmith(0.01).fit(list(map(list, ballots))).converged_


@with_gaps
def test_short_ballots_over_many_items_need_no_matrix():
    n = 30_000
    pairs = np.column_stack([np.arange(n), (np.arange(n) + 1) % n])
    for kind in (sw.PlackettLuce, sw.BradleyTerry):
        assert kind().fit(sw.Rankings.from_pairs(pairs)).log_likelihood_ == pytest.approx(
            -n * np.log(2)
        )
    ballots = random_ballots(np.random.default_rng(0), 5, 30)
    data = sw.Rankings.from_orderings(ballots, np.arange(1, 31), "ignore", items=range(50))
    assert wins_of(data, 1).toarray().tolist() == data.pairwise().tolist()


def test_thurstone_scores_and_fits_ballots_far_against_its_means():
    for gap in (5, 60, 1000):
        model = sw.Thurstone.from_parameters(["a", "b"], [gap, 0])
        top = sw.Rankings.from_orderings([["b"], ["b", "a"]], unranked="last")
        assert model.score_samples(top) == pytest.approx(norm.logcdf(-gap / 2**0.5), abs=1e-4)
    data = sw.Rankings.from_orderings([range(30), range(29, -1, -1)], [1000, 1])
    model = sw.Thurstone().fit(data)
    assert (model.converged_, model.center_) == (True, list(range(30)))


def test_a_climb_never_ends_below_its_start():
    def cliff(point):
        return (point[0], np.ones(1)) if point[0] < 0.5 else (-np.inf, np.zeros(1))

    assert 0 <= maximize(cliff, np.zeros(1), Budget.begin(None, 1, 0), 20).value < 0.5


def test_worths_that_outrange_a_float_keep_their_probabilities():
    model = sw.PlackettLuce.from_parameters(range(4), [2000, 1000, 1000, -3000])
    scores = model.score_samples([[0, 1, 2, 3], [3, 0, 2, 1], [{0, 1}, 2, 3]])
    assert scores == pytest.approx([-np.log(2), -5000 - np.log(2), -np.log(2)])


@pytest.mark.parametrize(
    ("options", "message"), [({"max_iter": 1}, "max_iter, 1"), ({"time_limit": 0}, "time limit")]
)
@pytest.mark.parametrize("kind", [*BY_ITEM, sw.BabingtonSmith])
def test_an_optimiser_that_did_not_converge_says_so(kind, options, message):
    with pytest.warns(sw.Notice, match=f"did not converge.*{message}"):
        model = kind(**options).fit(BALLOTS)
    assert not model.converged_
    assert model.score(BALLOTS) * 200 == pytest.approx(model.log_likelihood_)


def test_ctrl_c_keeps_the_best_point_so_far():
    shown = []

    def show(status):
        shown.append(status)
        if len(shown) == 2:
            signal.raise_signal(signal.SIGINT)

    with listening(show), pytest.raises(sw.Interrupted) as caught:
        sw.PlackettLuce().fit(BALLOTS)
    model = caught.value.result
    assert (model.converged_, f"log-likelihood {model.score(BALLOTS) * 200:.3f}") == (
        False,
        shown[1],
    )


def test_the_four_drivers_who_beat_nobody_are_named(real_data, cli):
    done = cli("fit", "plackett-luce", real_data / "studies/nascar.soi", "--unranked", "ignore")
    names = "'Andy Hillenburg', 'Gary Bradberry', 'Jason Hedlesky' and 'Randy Renfrow'"
    assert f"{names} never beat any of 83 other items" in done.stderr
    model = sw.PlackettLuce().fit(sw.read(real_data / "studies/nascar-83.soi", unranked="ignore"))
    assert model.log_likelihood_ == pytest.approx(-4191.097, abs=0.002)


@pytest.mark.parametrize("kind", [sw.PlackettLuce, sw.BradleyTerry, sw.Thurstone])
def test_pair_probabilities_are_the_shares_in_a_large_sample(kind):
    model = kind.from_parameters(["a", "b", "c"], [1, 0.2, -0.7])
    wins = model.sample(100_000, 0).pairwise()
    shares = wins / np.maximum(wins + wins.T, 1)
    assert model.pair_probabilities() == pytest.approx(shares, abs=0.01)
