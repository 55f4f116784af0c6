"""Mallows under the other distances, against enumeration and published values."""

import itertools
import json
import math
from collections import Counter

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import logsumexp
from scipy.stats import chisquare

import stagewise as sw
from stagewise._models.mallows.distances import DISTANCES, spearman
from stagewise._runtime.budget import Budget

pytestmark = pytest.mark.filterwarnings("ignore::stagewise.Notice")

each_distance = pytest.mark.parametrize("name", DISTANCES)


def swaps(places):
    places, count = list(places), 0
    for place in range(len(places)):
        while (other := places[place]) != place:
            places[place], places[other], count = places[other], other, count + 1
    return count


def moves(places):
    longest = []
    for index, place in enumerate(places):
        longest.append(
            1 + max((longest[at] for at in range(index) if places[at] < place), default=0)
        )
    return len(places) - max(longest)


BY_DEFINITION = {
    "footrule": lambda places: sum(abs(a - b) for a, b in enumerate(places)),
    "spearman": lambda places: sum((a - b) ** 2 for a, b in enumerate(places)),
    "hamming": lambda places: sum(a != b for a, b in enumerate(places)),
    "cayley": swaps,
    "ulam": moves,
}


def between(name, center, ordering):
    return BY_DEFINITION[name]([list(center).index(item) for item in ordering])


def distance_of(name, n):
    return DISTANCES[name](n, Budget.begin(None, None, 0))


@each_distance
@pytest.mark.parametrize("theta", [0, 0.05, 0.7, 1.5, 800])
def test_probabilities_are_those_of_the_definition_and_add_up_to_1(name, theta):
    for center in ("a", "ba", "cadb", "fcadbe"):
        every = list(map(list, itertools.permutations(sorted(center))))
        weights = -theta * np.array([between(name, center, each) for each in every])
        scores = sw.Mallows.from_parameters(list(center), theta, name).score_samples(every)
        assert scores == pytest.approx(weights - logsumexp(weights), abs=1e-10)


@each_distance
@pytest.mark.parametrize(("n", "theta"), [(2, 0.3), (4, 1.05), (5, 0), (6, 0.08)])
def test_samples_match_the_probabilities(name, n, theta):
    model = sw.Mallows.from_parameters(range(n)[::-1], theta / (1 + 3 * (name == "spearman")), name)
    every, drawn = list(itertools.permutations(range(n))), model.sample(60_000, 0)
    counts = Counter(map(tuple, drawn))
    expected = 60_000 * np.exp(model.score_samples(list(map(list, every))))
    assert chisquare([counts[each] for each in every], expected).pvalue > 1e-3
    model.n_jobs = 1
    assert list(model.sample(60_000, 0)[:50]) == list(drawn[:50])


@each_distance
def test_the_fit_is_the_best_of_all_centres_and_thetas(name):
    for seed in range(40):
        rng, n = np.random.default_rng(seed), 2 + seed % 5
        ballots = list(
            sw.Mallows.from_parameters(range(n), seed % 3 / 2).sample(1 + seed % 9, seed)
        )
        weights = rng.random(len(ballots)) if seed % 2 else rng.integers(1, 4, len(ballots))
        model = sw.Mallows(distance=name).fit(sw.Rankings.from_orderings(ballots, weights))
        every = list(itertools.permutations(range(n)))
        totals = (
            np.array([[between(name, each, one) for one in ballots] for each in every]) @ weights
        )
        values = np.array(list(map(BY_DEFINITION[name], every)))

        def loss(theta, least=totals.min(), values=values, total=weights.sum()):  # noqa: B008
            return theta * least + total * logsumexp(-theta * values)

        best = minimize_scalar(loss, bounds=(0, 40), options={"xatol": 1e-9})
        assert totals[every.index(tuple(model.center_))] == pytest.approx(totals.min())
        assert model.log_likelihood_ == pytest.approx(-best.fun, abs=1e-6)
        assert (model.optimal_, model.log_likelihood_bound_) == (True, model.log_likelihood_)
        assert model.unique_ == (np.isclose(totals, totals.min(), 1e-12).sum() == 1)


@pytest.mark.parametrize("name", ["cayley", "ulam"])
def test_the_search_beats_its_local_optima_and_no_bound_passes_the_optimum(name):
    every = np.array(list(itertools.permutations(range(8))), np.uint32)
    for seed, size in enumerate([3, 10, 30, 3000]):
        ballots = np.random.default_rng(seed).random((size, 8)).argsort(axis=1)
        data = sw.Rankings.from_orderings(ballots)
        model, stopped = (
            sw.Mallows(distance=name, time_limit=limit).fit(data) for limit in (None, 0)
        )
        assert stopped.log_likelihood_ <= model.log_likelihood_ <= stopped.log_likelihood_bound_
        assert (model.optimal_, stopped.status_) == (True, "time_limit")
        if size < 100:
            from_center = distance_of(name, 8).from_center
            totals = sum(from_center(one.argsort().astype(np.uint32)[every]) for one in ballots)
            assert sum(between(name, model.center_, one) for one in ballots) == totals.min()


@pytest.mark.parametrize(
    ("name", "center", "theta", "log_likelihood"),
    [
        ("footrule", "CAEBD", 0.070771, -27356.949),
        ("spearman", "ACEDB", 0.016260, -27395.238),
        ("hamming", "CAEBD", 0.200658, -27338.434),
        ("cayley", "CABED", 0.248325, -27318.524),
        ("ulam", "ECABD", 0.213751, -27403.284),
    ],
)
def test_reference_fits(real_data, name, center, theta, log_likelihood):
    model = sw.Mallows(distance=name).fit(sw.read(real_data / "studies/apa.soc"))
    assert ("".join(model.center_), model.theta_) == (center, pytest.approx(theta, abs=1e-6))
    assert model.log_likelihood_ == pytest.approx(log_likelihood, abs=0.002)


def test_the_potatoes_under_the_footrule(real_data):
    model = sw.Mallows(distance="footrule").fit(sw.read(real_data / "studies/potato.soc"))
    assert (round(model.theta_, 5), round(model.log_likelihood_, 3)) == (0.54673, -263.411)


def test_the_constants_of_bayesmallows():
    assert distance_of("cayley", 10).log_z(0.3)[0] == pytest.approx(13.0481794289, abs=1e-8)
    assert distance_of("hamming", 10).log_z(0.3)[0] == pytest.approx(12.4542713807, abs=1e-8)
    assert distance_of("ulam", 30).moments(5).mean == pytest.approx(4.1335377244, abs=1e-8)
    assert distance_of("footrule", 45).moments(3.5).mean == pytest.approx(0.0804585328, abs=1e-8)
    assert distance_of("spearman", 10).moments(4).mean == pytest.approx(0.00603271, abs=1e-8)


@pytest.mark.parametrize(("name", "n"), [("footrule", 300), ("hamming", 3000), ("ulam", 50)])
def test_large_normalisers_count_every_ordering(name, n):
    assert distance_of(name, n).log_z(0)[0] == pytest.approx(math.lgamma(n + 1), rel=1e-12)


def test_an_estimated_normaliser_lies_within_its_errors(monkeypatch):
    distance, thetas = distance_of("spearman", 16), np.geomspace(1e-4, 0.9, 25)
    exact = [distance.log_z(theta)[0] for theta in thetas]
    monkeypatch.setattr(spearman, "_MOST_EXACT_ITEMS", 0)
    monkeypatch.setattr(spearman, "_SWAPS", 1_000_000)
    values, errors = np.transpose([distance.log_z(theta) for theta in thetas])
    assert (np.abs(values - exact) < 4 * errors).all()
    assert errors.max() < 0.2


def test_a_fit_with_an_estimated_normaliser_says_so(monkeypatch):
    monkeypatch.setattr(spearman, "_SWAPS", 4_000_000)
    with pytest.warns(sw.Notice, match="come from Markov chains"):
        data = sw.Mallows.from_parameters(range(40), 0.02, "spearman").sample(500, 0)
    with pytest.warns(sw.NotProvedWarning, match="the normaliser is estimated"):
        model = sw.Mallows(distance="spearman").fit(data)
    assert model.theta_ == pytest.approx(0.02, abs=4 * model.theta_standard_error_)
    assert (model.optimal_, model.log_likelihood_standard_error_ > 0) == (False, True)
    assert "estimated with standard error" in model.summary()


@each_distance
def test_thetas_errors_cover_the_truth(name):
    truth = sw.Mallows.from_parameters(range(6), 0.2 if name == "spearman" else 0.9, name)
    fits = [sw.Mallows(distance=name).fit(truth.sample(150, seed)) for seed in range(100)]
    covered = [abs(fit.theta_ - truth.theta_) < 1.96 * fit.theta_standard_error_ for fit in fits]
    assert 0.88 <= np.mean(covered) < 1


@each_distance
def test_ballots_that_all_agree_have_an_unbounded_theta(name):
    model = sw.Mallows(distance=name).fit([["b", "a", "c"]] * 3)
    assert (model.theta_, model.log_likelihood_) == (math.inf, 0)
    assert list(model.sample(2)) == [["b", "a", "c"]] * 2
    assert model.score_samples([["a", "b", "c"]]).tolist() == [-math.inf]


def test_the_commands_fit_save_sample_and_compare(cli, tmp_path):
    def run(words):
        return cli(*words.split(), cwd=tmp_path).stdout

    run("sample mallows --distance cayley --center a,b,c,d,e --theta 1.5 --size 400 -o votes.soc")
    fit = json.loads(run("fit mallows votes.soc --distance cayley --save m.json --json"))
    assert (fit["model"], fit["distance"], fit["center"]) == ("mallows", "cayley", list("abcde"))
    assert json.loads((tmp_path / "m.json").read_text())["version"] == 2
    model, data = sw.load(tmp_path / "m.json"), sw.read(tmp_path / "votes.soc")
    assert 400 * model.set_params(distance="ulam").score(data) == pytest.approx(
        fit["log_likelihood"]
    )
    assert "NUMBER VOTERS: 100" in run("sample m.json")
    rows = json.loads(run("compare votes.soc --models mallows,mallows-cayley,mallows-ulam --json"))
    assert rows["models"][0]["model"] == "mallows-cayley"


@pytest.mark.parametrize(
    ("name", "ballots", "message"),
    [
        ("ulam", [range(81)], "mallows-ulam takes up to 80 items, not 81; the distances kendall"),
        ("cayley", [range(251)], "up to 250 items.*hamming"),
        ("footrule", [[1, 2, 3], [2]], "mallows-footrule needs complete"),
        ("manhattan", [[1, 2]], "distance must be one of kendall, footrule"),
    ],
)
def test_what_cannot_be_fitted_is_refused(name, ballots, message):
    with pytest.raises(sw.InputError, match=message):
        sw.Mallows(distance=name).fit(ballots)


@pytest.mark.parametrize(
    ("model", "message"),
    [("mallows-caley", "mallows-cayley, "), ("mallows-ulam x2", "Kendall's distance alone")],
)
def test_a_name_that_is_no_model_says_what_is(cli, model, message):
    assert message in cli("fit", model, "absent.soc").stderr
