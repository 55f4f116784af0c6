import itertools

import numpy as np
import pytest
from sklearn import config_context
from sklearn.metrics import average_precision_score, ndcg_score
from sklearn.model_selection import GridSearchCV, GroupKFold

import stagewise as sw
from stagewise._matching.letor import read_documents
from stagewise.metrics import mean_average_precision, ndcg, precision

WEIGHTS = np.array([2, -1, 0, 0.5])


def documents(grades=3, seed=0):
    X = np.random.default_rng(seed).normal(size=(600, 4))
    return X, np.argsort(np.argsort(X @ WEIGHTS)) * grades // 600, np.arange(600) % 10


@pytest.mark.parametrize("grades", [2, 5, 40, 600])
def test_any_number_of_grades_gives_back_the_true_direction(grades):
    model = sw.MatchRanker().fit(*documents(grades))
    assert model.coef_ @ WEIGHTS / np.linalg.norm(model.coef_) / np.linalg.norm(WEIGHTS) > 0.99
    assert (model.inference_, model.converged_) == ("exact", True)


def test_training_on_samples_comes_close_to_exact():
    exact, sampled = (
        sw.MatchRanker(n_lists=50, inference=name).fit(*documents())
        for name in ("exact", "huber-law")
    )
    assert sampled.inference_ == "huber-law"
    assert sampled.coef_ == pytest.approx(exact.coef_, abs=0.05 * np.abs(exact.coef_).max())


def test_neither_the_order_of_rows_nor_the_unit_of_a_feature_matters():
    (X, y, qid), shuffle = documents(), np.random.default_rng(1).permutation(600)
    scores, units = sw.MatchRanker().fit(X, y, qid).predict(X), np.array([1, 1e6, 1e-6, 1])
    other = sw.MatchRanker().fit(X[shuffle] * units, y[shuffle], qid[shuffle].astype(str))
    assert other.predict(X * units) == pytest.approx(scores, abs=1e-4)


def test_queries_with_nothing_to_rank_break_neither_training_nor_evaluation():
    X, y, qid = documents()
    more = np.vstack([X, X[:5]]), [*y, 2, 1, 1, 0, 0], [*qid, 90, 91, 91, 92, 92]
    model = sw.MatchRanker().fit(*more)
    assert np.array_equal(model.coef_, sw.MatchRanker().fit(X, y, qid).coef_)
    odd = more[1][-5:], np.arange(5), more[2][-5:]
    assert [ndcg(*odd), mean_average_precision(*odd), precision(*odd, 1)] == pytest.approx(
        [2 / 3] * 3
    )


def test_a_kernel_learns_what_no_linear_score_can_and_is_saved(tmp_path):
    (X, _, qid), (new, _, _) = documents(), documents(seed=1)
    y, new_y = (np.digitize(-np.hypot(each[:, 0], each[:, 1]), [-1, -0.5]) for each in (X, new))
    assert sw.MatchRanker().fit(X, y, qid).score(new, new_y, qid) < 0.5
    model = sw.MatchRanker(kernel="rbf").fit(X, y, qid)
    assert model.score(new, new_y, qid) > 0.9
    with pytest.warns(sw.Notice, match="holds 200 rows of its training data"):
        model.save(tmp_path / "model.json")
    np.testing.assert_equal(vars(sw.load(tmp_path / "model.json")), vars(model))


def test_metrics_equal_scikit_learns():
    rng = np.random.default_rng(0)
    for _ in range(30):
        y, scores, qid = np.append(rng.integers(0, 4, 11), 1), rng.random(12), np.zeros(12)
        assert mean_average_precision(y, scores, qid) == pytest.approx(
            average_precision_score(y > 0, scores)
        )
        for each in (scores, scores.round(1)):
            assert ndcg(y, each, qid, 5) == pytest.approx(ndcg_score([2**y - 1], [each], k=5))


def test_letors_ndcg_has_its_own_discount_and_zeroes_short_queries():
    ranking = [1, 0, 2], [3, 2, 1], [7, 7, 7]
    assert ndcg(*ranking, 3, "letor") == pytest.approx((1 + 3 / np.log2(3)) / (3 + 1))
    assert (ndcg(*ranking, 4, "letor"), precision(*ranking, 4)) == (0, 0.5)


@pytest.mark.parametrize(
    "metric", [mean_average_precision, lambda *r: precision(*r, 3), lambda *r: ndcg(*r, 4, "letor")]
)
def test_tied_scores_count_as_the_mean_over_their_orders(metric):
    y, scores, qid = [1, 0, 2, 1, 0, 1], np.array([5, 3, 3, 3, 1, 1]), [0] * 6
    untied = [
        metric(y, scores + np.array(order) / 10, qid) for order in itertools.permutations(range(6))
    ]
    assert metric(y, scores, qid) == pytest.approx(np.mean(untied))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"qid": [2, 2]}, "look like group sizes"),
        ({"qid": None}, "qid is needed"),
        ({"qid": [1, 2, 3, 4]}, "no query has documents of different grades"),
        ({"y": [0, 1, 0]}, "4 documents, but 3 grades"),
        ({"y": [0, -1, 0, 1]}, "row 1 has grade -1"),
        ({"X": [[0], [1], [np.nan], [0]]}, r"NaN at \[2, 0\]"),
        ({"X": [[0], [1], [-np.inf], [0]]}, r"-inf at \[2, 0\]"),
    ],
)
def test_bad_documents_are_named(change, message):
    good = {"X": [[0], [1], [0], [1]], "y": [0, 1, 0, 1], "qid": [1, 1, 2, 2]}
    with pytest.raises(sw.InputError, match=message):
        sw.MatchRanker().fit(**good | change)


def graded(seed, size=2000):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(size, 3))
    return X, (X[:, 0] + rng.normal(size=size)).round().clip(0, 2), np.arange(size) % 50


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_one_outlier_does_not_silence_its_feature(kernel):
    X, y, qid = graded(0)
    ranker = sw.MatchRanker(n_lists=50, kernel=kernel)
    clean = ranker.fit(X, y, qid=qid).score(*graded(1))
    X[y.argmin(), 0] = 1e6
    assert ranker.fit(X, y, qid=qid).score(*graded(1)) == pytest.approx(clean, abs=0.02)


def test_an_offset_for_each_query_changes_no_weight():
    X, y, qid = graded(0)
    plain = sw.MatchRanker(n_lists=20).fit(X, y, qid=qid).coef_
    shifted = sw.MatchRanker(n_lists=20).fit(X + 1e6 * qid[:, None], y, qid=qid).coef_
    assert shifted == pytest.approx(plain, abs=1e-4)


def test_thousands_of_features_train_as_a_few_do():
    X, y, qid = graded(0, 200)
    wide = sw.MatchRanker(n_lists=5).fit(np.pad(X, [(0, 0), (0, 20_000)]), y, qid=qid)
    assert wide.coef_[:3] == pytest.approx(
        sw.MatchRanker(n_lists=5).fit(X, y, qid=qid).coef_, abs=1e-4
    )


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_frames_columns_are_found_by_name(library, tmp_path):
    X, y, qid = graded(0, 200)
    frame = pytest.importorskip(library).DataFrame(dict(zip("abc", X.T, strict=True)))
    sw.MatchRanker(n_lists=5).fit(frame, y, qid=qid).save(tmp_path / "ranker.json")
    ranker = sw.load(tmp_path / "ranker.json")
    assert ranker.predict(frame[["c", "b", "a"]]) == pytest.approx(ranker.predict(X))
    with pytest.raises(sw.InputError, match="needs the columns 'a'"):
        ranker.predict(frame[["c", "b"]])


def test_a_grid_search_passes_on_the_queries():
    X, y, qid = graded(0, 400)
    with config_context(enable_metadata_routing=True):
        search = GridSearchCV(sw.MatchRanker(n_lists=5), {"alpha": [0.1, 1]}, cv=GroupKFold(2))
        assert search.fit(X, y, groups=qid, qid=qid).best_score_ > 0.6


@pytest.mark.filterwarnings("ignore:a saved kernel model holds")
def test_options_set_after_a_fit_leave_the_model_whole(tmp_path):
    X, y, qid = graded(0, 200)
    ranker = sw.MatchRanker(np.float32(0.1), n_lists=5, kernel="rbf").fit(X, y, qid=qid)
    scores = ranker.predict(X)
    ranker.set_params(kernel="linear", gamma=20).save(tmp_path / "ranker.json")
    assert ranker.predict(X) == pytest.approx(scores)
    assert sw.load(tmp_path / "ranker.json").predict(X) == pytest.approx(scores)


@pytest.mark.parametrize("qid", [["a", None], ["a", np.nan], [[1], [1, 2]]])
def test_a_missing_or_ragged_query_is_refused(qid):
    with pytest.raises(sw.InputError, match="qid"):
        sw.MatchRanker().fit([[0], [1]], [0, 1], qid=qid)


def test_a_long_file_is_read_whole_though_a_feature_comes_late(write):
    lines = [f"{at % 3} qid:{at // 7} 1:{at}" for at in range(4500)]
    features, grades, qid, _ = read_documents(write("\n".join(lines) + " 3:0.5", "train.txt"))
    assert features.tolist() == [[at, 0, 0.5 * (at == 4499)] for at in range(4500)]
    assert (grades.tolist(), qid.tolist()) == (
        [at % 3 for at in range(4500)],
        [at // 7 for at in range(4500)],
    )
