import pickle
import signal

import numpy as np
import pytest
from oracles import edge_probabilities, matchings
from scipy.optimize import approx_fprime
from scipy.special import logsumexp
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

import stagewise as sw
from stagewise._matching import training
from stagewise._matching.effort import Effort
from stagewise._matching.task import ByMarginals, BySamples
from stagewise._runtime.progress import listening

WEIGHTS = np.array([1.5, -1, 0])


def synthetic(shapes, unmatched=False, forbidden=0, seed=0):
    """Features, and matches drawn from the model with known weights."""
    rng, features, matches = np.random.default_rng(seed), [], []
    for shape in shapes:
        each = rng.normal(size=(*shape, 3))
        scores = each @ WEIGHTS - unmatched
        is_forbidden = (rng.random(shape) < forbidden) & (np.eye(*shape) == 0)
        each[is_forbidden] = scores[is_forbidden] = -np.inf
        features.append(each)
        matches.append(sw.matching.sample(scores, 1, random_state=rng, unmatched=unmatched)[0])
    return features, matches


MIXED = [(3, 3), (2, 4), (4, 3), (1, 1), (4, 4)]


@pytest.mark.parametrize("unmatched", [False, True])
def test_the_fit_is_the_optimum_of_the_stated_objective(unmatched):
    features, matches = synthetic(MIXED * 2, unmatched, forbidden=0.2)
    model = sw.Matcher(0.3).fit(features, matches)

    def scores(each, coef):
        allowed = np.isfinite(each).all(axis=2)
        return np.where(allowed, np.nan_to_num(each, neginf=0) @ coef[:3] + coef[3], -np.inf)

    def by_enumeration(coef):
        found = [matchings(scores(each, coef), unmatched) for each in features]
        losses = [
            logsumexp(list(f.values())) - f[tuple(m)] for f, m in zip(found, matches, strict=True)
        ]
        return np.mean(losses) + 0.3 / 2 * coef @ coef

    coef = np.append(model.coef_, model.intercept_)
    assert (model.inference_, model.converged_, model.unmatched_) == ("exact", True, unmatched)
    assert approx_fprime(coef, by_enumeration) == pytest.approx(0, abs=1e-4)
    for each, match, chances in zip(
        features, model.predict(features), model.predict_proba(features), strict=True
    ):
        found = matchings(scores(each, coef), unmatched)
        assert tuple(match) == max(found, key=found.get)
        assert chances == pytest.approx(edge_probabilities(scores(each, coef), unmatched))


@pytest.mark.parametrize("kind", ["matcher", "ranker"])
@pytest.mark.parametrize("source", ["exact", "bethe", "samples"])
def test_gradients_agree_with_finite_differences(kind, source, monkeypatch):
    tasks, trainer = [], training.Trainer
    monkeypatch.setattr(
        training, "Trainer", lambda task, *rest: tasks.append(task) or trainer(task, *rest)
    )
    rng = np.random.default_rng(0)
    if kind == "matcher":
        sw.Matcher().fit(*synthetic(MIXED, unmatched=True, forbidden=0.2))
    else:
        sw.MatchRanker(n_lists=5).fit(
            rng.random((20, 3)), rng.integers(0, 3, 20), np.arange(20) % 2
        )
    task, coef = tasks[0], 0.3 * rng.normal(size=len(tasks[0].curvature))
    near = task.scores(0.5 * coef)
    inference = {
        "exact": ByMarginals(task, None),
        "bethe": ByMarginals(task, Effort("bethe", iterations=5000)),
        "samples": BySamples(task, near, task.batch.sample(near, Effort("exact", size=50))),
    }[source]
    slope = approx_fprime(coef, lambda at: task.objective(inference, at)[0], 1e-7)
    assert task.objective(inference, coef)[1] == pytest.approx(slope, abs=1e-5)


@pytest.mark.parametrize("unmatched", [False, True])
def test_every_inference_recovers_known_weights_and_samples_come_close_to_exact(unmatched):
    data = synthetic([(7, 7), (5, 7), (7, 6)] * 60, unmatched, forbidden=0.1)
    fits = {
        name: sw.Matcher(1e-3, inference=name, n_samples=200).fit(*data)
        for name in ("exact", "huber-law", "deep-rejection", "mcmc", "bethe")
    }
    for name, model in fits.items():
        assert (model.inference_, model.converged_) == (name, True)
        assert model.coef_ == pytest.approx(WEIGHTS, abs=0.4 if name == "bethe" else 0.15)
        assert name == "bethe" or model.coef_ == pytest.approx(fits["exact"].coef_, abs=0.02)
    assert fits["exact"].intercept_ == pytest.approx(-unmatched, abs=0.3)


def points(n, seed, noise):
    rng = np.random.default_rng(seed)
    here, match = rng.normal(size=(n, 2)), rng.permutation(n)
    there = (here + noise * rng.normal(size=(n, 2)))[np.argsort(match)]
    return here[:, None] - there[None], match


@pytest.mark.parametrize(
    ("n", "noise", "expected"), [(26, 0.5, "deep-rejection"), (130, 0.15, "mcmc")]
)
def test_auto_says_what_it_used_past_the_exact_size(n, noise, expected):
    offsets, match = points(n, 0, noise)
    model = sw.Matcher(0.01, n_samples=100).fit([offsets**2], [match])
    assert model.inference_ == expected
    with pytest.warns(sw.Notice, match="1 example are estimated by"):
        assert model.predict_proba([offsets**2])[0].sum(axis=1) == pytest.approx(1, abs=1e-6)


def test_samples_train_alike_on_any_number_of_threads():
    data = synthetic([(6, 6)] * 10)
    one, four = (sw.Matcher(inference="huber-law", n_jobs=jobs).fit(*data) for jobs in (1, 4))
    assert np.array_equal(one.coef_, four.coef_)


@pytest.mark.parametrize("kernel", ["rbf", "laplacian", "poly"])
def test_a_kernel_learns_what_no_linear_score_can(kernel):
    train, test = (
        list(zip(*(points(7, seed, 0.1) for seed in seeds), strict=True))
        for seeds in (range(20), range(20, 40))
    )
    assert sw.Matcher(1e-3).fit(*train).score(*test) < 0.4
    assert sw.Matcher(1e-3, kernel=kernel, n_landmarks=60).fit(*train).score(*test) > 0.9


@pytest.mark.parametrize("unmatched", [False, True])
def test_shuffling_an_example_permutes_its_prediction_and_nothing_else(unmatched):
    model, rng = sw.Matcher().fit(*synthetic(MIXED * 3, unmatched)), np.random.default_rng(1)
    for each in synthetic([(6, 6), (4, 7), (7, 4)], forbidden=0.2, seed=5)[0]:
        rows, columns = (rng.permutation(size) for size in each.shape[:2])
        both = [each, each[np.ix_(rows, columns)]]
        (match, shuffled), (chances, moved) = model.predict(both), model.predict_proba(both)
        assert np.append(columns, -1)[shuffled].tolist() == match[rows].tolist()
        assert moved == pytest.approx(chances[np.ix_(rows, columns)])


def test_a_mask_forbids_edges_as_minus_infinity_does():
    features, matches = synthetic(MIXED, forbidden=0.3)
    masks, finite = (
        [np.isfinite(f[..., 0]) for f in features],
        [np.nan_to_num(f, neginf=9) for f in features],
    )
    assert np.array_equal(
        sw.Matcher().fit(finite, matches, masks).coef_, sw.Matcher().fit(features, matches).coef_
    )


def test_empty_examples_are_harmless():
    features, matches = synthetic(MIXED)
    features, matches = (
        [*features, np.zeros((0, 2, 3)), np.zeros((2, 0, 3))],
        [*matches, [], [-1, -1]],
    )
    model = sw.Matcher().fit(features, matches)
    assert [match.tolist() for match in model.predict(features)[-2:]] == [[], [-1, -1]]
    assert [chances.shape for chances in model.predict_proba(features)[-2:]] == [(0, 2), (2, 0)]


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.filterwarnings("ignore:a saved kernel model holds")
def test_the_model_is_saved_pickled_cloned_and_searched(kernel, tmp_path):
    features, matches = synthetic(MIXED * 2, unmatched=True)
    search = GridSearchCV(
        sw.Matcher(kernel=kernel, unmatched=True), {"alpha": [0.1, 1]}, cv=2, error_score="raise"
    )
    model = search.fit(features, matches).best_estimator_
    model.save(tmp_path / "model.json")
    for copy in (
        sw.load(tmp_path / "model.json"),
        pickle.loads(pickle.dumps(model)),
        clone(model).fit(features, matches),
    ):
        np.testing.assert_equal(vars(copy), vars(model))


def test_training_that_is_cut_short_says_so_and_keeps_its_best():
    data = synthetic(MIXED * 3)
    for option, cause in [({"time_limit": 0}, "time limit"), ({"max_iter": 1}, "did not converge")]:
        with pytest.warns(sw.NotProvedWarning, match=cause):
            assert not sw.Matcher(**option).fit(*data).converged_
    with (
        listening(lambda _: signal.raise_signal(signal.SIGINT)),
        pytest.raises(sw.Interrupted) as caught,
    ):
        sw.Matcher().fit(*data)
    assert caught.value.result.coef_[0] > 0


GOOD = np.zeros((2, 2, 1))


@pytest.mark.parametrize(
    ("second", "match", "message"),
    [
        (np.full((2, 2, 1), np.nan), [0, 1], "features hold NaN"),
        (np.full((2, 2, 1), np.inf), [0, 1], r"features hold \+inf"),
        (np.zeros((2, 2)), [0, 1], "must have shape"),
        (np.zeros((2, 2, 3)), [0, 1], "3 features, but the first example has 1"),
        (GOOD, [0], "there are 2 rows"),
        (GOOD, [0, 2], "column 2, but there are 2 columns"),
        (GOOD, [0, 0.5], "whole column numbers"),
        (GOOD, [1, 1], "uses column 1 twice"),
        (np.array([[[0], [-np.inf]], [[0], [0]]]), [1, 0], "forbidden edge from row 0 to column 1"),
        (GOOD, [0, -1], "unmatched=False forbids"),
        (np.zeros((25, 25, 1)), range(25), "limit of 24.*huber-law"),
    ],
)
def test_a_bad_example_is_named(second, match, message):
    with pytest.raises(sw.InputError, match=f"example 1: .*{message}"):
        sw.Matcher(unmatched=False, inference="exact").fit([GOOD, second], [[0, 1], match])


def test_other_mistakes_are_named():
    model = sw.Matcher().fit([GOOD], [[0, 1]])
    for call, message in [
        (lambda: sw.Matcher().fit([GOOD], []), "1 examples, but matches has 0"),
        (lambda: sw.Matcher().fit([], []), "no example"),
        (lambda: sw.Matcher(-1).fit([GOOD], [[0, 1]]), "alpha"),
        (lambda: sw.Matcher(10**400).fit([GOOD], [[0, 1]]), "alpha"),
        (lambda: sw.Matcher(inference="gibbs").fit([GOOD], [[0, 1]]), "inference must be one of"),
        (lambda: model.predict([np.zeros((2, 2, 4))]), "example 0: there are 4 features"),
        (lambda: model.predict([GOOD], [[[1, 0], [1, 0]]]), "example 0: .*rows 0, 1 cannot all"),
    ]:
        with pytest.raises(sw.InputError, match=message):
            call()


@pytest.mark.parametrize("shape", [(1, 1, 2), (5, 1, 2), (1, 5, 2)])
def test_offsets_that_no_probability_depends_on_change_no_weight(shape):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(40, 5, 5, 2))
    matches = [sw.matching.sample(each @ [2, -1], 1, random_state=rng)[0] for each in features]
    shifted = features + 1e8 * rng.random((40, *shape))
    plain = sw.Matcher(0.01).fit(features, matches).coef_
    assert sw.Matcher(0.01).fit(shifted, matches).coef_ == pytest.approx(plain, abs=1e-4)


@pytest.mark.parametrize(
    ("match", "mask", "cause"),
    [
        ([[0, 1], 1], None, "example 0: the match is ragged"),
        ([0, 1], [[[1, 1], [1]]], "example 0: allowed is ragged"),
        ([0, 1], [np.full((2, 2), -np.inf)], "example 0: allowed must hold only True and False"),
    ],
)
def test_odd_matches_and_masks_name_their_example(match, mask, cause):
    with pytest.raises(sw.InputError, match=cause):
        sw.Matcher().fit([np.zeros((2, 2, 1))], [match], mask)
