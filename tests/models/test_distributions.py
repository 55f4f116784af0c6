"""What a model with known parameters says: probabilities, samples, ranks and pairs."""

import itertools
from collections import Counter
from decimal import Decimal, localcontext

import numpy as np
import pytest
from oracles import log_probability
from scipy.stats import chi2_contingency, chisquare

import stagewise as sw
from stagewise import _core
from stagewise._models import geometric
from stagewise._models.stage_order import two_sided_geometric
from stagewise._registry import model_class

FINITE = ["mallows", "gmm", "gmm-positions"]
INFINITE = ["infinite", "infinite-gmm"]
CENTER = list("dbfeac")
THETA = [0.9, 0.3, 1.4, 0.6, 0.2, 0.5]


def known(name, n, center=None):
    """A model, and its theta at each stage."""
    center = center or CENTER[:n]
    if name in ("mallows", "infinite"):
        return model_class(name).from_parameters(center, 0.7), [0.7] * n
    return model_class(name).from_parameters(center, THETA[: n - (name in FINITE)]), THETA


def every_ballot(model, length=None):
    ballots = [list(ballot) for ballot in itertools.permutations(model.center_, length)]
    return ballots, np.exp(model.score_samples(sw.Rankings.from_orderings(ballots, None, "last")))


@pytest.mark.parametrize("name", FINITE)
@pytest.mark.parametrize("n", range(1, 7))
def test_finite_probabilities_equal_the_definition_and_sum_to_one(name, n):
    model, theta = known(name, n)
    for length in [n] if name == "gmm" else range(1, n + 1):
        ballots, chances = every_ballot(model, length)
        assert chances.sum() == pytest.approx(1, abs=1e-12)
        expected = [log_probability(name, ballot, model.center_, theta) for ballot in ballots]
        assert np.log(chances) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("n", [2, 5, 300])
def test_theta_is_the_log_odds_of_one_swap_whatever_the_size(n):
    model = sw.Mallows.from_parameters(range(n), 0.7)
    at_center, swapped = model.score_samples([list(range(n)), [1, 0, *range(2, n)]])
    assert at_center - swapped == pytest.approx(0.7)


@pytest.mark.parametrize("name", INFINITE)
def test_each_infinite_stage_equals_the_definition_and_sums_to_one(name):
    model, theta = known(name, 3, center=list(range(200)))
    for prefix in ([], [4], [4, 0]):
        ballots = [[*prefix, item] for item in model.center_ if item not in prefix]
        scores, before = (
            model.score_samples(ballots),
            log_probability(name, prefix, model.center_, theta),
        )
        assert np.exp(scores - before).sum() == pytest.approx(1, abs=1e-12)
        assert scores == pytest.approx(
            [log_probability(name, b, model.center_, theta) for b in ballots]
        )


def with_one_unseen_symbol(center, length):
    """Every list in which the unseen items are told apart only by their positions."""
    for ballot in itertools.product([*center, None], repeat=length):
        if len(seen := [item for item in ballot if item]) == len(set(seen)):
            yield [item or f"new {place}" for place, item in enumerate(ballot)]


@pytest.mark.parametrize("length", [1, 2, 3, 5])
@pytest.mark.parametrize(
    "model",
    [
        sw.InfiniteMallows.from_parameters(list("abc"), 0.4),
        sw.InfiniteGeneralizedMallows.from_parameters(list("abc"), [0.5, 1.0, 0.2]),
    ],
)
def test_scores_with_unseen_items_add_up_to_one(model, length):
    with pytest.warns(sw.Notice, match="% of the entries are not in the centre"):
        scores = model.score_samples(list(with_one_unseen_symbol("abc", length)))
    assert np.exp(scores).sum() == pytest.approx(1)


def test_an_unseen_item_is_as_likely_as_in_the_models_samples():
    model = sw.InfiniteGeneralizedMallows.from_parameters(["a", "b"], [0.5, 1.0])
    drawn = list(model.sample(40_000, random_state=0))
    share = np.mean([isinstance(first, sw.Unseen) and second == "b" for first, second in drawn])
    with pytest.warns(sw.Notice, match="50% of the entries"):
        assert np.exp(model.score([["x", "b"]])) == pytest.approx(share, abs=0.006)


@pytest.mark.filterwarnings("ignore:.*of the entries are not in the centre")
@pytest.mark.parametrize("kind", [sw.InfiniteMallows, sw.InfiniteGeneralizedMallows])
def test_theta_beside_a_held_centre_is_recovered_from_ballots_with_unseen_items(kind):
    data = sw.InfiniteMallows.from_parameters(list("abc"), 0.3).sample(20_000, 0, length=2)
    fit = kind(center=list("abc")).fit(data)
    assert fit.theta_ == pytest.approx(np.full(np.shape(fit.theta_), 0.3), abs=0.01)
    assert fit.log_likelihood_ == pytest.approx(fit.score(data) * 20_000)
    assert kind(center=["a"]).fit([["x"], ["y"]]).log_likelihood_ == pytest.approx(0, abs=1e-9)


def test_a_last_tie_and_an_omitted_last_item_are_read_as_what_they_imply():
    mallows, gmm = known("mallows", 4)[0], known("gmm", 4)[0]
    tied = mallows.score_samples([["f", {"d", "b", "e"}], [{"d", "b", "e", "f"}], list("fdbe")])
    short = mallows.score_samples(sw.Rankings.from_orderings([["f"], list("fdb")], None, "last"))
    assert tied == pytest.approx([short[0], 0, short[1]])
    omitted = sw.Rankings.from_orderings([list("fde"), list("bdef"), list("ebd")], None, "last")
    assert gmm.score_samples(omitted) == pytest.approx(
        gmm.score_samples([list("fdeb"), list("bdef"), list("ebdf")])
    )


@pytest.mark.parametrize("theta", [0, 5e-324, 1e-9, 800, 1e308, np.inf])
@pytest.mark.parametrize("name", FINITE)
def test_extreme_thetas_give_the_limiting_distributions(name, theta):
    model = model_class(name).from_parameters(list("abcd"), theta)
    expected = np.full(24, 1 / 24) if theta < 1 else np.eye(24)[0]
    assert every_ballot(model)[1] == pytest.approx(expected)
    assert model.rank_probabilities() == pytest.approx(
        np.full((4, 4), 0.25) if theta < 1 else np.eye(4)
    )
    assert len(set(map(tuple, model.sample(500, 0)))) == (24 if theta < 1 else 1)


def test_stage_formulas_hold_their_digits():
    for k, theta in itertools.product(
        [2, 3, 50, 1000], [0, 1e-12, 1e-6, 1e-4, 0.006, 0.011, 1, 30, 200]
    ):
        with localcontext(prec=120):
            odds = [(-Decimal(theta) * value).exp() for value in range(k)]
            first, second = (
                sum(o * v**power for v, o in enumerate(odds)) / sum(odds) for power in (1, 2)
            )
            expected = [float(sum(odds).ln()), float(first), float(second - first**2)]
        functions = (geometric.ln_z, geometric.mean, geometric.variance)
        assert [f(np.float64(k), theta) for f in functions] == pytest.approx(
            expected, rel=1e-9, abs=0
        )


@pytest.mark.parametrize("k", [2, 3, 24, 301, 1000])
def test_the_searchs_stage_cost_is_the_likelihoods(k):
    means = np.append((k - 1) * np.random.default_rng(k).random(400) ** 6, [0, (k - 1) / 2, k - 1])
    choices = np.full(len(means), float(k))
    theta = np.minimum(geometric.fit_each(choices, means), 1e3)
    expected = theta * means + geometric.ln_z(choices, theta)
    assert _core.stage_costs(k, 0, means.tolist()) == pytest.approx(expected, abs=2e-10, rel=0)


@pytest.mark.parametrize(("k", "target"), [(3, 1), (4, 1), (16, 7), (16, 14), (200, 60)])
def test_the_searchs_cost_around_a_target_is_the_likelihoods(k, target):
    means = np.append(0, k / 2 * np.random.default_rng(k).random(400) ** 4)
    choices, targets = np.full(len(means), float(k)), np.full(len(means), float(target))
    theta = np.minimum(two_sided_geometric.fit(choices, targets, means), 1e3)
    expected = theta * means + two_sided_geometric.ln_z(choices, targets, theta)
    assert _core.stage_costs(k, target, means.tolist()) == pytest.approx(expected, abs=1e-9, rel=0)


@pytest.mark.parametrize(
    ("name", "length"), [*itertools.product(FINITE, [4]), ("mallows", 2), ("gmm-positions", 2)]
)
def test_finite_samples_pass_a_chi_square_test(name, length):
    model, _ = known(name, 4)
    ballots, chances = every_ballot(model, length)
    counts = Counter(map(tuple, model.sample(20_000, random_state=0, length=length)))
    assert chisquare([counts[tuple(ballot)] for ballot in ballots], 20_000 * chances).pvalue > 1e-3


def test_a_short_gmm_sample_is_the_top_of_a_complete_one():
    model, _ = known("gmm", 5)
    assert list(model.sample(50, 0, length=2)) == [ballot[:2] for ballot in model.sample(50, 0)]


@pytest.mark.parametrize("name", INFINITE)
def test_infinite_samples_pass_a_chi_square_test_beyond_the_centre_too(name):
    model, theta = known(name, 2)
    endless = [*model.center_, *map(sw.Unseen, range(1, 4))]
    ballots = list(itertools.permutations(endless, 2))
    chances = np.exp([log_probability(name, ballot, endless, theta) for ballot in ballots])
    counts = Counter(map(tuple, model.sample(20_000, random_state=0)))
    observed = [counts[ballot] for ballot in ballots]
    expected = 20_000 * np.append(chances, 1 - chances.sum())
    assert chisquare([*observed, 20_000 - sum(observed)], expected).pvalue > 1e-3


def test_placeholders_never_clash_with_the_centre():
    model = sw.InfiniteMallows.from_parameters([sw.Unseen(1), 1, "unseen 1"], 0.2)
    sample = model.sample(200, 0, length=6)
    assert len(set(sample.items)) == len(sample.items) > 10


def test_draws_within_a_sample_are_independent():
    firsts = np.array(
        [ballot[0] for ballot in sw.Mallows.from_parameters(range(4), 0.3).sample(40_000, 0)]
    )
    # Neighbours share a random stream, and ballots 4,096 apart start one each.
    for lag in (1, 4096):
        table = np.bincount(4 * firsts[lag:] + firsts[:-lag]).reshape(4, 4)
        assert chi2_contingency(table).pvalue > 1e-3


@pytest.mark.parametrize("name", FINITE + INFINITE)
def test_a_seed_gives_one_sample_on_any_number_of_threads(name):
    model, _ = known(name, 6)
    one, five = (list(model.set_params(n_jobs=jobs).sample(9000, 3)) for jobs in (1, 5))
    assert one == five
    assert one[:200] != list(model.sample(200, 4))
    assert list(model.sample(200)) != list(model.sample(200))


def exact_ranks_and_pairs(center, ballots, chances):
    ranks, pairs = np.zeros((2, len(center), len(center)))
    for ballot, chance in zip(ballots, chances, strict=True):
        places = np.array([ballot.index(item) for item in center])
        ranks[range(len(center)), places] += chance
        pairs += chance * (places[:, None] < places)
    return ranks, pairs


@pytest.mark.parametrize("name", FINITE)
@pytest.mark.parametrize("n", [1, 2, 6])
def test_rank_and_pair_probabilities_equal_enumeration(name, n):
    model, _ = known(name, n)
    ranks, pairs = exact_ranks_and_pairs(model.center_, *every_ballot(model))
    assert model.rank_probabilities() == pytest.approx(ranks, abs=1e-12)
    assert model.pair_probabilities() == pytest.approx(pairs, abs=1e-12)


@pytest.mark.parametrize("name", INFINITE)
def test_infinite_rank_and_pair_probabilities_are_the_limit_of_finite_ones(name):
    model, theta = known(name, 3, center=list(range(5)))
    long = sw.PositionalMallows.from_parameters(range(150), np.pad(theta[:3], (0, 146), "edge"))
    assert model.rank_probabilities() == pytest.approx(long.rank_probabilities()[:5, :5], abs=1e-12)
    assert model.pair_probabilities() == pytest.approx(long.pair_probabilities()[:5, :5], abs=1e-12)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sw.Mallows.from_parameters([1, 2], -0.5), "must not be negative, but it has -0.5"),
        (lambda: sw.Mallows.from_parameters([1, 2], np.nan), "must not be NaN"),
        (lambda: sw.Mallows.from_parameters([1, 2], "high"), "must be a number"),
        (lambda: sw.Mallows.from_parameters([1, 2, 3], [1, 2]), "wrong length: mallows takes one"),
        (lambda: sw.GeneralizedMallows.from_parameters([1, 2, 3], [1, 2, 3]), "needs 2 values"),
        (lambda: sw.PositionalMallows.from_parameters([1, 2, 3], [1, 2, 3]), "wrong length"),
        (lambda: sw.InfiniteMallows.from_parameters([1, 2], 0), "at least 1e-15"),
        (lambda: sw.InfiniteGeneralizedMallows.from_parameters([1, 2], []), "1 value or more"),
        (lambda: sw.Mallows.from_parameters([1, 2, 1], 1), "the centre lists 1 twice"),
        (lambda: sw.Mallows.from_parameters([], 1), "the centre is empty"),
        (lambda: known("mallows", 2)[0].score_samples([["d", "z"]]), "'z' is not in the centre"),
        (lambda: known("mallows", 2)[0].sample(0), "size must be"),
        (lambda: known("mallows", 2)[0].sample(1, length=3), "cannot list 3 of 2"),
        (lambda: known("mallows", 2)[0].sample(10**12), "limit"),
        (lambda: sw.Mallows.from_parameters(range(3000), 1).pair_probabilities(), "up to 2,000"),
    ],
)
def test_bad_parameters_are_named(call, message):
    with pytest.raises(sw.InputError, match=message):
        call()
