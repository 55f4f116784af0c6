"""Mixtures, and kernel densities as their limit."""

import itertools
import signal

import family_oracles as oracles
import numpy as np
import pytest
from oracles import random_ballots

import stagewise as sw
from stagewise._models.mixture import em
from stagewise._models.mixture.mixture import MIXABLE
from stagewise._runtime.budget import Budget
from stagewise._runtime.errors import collected_notices
from stagewise._runtime.progress import listening

each_kind = pytest.mark.parametrize("kind", ["mallows", "gmm", "plackett-luce"])
quietly = pytest.mark.filterwarnings("ignore::stagewise.Notice")

CENTERS = [[0, 1, 2, 3, 4, 5], [5, 3, 1, 4, 0, 2], [2, 4, 5, 0, 3, 1]]


def camps(kind, count, size=600):
    make = {
        "mallows": lambda center: sw.Mallows.from_parameters(center, 1.2),
        "gmm": lambda center: sw.GeneralizedMallows.from_parameters(center, [2, 1, 1.5, 1, 1]),
        "plackett-luce": lambda center: sw.PlackettLuce.from_parameters(
            center, -1.2 * np.arange(6)
        ),
    }[kind]
    weights = np.arange(count + 1, 1, -1)
    truth = sw.Mixture.from_parameters(map(make, CENTERS[:count]), weights / weights.sum())
    return truth, truth.sample(size, 0)


@each_kind
def test_three_camps_are_recovered_with_each_ballots_membership(kind):
    truth, data = camps(kind, 3, 3000)
    model = sw.Mixture(kind, 3, n_init=8).fit(data)
    assert [each.center_ for each in model.components_] == CENTERS
    assert model.weights_ == pytest.approx(truth.weights_, abs=0.03)
    assert (model.optimal_, model.converged_) == (False, True)
    assert model.log_likelihood_ >= truth.score(data) * 3000
    joint = np.exp([each.score_samples(data) for each in model.components_]).T * model.weights_
    assert model.predict_proba(data) == pytest.approx(joint / joint.sum(axis=1, keepdims=True))
    assert (model.predict(data) == truth.predict(data)).mean() > 0.98


@quietly
@each_kind
def test_em_never_lowers_the_likelihood(kind):
    rng, rounds = np.random.default_rng(0), 0
    for seed in range(8):
        ballots = [rng.permutation(6).tolist() for _ in range(40)]
        ballots += [] if kind == "gmm" else random_ballots(rng, 6, 30)
        data = sw.Rankings.from_orderings(ballots, rng.random(len(ballots)), "last")
        model = sw.Mixture(kind, 2 + seed % 3, n_init=1, random_state=seed).fit(data)
        assert np.diff(model.history_).min() >= -1e-10
        assert model.history_[-1] == pytest.approx(model.score(data) * data.total_weight)
        assert model.log_likelihood_ == pytest.approx(model.history_[-1])
        rounds += len(model.history_)
    assert rounds > 16


@each_kind
def test_each_m_step_alone_fits_its_weights_better(kind):
    rng, budget = np.random.default_rng(0), Budget.begin(None, None, 0)
    component = MIXABLE[kind]._component.uniform(camps(kind, 3, 40)[1], 0)
    for _ in range(10):
        shares = rng.dirichlet(np.full(40, 0.2))
        before, component = shares @ component.scores(), component.refitted(shares, 0, budget)
        assert shares @ component.scores() > before
        if kind != "plackett-luce":
            data = sw.Rankings.from_orderings(list(component.data), shares)
            with collected_notices():
                exact = MIXABLE[kind]().fit(data).log_likelihood_
            assert shares @ component.scores() == pytest.approx(exact, abs=1e-6)


@quietly
@pytest.mark.parametrize("count", [2, 5])
@each_kind
def test_two_unanimous_camps_are_found_and_spare_components_do_no_harm(kind, count):
    data = sw.Rankings.from_orderings([list("abcd"), list("dbac")], [50, 50])
    model = sw.Mixture(kind, count, n_init=4).fit(data)
    assert model.log_likelihood_ == pytest.approx(100 * np.log(0.5), abs=1e-3)
    assert data.weights @ model.predict_proba(data) / 100 == pytest.approx(model.weights_, abs=1e-4)
    assert np.isfinite(model.score_samples(list(itertools.permutations("abcd")))).all()
    if count == 2:
        assert model.weights_ == pytest.approx([0.5, 0.5], abs=1e-4)


@quietly
@each_kind
def test_one_component_is_the_plain_model(kind):
    truth, data = camps(kind, 2)
    plain = type(truth.components_[0])().fit(data)
    assert sw.Mixture(kind, 1).fit(data).bic(data) == pytest.approx(plain.bic(data))


@pytest.mark.parametrize(("criterion", "count"), [("bic", 1), ("bic", 2), ("held-out", 2)])
def test_the_number_of_camps_is_chosen(criterion, count):
    data = camps("mallows", count)[1]
    model = sw.Mixture("mallows", "auto", max_components=3, criterion=criterion, n_init=4).fit(data)
    assert [record["n_components"] for record in model.selection_] == [1, 2, 3]
    assert [each.center_ for each in model.components_] == CENTERS[:count]
    assert model.selection_[count - 1]["bic"] == pytest.approx(model.bic(data))


def test_a_prior_keeps_a_mixtures_worths_finite():
    ballots = [list("abc"), list("bac")]
    with pytest.warns(sw.Notice, match="'c' never beat"):
        sw.Mixture("plackett-luce", n_init=2).fit(ballots)
    with pytest.warns(sw.Notice, match="never beat the other items in component 1"):
        assert not sw.Mixture("plackett-luce", n_init=2).fit([[1, 2, 3], [3, 2, 1]]).converged_
    model = sw.Mixture("plackett-luce", alpha=0.05, n_init=2).fit(ballots)
    assert max(np.abs(each.log_worth_).max() for each in model.components_) < 3


@quietly
@each_kind
def test_a_seed_gives_one_mixture_on_any_number_of_threads(kind):
    data = camps(kind, 2)[1]
    one, three = (sw.Mixture(kind, 3, n_init=4, n_jobs=jobs).fit(data) for jobs in (1, 3))
    assert one.history_ == three.history_


@each_kind
def test_components_whose_first_step_would_overrun_the_limit_are_not_begun(kind, monkeypatch):
    data = camps(kind, 2)[1]
    monkeypatch.setattr(em, "least_seconds", lambda _: 400.0)
    with pytest.raises(sw.InputError, match="needs about 800 s for its first step"):
        sw.Mixture(kind, 2, time_limit=600).fit(data)
    with pytest.warns(sw.NotProvedWarning, match="time limit"):
        chosen = sw.Mixture(kind, "auto", time_limit=600).fit(data)
    assert (len(chosen.components_), chosen.status_) == (1, "time_limit")
    assert len(sw.Mixture(kind, 2, n_init=1, time_limit=None).fit(data).components_) == 2


@pytest.mark.parametrize("count", [2, "auto"])
@each_kind
def test_a_time_limit_and_ctrl_c_keep_the_best_so_far(kind, count):
    data = camps(kind, 2)[1]
    with pytest.warns(sw.NotProvedWarning, match="did not converge.*time limit of 0 s"):
        hurried = sw.Mixture(kind, count, time_limit=0).fit(data)

    def show(_):
        signal.raise_signal(signal.SIGINT)

    with listening(show), pytest.raises(sw.Interrupted) as caught:
        sw.Mixture(kind, count).fit(data)
    for model in (hurried, caught.value.result):
        assert not model.converged_
        assert model.score(data) * 600 == pytest.approx(model.log_likelihood_)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "full"}, "one of mallows, gmm, plackett-luce"),
        ({"n_components": 0}, "1 or more"),
        ({"n_components": 101}, "up to 100"),
        ({"criterion": "aic"}, "one of bic, held-out"),
        ({"alpha": 1}, "prior on worths"),
        ({}, "cannot take ballots over subsets.*plackett-luce"),
    ],
)
def test_what_a_mixture_cannot_take_is_named(options, message):
    with pytest.raises(sw.InputError, match=message):
        sw.Mixture(**options).fit(sw.Rankings.from_pairs([(1, 2), (2, 3)]))


@pytest.mark.parametrize(("count", "best_known"), [(2, -26906.16), (3, -26823.30)])
def test_the_best_known_mixtures_of_the_apa_election_are_reached(real_data, count, best_known):
    model = sw.Mixture("mallows", count).fit(sw.read(real_data / "studies/apa.soc"))
    assert model.log_likelihood_ >= best_known


def test_the_kernels_theta_is_the_best_at_predicting_each_voter_from_the_others():
    ballots = [tuple(ballot) for ballot in sw.Mallows.from_parameters(range(4), 0.9).sample(25, 0)]

    def left_out(theta):
        kernels = {ballot: oracles.mallows(ballot, theta) for ballot in set(ballots)}
        table = np.array([[kernels[other][ballot] for other in ballots] for ballot in ballots])
        return np.log((table.sum(axis=1) - table.diagonal()) / 24).mean()

    model = sw.KernelDensity().fit(ballots)
    assert model.leave_one_out_ == pytest.approx(left_out(model.theta_))
    assert model.leave_one_out_ >= max(map(left_out, np.linspace(0, 6, 40))) - 1e-3


def test_one_ballot_may_outweigh_the_other_kernels_by_far():
    data = sw.Rankings.from_orderings([[1, 2, 3], [2, 1, 3]], [1e20, 1.5])
    alone = sw.Mallows.from_parameters([2, 1, 3], 1).score([[1, 2, 3]])
    assert sw.KernelDensity(1).fit(data).leave_one_out_ == pytest.approx(alone)


def test_kernels_over_many_items_are_mallows_models():
    kernels, others = (
        sw.Mallows.from_parameters(range(30), 0.2).sample(5, seed) for seed in (0, 1)
    )
    each = [sw.Mallows.from_parameters(at, 0.4).score_samples(others) for at in kernels]
    scores = sw.KernelDensity(0.4).fit(kernels).score_samples(others)
    assert scores == pytest.approx(np.logaddexp.reduce(each) - np.log(5))


def test_at_its_time_limit_the_kernel_rests_on_some_of_the_ballots():
    data = sw.Mallows.from_parameters(range(12), 0.2).sample(9000, 0)
    with pytest.warns(sw.Notice, match="estimated from a random 4"):
        model = sw.KernelDensity(time_limit=0).fit(data)
    assert model.theta_ == pytest.approx(sw.KernelDensity().fit(data).theta_, rel=0.1)
