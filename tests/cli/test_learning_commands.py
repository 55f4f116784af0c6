import json

import numpy as np
import pytest
from paths import ROOT, TESTS

import stagewise as sw
from stagewise._matching.edge_files import read_edges
from stagewise._matching.letor import find_folds, read_documents

EXAMPLES = ROOT / "examples"
STORED = TESTS / "stored"
EDGES = "example,row,column,match,gap\nx,a,é,1,0.5\nx,a,NA,0,2\nx,b,NA,1,1\n"
LETOR = "2 qid:1 1:0.5 3:1 #docid = é\n0 qid:1 2:0.25\n"


def test_a_matcher_is_trained_saved_and_used(cli, tmp_path, write):
    saved, pairs = tmp_path / "model.json", EXAMPLES / "pairs.csv"
    trained = json.loads(cli("match", "train", pairs, "--save", saved, "--json").stdout)
    edges = read_edges(pairs, needs_matches=True)
    model = sw.Matcher().fit(edges.features, edges.matches)
    assert (trained["inference"], list(trained["coef"].values())) == (
        "exact",
        model.coef_.tolist(),
    )
    figures = json.loads(cli("match", "evaluate", saved, pairs, "--json").stdout)
    assert figures["accuracy"] == model.score(edges.features, edges.matches)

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
    X, y, qid = read_documents(file)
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
    edges = read_edges(EXAMPLES / "pairs.csv", True, matcher.feature_names_)
    assert matcher.score(edges.features, edges.matches) > 0.8
    assert ranker.score(*read_documents(EXAMPLES / "queries.txt")) > 0.8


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


@pytest.mark.parametrize(
    "saved",
    [
        EDGES.encode(),
        EDGES.replace(",", ";").replace(".", ",").replace("\n", "\r\n").encode("cp1252"),
        EDGES.replace(",", "\t").encode("utf-16"),
        ("\n" + EDGES.replace(",", " , ").replace("match", "Match") + ",,,,\n").encode("utf-8-sig"),
        "".join(f"{at or ''},{line}\n" for at, line in enumerate(EDGES.split())).encode(),
        ("Landmarks, 2020\n\n" + EDGES).encode(),
    ],
)
def test_edges_read_alike_however_they_were_saved(write, saved):
    edges = read_edges(write(saved), needs_matches=True)
    assert (edges.feature_names, edges.features.names[0].columns) == (["gap"], ["é", "NA"])
    assert edges.features[0][..., 0].tolist() == [[0.5, 2], [-np.inf, 1]]
    assert edges.matches[0].tolist() == [0, 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (EDGES + "x,b,é,0,near\n", r"line 5, column 5 \('gap'\): 'near' is not a number"),
        (EDGES + "x,b,é,0\n", r"line 5, column 5 \('gap'\): '' is not a number"),
        (EDGES + "x,b,é,0,1,5\n", "line 5: there are more cells than columns"),
        (EDGES + "x,c,é,1,1\n", "line 5: column 'é' is matched on line 2 too"),
        (EDGES + "x,a,é,0,1\n", "line 5: this edge is on line 2 too"),
        (EDGES + "x,c,d,2,1\n", "line 5: match must be 1 or 0"),
        (EDGES.replace("match", "label"), "line 1: the header has no column for 'match'"),
        (EDGES.split()[0], "no edges"),
    ],
)
def test_bad_edges_are_named(write, text, message):
    with pytest.raises(sw.InputError, match=f"pairs.csv: .*{message}"):
        read_edges(write(text, "pairs.csv"), needs_matches=True)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
def test_letor_files_may_be_sparse_and_saved_on_windows(write, encoding):
    X, y, qid = read_documents(write(LETOR.replace("\n", " \r\n\r\n").encode(encoding)))
    assert (X.tolist(), y.tolist(), qid.tolist()) == ([[0.5, 0, 1], [0, 0.25, 0]], [2, 0], [1, 1])


def test_null_features_take_their_querys_least_value(write):
    with pytest.warns(sw.Notice, match="NULL features on 2 lines"):
        X, _, _ = read_documents(
            write("1 qid:1 1:NULL\n0 qid:1 1:-3\n0 qid:1 1:5\n0 qid:2 1:NULL\n")
        )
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


def test_node_names_that_look_alike_get_a_notice(tmp_path):
    file = tmp_path / "edges.csv"
    file.write_text("example,row,column,match,x\n1,a b,c,1,0\n1,a\xa0b,d,0,1\n", encoding="utf-8")
    with pytest.warns(sw.Notice, match="look alike"):
        read_edges(file, needs_matches=True)
