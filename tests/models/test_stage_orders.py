"""The searches over stage orders and signed centres, and what the data decides of an order."""

import itertools
import signal

import family_oracles as oracles
import numpy as np
import pytest

import stagewise as sw
from stagewise._models.stage_order.search import SHAPES, fit_order, runner_up
from stagewise._registry import model_class
from stagewise._runtime.budget import Budget
from stagewise._runtime.progress import listening

NAMES = ["gmm-skew-merged", "gmm-any-order", "full"]

quietly = pytest.mark.filterwarnings("ignore::stagewise.Notice")


@quietly
@pytest.mark.parametrize("name", NAMES)
def test_fits_equal_enumeration_over_centres_and_stage_orders(name):
    rng = np.random.default_rng(0)
    for case in range(12):
        n = 2 + case % 4
        ballots = [np.argsort(np.arange(n) + rng.normal(0, 2.5, n)).tolist() for _ in range(6)]
        weights = rng.integers(1, 5, 6) * (1 if case % 3 else 0.3)
        data = sw.Rankings.from_orderings(ballots, weights)
        model, best = (
            model_class(name)().fit(data),
            oracles.best_over_stage_orders(name, ballots, weights),
        )
        assert (model.optimal_, model.log_likelihood_) == (True, pytest.approx(best, abs=1e-6))
        assert model.log_likelihood_ <= model.log_likelihood_bound_ <= best + 1e-4
        assert model.score(data) * data.total_weight == pytest.approx(model.log_likelihood_)


@pytest.mark.parametrize(
    ("kind", "order"),
    [
        (sw.SkewMergedMallows, [7, 1, 6, 5, 2, 3, 4]),
        (sw.AnyOrderMallows, [7, 1, 6, 5, 2, 3, 4]),
        (sw.AnyOrderMallows, [4, 7, 2, 5, 1, 6, 3]),
        (sw.FullStagewise, [4, 7, 2, 5, 1, 6, 3]),
    ],
)
def test_a_known_stage_order_with_distinct_thetas_is_recovered(kind, order):
    theta = [0.4, 1.5, 0.7, 2.0, 1.0, 0.5]
    truth = sw.AnyOrderMallows.from_parameters(range(1, 8), theta, order)
    model = kind().fit(truth.sample(30_000, 0))
    assert (model.identified_, model.center_) == (True, truth.center_)
    assert model.stage_groups_ == [*([item] for item in order[:-2]), sorted(order[-2:])]
    assert all(rival["beaten"] for rival in model.rivals_)
    if kind is not sw.FullStagewise:
        assert np.all(np.abs(model.theta_ - theta) < 4 * model.theta_standard_error_)


def test_stages_that_commute_stay_in_one_group():
    truth = sw.SkewMergedMallows.from_parameters(
        range(6), [2, 0.6, 0.6, 1.6, 1], [0, 1, 5, 4, 2, 3]
    )
    with pytest.warns(sw.Notice, match="not identified.*among (1 and 5|5 and 1)$"):
        model = sw.SkewMergedMallows().fit(truth.sample(30_000, 0))
    assert (model.identified_, list(map(set, model.stage_groups_))) == (
        False,
        [{0}, {1, 5}, {4}, {2, 3}],
    )


@quietly
@pytest.mark.parametrize("name", NAMES)
def test_an_identified_order_is_the_only_best_one(name):
    rng = np.random.default_rng(0)
    pairs = [[[3, 2, 4, 1, 0], [3, 4, 0, 2, 1]], [[1, 2, 4, 3, 0], [0, 3, 4, 1, 2]]]
    pairs += [[rng.permutation(5).tolist() for _ in range(2)] for _ in range(4)]
    for ballots, weights in zip(pairs, itertools.cycle([[200, 200], [300, 100]])):
        model = model_class(name)().fit(data := sw.Rankings.from_orderings(ballots, weights))
        ties = [
            order
            for order in itertools.permutations(range(5))
            if order[-2] < order[-1]
            and model_class(name)(order).fit(data).log_likelihood_ > model.log_likelihood_ - 1e-6
        ]
        assert not model.identified_ or len(ties) == 1


@quietly
def test_a_tail_that_is_plain_mallows_is_not_identified():
    truth = sw.SkewMergedMallows.from_parameters(range(5), [2.5, 0.8, 0.8, 0.8], range(5))
    assert not any(
        sw.SkewMergedMallows().fit(truth.sample(3000, at)).identified_ for at in range(20)
    )


@pytest.mark.parametrize("name", NAMES)
def test_each_stages_runner_up_equals_enumeration(name):
    data, order = sw.Mallows.from_parameters(range(5), 0.3).sample(20, 0), [2, 0, 4, 1, 3]
    fits = {
        other: fit_order(data, list(other), SHAPES[name], 1).log_likelihood
        for other in itertools.permutations(order)
    }
    for at in range(3):
        found = runner_up(name, data, order, at, Budget.begin(None, None, 0), print).order
        departing = [
            other for other in fits if [*other[:at]] == order[:at] and other[at] != order[at]
        ]
        assert tuple(found) in departing
        assert fits[tuple(found)] == pytest.approx(max(map(fits.get, departing)))


@pytest.mark.parametrize("name", NAMES)
def test_mallows_data_identifies_no_order(name):
    for seed in range(6):
        data = sw.Mallows.from_parameters(range(6), 0.5).sample([300, 20_000][seed % 2], seed)
        with pytest.warns(sw.Notice, match="not identified: it does not beat plain mallows"):
            model = model_class(name)().fit(data)
        assert (model.identified_, model.stage_groups_) == (False, [model.stage_order_])


@quietly
@pytest.mark.parametrize("weight", [1, 500, 0.3, 10**12])
def test_a_q_of_one_half_everywhere_identifies_no_skew_merged_order(weight):
    for ballots in ([range(5), range(4, -1, -1)], list(itertools.permutations(range(4)))):
        model = sw.SkewMergedMallows().fit(
            sw.Rankings.from_orderings(ballots, [weight] * len(ballots))
        )
        assert (model.identified_, len(model.stage_groups_), model.theta_.any()) == (
            False,
            1,
            False,
        )


@quietly
@pytest.mark.parametrize("voters", [1, 2, 50])
@pytest.mark.parametrize("name", NAMES)
def test_unanimous_ballots_are_certain_and_identify_nothing(name, voters):
    model = model_class(name)().fit([list("cabd")] * voters)
    assert (model.center_, model.log_likelihood_, model.optimal_) == (list("cabd"), 0, True)
    assert (model.identified_, list(model.sample(1))) == (False, [list("cabd")])


@quietly
@pytest.mark.parametrize("name", NAMES)
def test_a_held_stage_order_is_kept_and_not_tested(name):
    data = sw.Mallows.from_parameters(range(5), 0.7).sample(200, 0)
    model = model_class(name)(stage_order=[4, 3, 2, 1, 0]).fit(data)
    assert (model.stage_order_, model.identified_, model.optimal_) == ([4, 3, 2, 1, 0], None, True)
    same = sw.ReverseMallows(center=range(5)).fit(data).log_likelihood_
    assert (
        model.log_likelihood_ > same
        if name == "full"
        else model.log_likelihood_ == pytest.approx(same)
    )


@quietly
@pytest.mark.parametrize("name", NAMES)
def test_the_fit_is_the_same_on_any_number_of_threads(name):
    data = sw.Mallows.from_parameters(range(11), 0.1).sample(60, 0)
    one, three = (vars(model_class(name)(n_jobs=jobs).fit(data)) for jobs in (1, 3))
    np.testing.assert_equal(one | {"n_jobs": 3}, three)


def hopeless(name):
    kind = sw.SignedMallows if name == "signed" else sw.Mallows
    return kind.from_parameters(range(1, 61), 0).sample(51, 0)


@quietly
@pytest.mark.parametrize("limit", [0, 0.3])
@pytest.mark.parametrize("name", [*NAMES, "signed"])
def test_past_the_exact_sizes_the_best_comes_with_a_bound(name, limit):
    data = hopeless(name)
    with pytest.warns(sw.NotProvedWarning, match="time limit.*none is above"):
        model = model_class(name)(time_limit=limit).fit(data)
    assert (model.optimal_, getattr(model, "identified_", None)) == (False, None)
    assert model.score_samples(data).sum() == pytest.approx(model.log_likelihood_)
    assert model.log_likelihood_ < model.log_likelihood_bound_ <= 0


@pytest.mark.parametrize("name", [*NAMES, "signed"])
def test_ctrl_c_keeps_the_best_order_so_far(name):
    def show(_):
        signal.raise_signal(signal.SIGINT)

    with listening(show), pytest.raises(sw.Interrupted) as caught:
        model_class(name)().fit(data := hopeless(name))
    model = caught.value.result
    assert model.log_likelihood_ < model.log_likelihood_bound_
    assert model.score_samples(data).sum() == pytest.approx(model.log_likelihood_)


def test_signed_probabilities_are_the_definition_and_samples_match_them():
    center, theta = (2, -3, 1), [0.3, 0.7, 0.5]
    model, orderings = sw.SignedMallows.from_parameters(center, theta), oracles.signed_orderings(3)
    weights = np.exp(-np.array([oracles.signed_code(at, center) for at in orderings]) @ theta)
    truth = dict(zip(orderings, weights / weights.sum(), strict=True))
    assert np.exp(model.score_samples(orderings)) == pytest.approx(list(truth.values()))
    oracles.assert_drawn_from(model.sample(20_000, 0), truth)


@quietly
def test_signed_fits_equal_enumeration_over_signed_centres():
    rng = np.random.default_rng(0)
    for n in [1, 2, 3, 3, 4, 4]:
        orderings = oracles.signed_orderings(n)
        ballots = [orderings[at] for at in rng.integers(len(orderings), size=5)]
        weights = rng.integers(1, 9, 5)
        best = max(
            sum(
                oracles.best_stage(counts, 0)
                for counts in oracles.stage_counts(
                    [oracles.signed_code(at, center) for at in ballots],
                    weights,
                    range(2 * n, 0, -2),
                )
            )
            for center in orderings
        )
        model = sw.SignedMallows().fit(data := sw.Rankings.from_orderings(ballots, weights, "last"))
        assert (model.optimal_, model.log_likelihood_) == (True, pytest.approx(best, abs=1e-6))
        assert model.score(data) * weights.sum() == pytest.approx(best, abs=1e-6)


@pytest.mark.parametrize(
    ("ballots", "message"),
    [
        ([[1, -1, 2]], "ballot 1: 1 has both signs"),
        ([["a", "-b"], ["b"]], "ballot 2 lacks some"),
        ([[0, 1]], "0 cannot take a sign"),
        ([["--a", "b"]], "'--a' cannot take a sign"),
        ([[{1, 2}]], "cannot take ties"),
    ],
)
def test_a_ballot_that_is_not_signed_is_refused(ballots, message):
    with pytest.raises(sw.InputError, match=message):
        sw.SignedMallows().fit(ballots)
