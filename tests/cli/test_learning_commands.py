import json

import numpy as np
import pytest
from paths import ROOT, TESTS

import stagewise as sw
from stagewise._matching.letor import find_folds, read_documents

EXAMPLES = ROOT / "examples"
STORED = TESTS / "stored"
LETOR = "2 qid:1 1:0.5 3:1 #docid = é\n0 qid:1 2:0.25\n"


def test_a_matcher_is_trained_saved_and_used(cli, tmp_path, write):
    saved, pairs = tmp_path / "model.json", EXAMPLES / "pairs.csv"
    trained = json.loads(cli("match", "train", pairs, "--save", saved, "--json").stdout)
    model = sw.Matcher().fit(pairs)
    assert (trained["inference"], list(trained["coef"].values())) == (
        "exact",
        model.coef_.tolist(),
    )
    figures = json.loads(cli("match", "evaluate", saved, pairs, "--json").stdout)
    assert figures["accuracy"] == model.score(pairs)

    # Features are found by name, and the match column is not needed.
    new = write("size_gap,row,column,distance,example\n0,a,p,9,e\n0,a,q,1,e\n", "new.csv")
    (pair,) = json.loads(cli("match", "predict", saved, new, "--json").stdout)["matches"]
    assert (pair["example"], pair["row"], pair["column"]) == ("e", "a", "q")
    assert pair["probability"] == pytest.approx(1 / (1 + np.exp(8 * model.coef_[0])))


def test_a_ranker_is_trained_saved_and_used(cli, tmp_path):
    saved, file = tmp_path / "model.json", EXAMPLES / "queries.txt"
    cli(
        "rank",
        "train",
        file,
        "--validation",
        file,
        "--alpha",
        1e3,
        "--alpha",
        0.01,
        "--save",
        saved,
    )
    X, y, qid, _ = read_documents(file)
    scores = sw.MatchRanker(sw.load(saved).alpha).fit(X, y, qid).predict(X)
    assert list(map(float, cli("rank", "predict", saved, file).stdout.split())) == scores.tolist()
    figures = json.loads(
        cli("rank", "evaluate", saved, file, "--convention", "letor", "--json").stdout
    )
    assert figures["ndcg@3"] == sw.metrics.ndcg(y, scores, qid, 3, "letor")


def test_fold_folders_run_as_they_are_distributed(cli, tmp_path):
    for fold, names in [
        ("Fold1", "train vali test"),
        ("Fold2", "TrainingSet validationset testset"),
    ]:
        (tmp_path / fold).mkdir()
        for name in names.split():
            (tmp_path / fold / f"{name}.TXT").write_bytes((EXAMPLES / "queries.txt").read_bytes())
    result = json.loads(cli("rank", "folds", tmp_path, "--json").stdout)
    assert list(result["folds"]) == ["Fold1", "Fold2"]
    assert result["mean"]["map"] == result["folds"]["Fold1"]["map"] > 0.8


def test_five_parts_rotate_as_letors_folds_do(tmp_path):
    for part in range(1, 6):
        (tmp_path / f"S{part}.txt").touch()
    names = [[file.stem for file in files] for files in find_folds(tmp_path)["Fold2"]]
    assert names == [["S2", "S3", "S4"], ["S5"], ["S1"]]


def test_stored_files_of_version_1_open():
    matcher, ranker = sw.load(STORED / "matcher-v1.json"), sw.load(STORED / "ranker-v1.json")
    assert matcher.score(EXAMPLES / "pairs.csv") > 0.8
    assert ranker.score(*read_documents(EXAMPLES / "queries.txt")[:3]) > 0.8


@pytest.mark.parametrize("name", ["matcher-v1.json", "ranker-v1.json"])
def test_a_damaged_model_loads_or_gives_our_own_error(name, write):
    stored, refused = json.loads((STORED / name).read_text()), 0
    for part in (stored, stored["options"]):
        for key, original in list(part.items()):
            for wrong in (None, "x", -1, [], [[{}]], 10**400):
                part[key] = wrong
                try:
                    sw.load(write(json.dumps(stored)))
                except sw.InputError:
                    refused += 1
            part[key] = original
    assert refused > 100


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
def test_letor_files_may_be_sparse_and_saved_on_windows(write, encoding):
    X, y, qid, _ = read_documents(write(LETOR.replace("\n", " \r\n\r\n").encode(encoding)))
    assert (X.tolist(), y.tolist(), qid.tolist()) == ([[0.5, 0, 1], [0, 0.25, 0]], [2, 0], [1, 1])


def test_null_features_take_their_querys_least_value(write):
    with pytest.warns(sw.Notice, match="NULL features on 2 lines"):
        X, *_ = read_documents(write("1 qid:1 1:NULL\n0 qid:1 1:-3\n0 qid:1 1:5\n0 qid:2 1:NULL\n"))
    assert X.ravel().tolist() == [-3, -3, 5, 0]


@pytest.mark.parametrize(
    "line",
    ["1 1:0.5", "1 qid:1 1:0,5", "x qid:1 1:1", "1 qid:1 2:1 1:1", "1 qid:1 1:nan", "-1 qid:1 1:1"],
)
def test_a_bad_letor_line_is_named(write, line):
    with pytest.raises(sw.InputError, match=r"train\.txt: line 4: "):
        read_documents(write(f"{LETOR}\n{line}\n{LETOR}", "train.txt"))


def test_a_model_of_the_wrong_kind_is_named(cli):
    done = cli("rank", "predict", STORED / "matcher-v1.json", EXAMPLES / "queries.txt")
    assert (done.returncode, done.stdout) == (2, "")
    assert "a saved matcher, not a ranker" in done.stderr


def test_features_may_count_from_zero_even_if_a_later_file_lacks_the_first(cli, write, tmp_path):
    lines = [f"{at % 3} qid:q-{at // 6} 0:{at % 3} 1:{at % 2} 2:{at % 5}" for at in range(30)]
    saved = tmp_path / "ranker.json"
    trained = cli("rank", "train", write("\n".join(lines)), "--save", saved, "--json")
    coef = json.loads(trained.stdout)["coef"]
    assert list(coef) == ["0", "1", "2"]
    found = json.loads(cli("rank", "predict", saved, write("0 qid:é7 1:1\n"), "--json").stdout)
    assert found == {"qid": ["é7"], "scores": [coef["1"]]}
    with pytest.raises(sw.InputError, match="has a feature 0, but the training files count them"):
        read_documents(write(lines[0]), first_feature=1)


def test_lightgbms_layout_has_the_queries_sizes_in_a_second_file(write):
    file = write("2 1:0.5\n0 1:0.25\n1 2:1\n", "rank.train")
    with pytest.raises(sw.InputError, match=r"no qid:, and there is no rank\.train\.query"):
        read_documents(file)
    write("2\n1\n", "rank.train.query")
    assert np.unique(read_documents(file, file).qid, return_inverse=True)[1].tolist() == [
        0,
        0,
        1,
        2,
        2,
        3,
    ]
    write("2\n2\n", "rank.train.query")
    with pytest.raises(sw.InputError, match="add up to 4, but there are 3 documents"):
        read_documents(file)


@pytest.mark.parametrize("largest", ["1.79769313486e+308", "1.79769313486232e+308", "3.40282e+38"])
def test_the_largest_float_is_clipped_within_its_query(write, largest):
    text = f"1 qid:1 1:{largest} 2:1\n0 qid:1 1:3 2:-{largest}\n0 qid:1 1:5 2:2\n0 qid:2 1:9\n"
    with pytest.warns(sw.Notice, match="on 2 lines, a feature that holds the largest float"):
        assert read_documents(write(text)).features.tolist() == [[5, 1], [3, 1], [5, 2], [9, 0]]


def test_the_relevant_grade_can_be_set(cli):
    file, saved = EXAMPLES / "queries.txt", STORED / "ranker-v1.json"
    figures = json.loads(cli("rank", "evaluate", saved, file, "--relevant", 2, "--json").stdout)
    X, y, qid, _ = read_documents(file)
    ranking = y >= 2, sw.load(saved).predict(X), qid
    assert figures["map"] == sw.metrics.mean_average_precision(*ranking)
    assert (
        figures["p@3"]
        == sw.metrics.precision(*ranking, 3)
        < sw.metrics.precision(y, *ranking[1:], 3)
    )
