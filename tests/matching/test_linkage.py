"""Tables of candidate pairs, from their reading to their probabilities."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from oracles import matchings
from paths import ROOT, TESTS
from scipy.optimize import approx_fprime
from scipy.special import logsumexp
from sklearn.metrics import f1_score, log_loss

import stagewise as sw
from stagewise._matching.pair_tables import read_pairs

EDGES = "example,row,column,match,gap\nx,a,é,1,0.5\nx,a,NA,0,2\nx,b,NA,1,1\n"
PAIRS = ROOT / "examples/pairs.csv"


def table(examples=40, seed=0):
    """Shuffled pairs of 3 by 4 examples, with matches drawn from known weights."""
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(examples, 3, 4, 2))
    match = sw.matching.sample(features @ [2, -1] - 1, 1, random_state=rng, unmatched=True)[:, 0]
    example, row, column = np.indices(features.shape[:3]).reshape(3, -1)
    columns = {"example": example, "row": row, "column": column}
    columns |= {"match": (match[example, row] == column) * 1}
    frame = pd.DataFrame(columns | dict(zip("xy", features.reshape(-1, 2).T, strict=True)))
    return frame.sample(frac=1, random_state=seed), features, match


def test_frames_files_and_arrays_give_one_model_and_answers_by_line(tmp_path):
    frame, features, match = table()
    frame.to_csv(tmp_path / "pairs.csv")
    frame.to_parquet(tmp_path / "pairs.parquet")
    frame.to_json(tmp_path / "pairs.jsonl", orient="records", lines=True)
    renamed = frame.rename(columns={"row": "A", "column": "B", "match": "same", "example": "day"})
    own = sw.PairTable(renamed.assign(id=range(len(frame))), "a", "b", "same", "day", exclude="id")
    dense = sw.Matcher().fit(features, match)
    at = frame.example, frame.row, frame.column
    for given in (frame, pl.from_pandas(frame), own, *tmp_path.iterdir()):
        model = sw.Matcher().fit(given)
        assert (model.feature_names_, model.coef_) == (["x", "y"], pytest.approx(dense.coef_, 1e-4))
        for name in ("predict_proba", "decision_function"):
            expected = np.array(getattr(dense, name)(features))[at]
            assert getattr(model, name)(given) == pytest.approx(expected, abs=1e-3)
        assert (model.predict(given) == (np.array(dense.predict(features))[at[:2]] == at[2])).all()
        assert model.score(given) == dense.score(features, match)
    labelled = sw.Matcher().fit(frame.drop(columns="match"), frame.match)
    assert labelled.coef_ == pytest.approx(dense.coef_, 1e-4)


def test_the_figures_are_scikit_learns():
    frame, *_ = table()
    model = sw.Matcher().fit(frame)
    figures = model.evaluate(frame)
    assert figures["f1"] == pytest.approx(f1_score(frame.match, model.predict(frame)))
    assert figures["log_loss"] == pytest.approx(log_loss(frame.match, model.predict_proba(frame)))
    is_kept = frame.row > 0
    partial = model.evaluate(frame, frame.match.where(is_kept))
    assert partial["f1"] == pytest.approx(
        f1_score(frame.match[is_kept], model.predict(frame)[is_kept])
    )


@pytest.mark.parametrize("unmatched", [False, True])
def test_blank_labels_are_summed_over(unmatched):
    frame, features, match = table(12)
    if not unmatched:
        match = sw.matching.sample(features @ [2, -1], 1, random_state=0)[:, 0]
        frame["match"] = (match[frame.example, frame.row] == frame.column) * 1
    is_known = np.random.default_rng(0).random(features.shape[:3]) < 0.4
    is_known[..., 0] = True
    labels = frame.match.where(is_known[frame.example, frame.row, frame.column])
    model = sw.Matcher(0.1, unmatched=unmatched).fit(frame, labels)

    def loss(coef):
        total = 0
        for each, truth, known in zip(features, match, is_known, strict=True):
            every = matchings(each @ coef[:2] + coef[2], unmatched)
            table_of = np.eye(5)[:, :4]
            fits = [
                w
                for own, w in every.items()
                if (table_of[list(own)] == table_of[truth])[known].all()
            ]
            total += logsumexp(list(every.values())) - logsumexp(fits)
        return total / len(features) + 0.05 * coef @ coef

    assert approx_fprime([*model.coef_, model.intercept_], loss) == pytest.approx(0, abs=1e-4)


def test_matches_and_blanks_alone_are_ambiguous():
    frame, *_ = table()
    with pytest.raises(
        sw.InputError, match="no pair is labelled 0, and a blank label means unknown"
    ):
        sw.Matcher().fit(frame, frame.match.where(frame.match == 1))
    with pytest.raises(sw.InputError, match="no pair is labelled as a match"):
        sw.Matcher().fit(frame.assign(match=0))
    with pytest.raises(sw.InputError, match="every pair is a match"):
        sw.Matcher().fit(frame[frame.match == 1])


def test_a_table_in_which_every_record_has_a_partner_gets_a_notice():
    with pytest.warns(sw.Notice, match="predictions will give each one too.*unmatched=True"):
        sw.Matcher().fit(pd.DataFrame({"row": 1, "column": [7, 8], "match": [1, 0], "x": [9, 2]}))


def test_labelling_some_rows_does_not_bias_the_probabilities():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(1500, 4, 2, 1))
    match = sw.matching.sample(2 * features[..., 0], 1, random_state=0, unmatched=True)[:, 0]
    example, row, column = np.indices(features.shape[:3]).reshape(3, -1)
    frame = pd.DataFrame({"example": example, "row": row, "column": column, "x": features.ravel()})
    model = sw.Matcher().fit(frame, np.where(row == 0, match[example, row] == column, np.nan))
    assert [*model.coef_, model.intercept_] == pytest.approx([2, 0], abs=0.3)


def test_text_is_left_out_and_flags_are_features():
    frame = table()[0].assign(name="Ann", note=None, near=lambda pairs: pairs.x > 0)
    with pytest.warns(sw.Notice, match="without numbers are left out: 'name' and 'note'"):
        model = sw.Matcher().fit(frame)
    numbers = sw.Matcher().fit(frame.drop(columns=["name", "note"]).astype(float))
    assert (model.feature_names_, model.coef_) == (["x", "y", "near"], pytest.approx(numbers.coef_))


@pytest.mark.filterwarnings("ignore:the probabilities .*are estimated")
@pytest.mark.parametrize(
    ("name", "f1", "loss"), [("abt-buy", 0.92, 0.05), ("dblp-acm", 0.99, 0.005)]
)
def test_real_records_are_linked_also_from_a_fifth_of_the_labels(real_data, name, f1, loss):
    train, test = (pd.read_csv(real_data / f"linkage/{name}-{at}.csv") for at in ("train", "test"))
    figures = sw.Matcher().fit(train).evaluate(test)
    assert (figures["f1"] >= f1, figures["log_loss"] <= loss) == (True, True)
    for is_labelled in (train.row % 5 == 0, train.index % 5 == 0):
        model = sw.Matcher().fit(train, train.match.where(is_labelled))
        assert f1_score(test.match, model.predict(test)) > figures["f1"] - 0.015


def test_the_commands_link_a_table_from_start_to_finish(cli, tmp_path):
    frame = table(60)[0]
    frame["row"] = "=" + frame.example.astype(str) + "," + frame.row.astype(str)
    frame["column"] += 4 * frame.pop("example")
    frame = frame.rename(columns={"row": "left"})
    frame.to_csv(tmp_path / "pairs.csv", index=False)

    def run(words):
        done = cli("match", *words.split(), "--left-column", "left", cwd=tmp_path)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    trained = json.loads(run("train pairs.csv --validation pairs.csv --save m.json --json"))
    losses = {each["alpha"]: each["log_loss"] for each in trained["validation"]}
    assert (len(losses), trained["alpha"]) == (7, min(losses, key=losses.get))
    model, pairs = sw.load(tmp_path / "m.json"), sw.PairTable(frame, "left")
    figures = json.loads(run("evaluate m.json pairs.csv --plot c.svg --json"))
    assert figures == pytest.approx(model.evaluate(pairs))
    assert "Stated probability" in (tmp_path / "c.svg").read_text()
    for _ in range(2):
        assert "720 pairs" in run("predict m.json pairs.csv -o links.csv")
    links = pd.read_csv(tmp_path / "links.csv")
    assert list(links) == ["left", "column", "probability", "predicted"]
    assert links.left.tolist() == ("'" + frame.left).tolist()
    assert links.probability.tolist() == pytest.approx(model.predict_proba(pairs).tolist())
    assert links.predicted.tolist() == model.predict(pairs).tolist()
    frame.to_csv(tmp_path / "other.csv")
    done = cli("match", "predict", "m.json", "pairs.csv", "-o", "other.csv", cwd=tmp_path)
    assert "this file exists" in done.stderr


def test_a_matcher_of_version_1_gives_the_scores_that_it_gave():
    matcher, frame = sw.load(TESTS / "stored/matcher-v1.json"), pd.read_csv(PAIRS)
    expected = -0.48694059621822966 * frame.distance - 0.2838786580746478 * frame.size_gap
    assert matcher.decision_function(PAIRS) == pytest.approx(expected.to_numpy(), rel=1e-15)
    assert sw.Matcher(matcher.alpha).fit(PAIRS).coef_ == pytest.approx(matcher.coef_, 1e-5)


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
def test_pairs_read_alike_however_they_were_saved(write, saved):
    pairs = read_pairs(write(saved), True)
    assert (pairs.feature_names, pairs.names(0).columns) == (["gap"], ["é", "NA"])
    assert pairs.shaped(pairs.features[:, 0], 0).tolist() == [0.5, 2, 1]
    assert pairs.labels.tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            EDGES + "x,b,é,0,near\n",
            r"line 5, column 5 \('gap'\): the feature 'near' is not a usable number",
        ),
        (EDGES + "x,b,é,0\n", r"line 5, column 5 \('gap'\): the feature '' is missing"),
        (EDGES + "x,b,é,0,NA\n", r"line 5, column 5 \('gap'\): the feature 'NA' is missing"),
        (EDGES + "x,b,é,0,1,5\n", "line 5: there are more cells than columns"),
        (EDGES + "x,c,é,1,1\n", "line 5: column 'é' is matched on line 2 too"),
        (EDGES + "x,a,z,1,1\n", "line 5: row 'a' is matched on line 2 too"),
        (EDGES + "x,a,é,0,1\n", "line 5: this pair is on line 2 too"),
        (EDGES + "x,c,d,2,1\n", "line 5, .*'2' must be 1, 0, or blank"),
        (EDGES + "x,,d,0,1\n", "line 5, .*name is empty"),
        (EDGES.replace("match", "label"), "line 1: .* no column for 'match'.*label_column="),
        (EDGES.split()[0], "no pairs"),
    ],
)
def test_bad_pairs_are_named(write, text, message):
    with pytest.raises(sw.InputError, match=f"pairs.csv: .*{message}"):
        read_pairs(write(text, "pairs.csv"), True)


def test_names_that_look_alike_get_a_notice(write):
    with pytest.warns(sw.Notice, match="look alike"):
        read_pairs(write("row,column,match,x\na b,c,1,0\na\xa0b,d,0,1\n"), True)
    with pytest.warns(sw.Notice, match="'536' and '536.0' are the same number"):
        read_pairs(write("row,column,match,x\n536,c,1,0\n536.0,d,0,1\n"), True)
