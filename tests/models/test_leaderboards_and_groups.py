"""Leaderboards, groups and the check of fit, in Python, as commands and in the report."""

import csv
import io
import itertools
import json

import numpy as np
import pytest
from scipy.special import ndtr

import stagewise as sw
from stagewise._consensus.clear_wins import rank_bounds

pytestmark = pytest.mark.filterwarnings("ignore::stagewise.Notice")

BOARD = "model,t1,t2,t3,t4,t5\nA,9,9,9,1,1\nB,8,8,8,9,9\nC,1,1,1,2,0\n"
SURVEY = "tea,coffee,juice,region\n" + "1,2,3,1\n2,1,3,1\n3,2,1,2\n3,1,2,2\n" * 8


def test_the_published_rating(real_data):
    best = sw.leaderboard(sw.read(real_data / "leaderboards/llmfao.csv")).rows[0]
    assert (best.item, best.rating) == ("GPT 4", pytest.approx(1172.1, abs=0.05))


def test_ratings_and_their_intervals(cli, write, tmp_path):
    path = write("winner,loser,count\na,b,100\nb,a,10\n", "games.csv")
    rows = json.loads(cli("leaderboard", path, "--json", "--plot", tmp_path / "p.png").stdout)[
        "rows"
    ]
    reach = 1.959964 * 200 / np.log(10) * np.sqrt(1 / 100 + 1 / 10)
    assert rows[0] == {
        "item": "a",
        "rank": 1,
        "tier": 1,
        "rank_interval": [1, 1],
        "appearances": 110,
        "rating": pytest.approx(1200, abs=1e-3),
        "rating_interval": pytest.approx([1200 - reach, 1200 + reach], abs=1e-3),
    }
    assert rows[1]["tier"] == 2
    assert (tmp_path / "p.png").stat().st_size


def test_an_unbeaten_player_has_no_rating_and_merges_no_tiers():
    games = sw.Rankings.from_pairs([("new", "a"), ("a", "b"), ("b", "a")], [1, 90, 10])
    new, a, b = sw.leaderboard(games).rows
    assert (new.rating, new.rating_interval, new.rank_interval) == (None, None, (1, 3))
    assert (a.tier, b.tier) == (1, 2)


def test_tasks_that_decide_the_winner(write):
    path = write(BOARD, "board.csv")
    assert sw.leaderboard(sw.read(path, best="high")).decisive_tasks == {}
    found = sw.leaderboard(sw.read(path, best="high", weight={"t1": 1.5}))
    assert (found.rows[0].item, found.decisive_tasks) == ("A", {})
    found = sw.leaderboard(sw.read(path, best="high", weight={"t4": 1.5}))
    assert found.decisive_tasks == dict.fromkeys(["t1", "t2", "t3"], "B")


@pytest.mark.parametrize(
    ("second", "unique", "tied", "line"),
    [
        ("3,2,1", True, [], None),
        ("3,1,2", False, [], "This is one of several equally good orderings"),
        ("2,3,1", False, ["B"], "The winner is tied: 'B' can come first too"),
    ],
)
def test_a_leaderboard_says_when_its_order_is_one_of_several(
    cli, write, second, unique, tied, line
):
    path = write("A,B,C,region\n" + f"3,2,1,north\n{second},north\n" * 4, "scores.csv")
    words = ["leaderboard", path, "--best", "high", "--ballots-in", "rows"]
    found = json.loads(cli(*words, "--json").stdout)
    assert (found["unique"], found["tied_winners"]) == (unique, tied)
    plain = cli(*words).stdout.splitlines()
    assert plain[plain.index("") + 2 :] == ([line] if line else [])
    with path.open("a") as file:
        file.write("1,2,3,south\n" * 8)
    notes = cli(*words, "--by", "region", "--format", "latex").stderr.splitlines()
    expected = [f"result: region 'north': {line}"] if line else []
    assert [note for note in notes if note.startswith("result: region")] == expected


def test_too_few_tasks_give_no_intervals(write):
    data = sw.read(write(BOARD, "board.csv"), best="high", columns=["t1", "t2", "t4"])
    with pytest.warns(sw.Notice, match="no intervals or tiers"):
        rows = sw.leaderboard(data).rows
    assert [(row.item, row.tier, row.rank_interval) for row in rows[:1]] == [("A", None, None)]


def test_rank_bounds_are_those_of_closed_testing():
    rng = np.random.default_rng(0)
    for _ in range(40):
        leads = np.triu(rng.normal(2, 1, (6, 6)), 1)
        leads -= leads.T
        for item, worst in enumerate(rank_bounds(leads, 0.95)[1]):
            chances = np.sort(ndtr(-np.delete(leads[item], item)))
            sets = (each for size in range(6) for each in itertools.combinations(chances, size))
            accepted = [
                len(each)
                for each in sets
                if all(p * len(each) > 0.025 * rank for rank, p in enumerate(each, 1))
            ]
            assert worst == 1 + max(accepted)


def test_names_stay_text_in_every_format():
    odd = "=a|b_<i>&50%\\x--y"
    found = sw.leaderboard([[odd, "c", "d"]] * 6)
    assert r"| =a\|b\_\<i\>\&50%\\x--y |" in found.to_text("markdown")
    latex = r"=a\textbar{}b\_\textless{}i\textgreater{}\&50\%\textbackslash{}x-{}-y"
    assert latex in found.to_text("latex")
    assert next(csv.DictReader(io.StringIO(found.to_text("csv"))))["item"] == f"'{odd}"
    assert found.to_frame("pandas")["item"][0] == odd


@pytest.mark.parametrize("words", [["consensus"], ["fit", "mallows"], ["leaderboard"]])
def test_a_coded_column_divides_the_ballots_and_does_not_vote(words, cli, write):
    found = json.loads(cli(*words, write(SURVEY, "s.csv"), "--by", "region", "--json").stdout)
    assert found["p_value"] == 0.001
    assert [(each["group"], each["respondents"]) for each in found["groups"]] == [
        ("1", 16),
        ("2", 16),
    ]
    first = found["groups"][0]
    order = first.get("order") or first.get("center") or [row["item"] for row in first["rows"]]
    assert (len(order), order[-1]) == (3, "juice")


def test_a_group_of_one_and_a_missing_group_are_named(write):
    data = sw.read(write(f"{SURVEY}1,2,3,7\n1,2,3,\n", "s.csv"), columns="1-3")
    with pytest.warns(sw.Notice) as notices:
        found = sw.by_group(data, "region", len)
    assert found.results == {"1": 16, "2": 16, "7": 1}
    said = " ".join(str(each.message) for each in notices)
    assert "'7', with only one respondent" in said
    assert "1 ballot without a value" in said


def test_groups_within_respondents(write):
    def p_value(late):
        rows = [
            f"r{person},{time},{late if time == 'late' else ('a,b', 'b,a')[person > 15]}"
            for person in range(20)
            for time in ("early", "late")
        ]
        text = "\n".join(["respondent,time of day,1st choice,2nd choice", *rows])
        return sw.by_group(sw.read(write(text, "s.csv")), "time of day", len).p_value

    assert p_value("b,a") < 0.01 < 0.05 < p_value("a,b")


def test_the_check_finds_two_camps_and_accepts_their_mixture(cli, write, tmp_path):
    path = write(
        "30: a > b > c > d\n30: d > c > b > a\n5: a > c > b > d\n5: d > b > c > a\n", "v.txt"
    )
    words = ["fit", "mallows", path, "--check", "--json"]
    check = json.loads(cli(*words, "--plot", tmp_path / "p.svg").stdout)["check"]
    assert (check["p_value"], sorted(check["first_places"])) == (
        0.005,
        pytest.approx([0, 0, 0.5, 0.5]),
    )
    assert "Observed share" in (tmp_path / "p.svg").read_text()
    assert json.loads(cli(*words, "--components", "2").stdout)["check"]["p_value"] > 0.05


def test_the_report_counts_places_and_groups(cli, write, tmp_path):
    cli("report", write(SURVEY, "s.csv"), "--by", "region", "-o", page := tmp_path / "r.html")
    text = page.read_text()
    assert '<td class="name">coffee</td><td>50.0%</td><td>50.0%</td><td>0.0%</td>' in text
    assert "head to head, is coffee" in text
    assert "The groups differ: p-value 0.0010" in text


def test_matches_that_never_took_place_point_to_ratings(cli, write, tmp_path):
    ladder = [(a, b) for pair in itertools.pairwise("abcde") for a, b in (pair, pair, pair[::-1])]
    path = write("winner,loser\n" + "".join(f"{a},{b}\n" for a, b in ladder), "games.csv")
    assert "60% of the pairs never met" in cli("consensus", path).stderr
    cli("report", path, "-o", page := tmp_path / "r.html")
    assert all(
        text in page.read_text()
        for text in ("60% of the pairs", "<h2>Ratings</h2>", "<td>1241</td>")
    )


def test_a_group_ranks_only_the_items_that_it_had(write):
    text = "year,winner,loser\n" + "1,a,b\n1,a,b\n1,b,a\n2,a,c\n2,c,a\n2,c,a\n" * 3
    found = sw.by_group(sw.read(write(text, "games.csv")), "year", sw.PlackettLuce().fit)
    assert found.results["2"].center_ == ["c", "a"]
    assert sw.by_group(
        sw.read(write(text, "games.csv")), "year", lambda part: part.items
    ).results == {
        "1": ("a", "b"),
        "2": ("a", "c"),
    }


def test_the_test_of_groups_gets_the_whole_time_limit_of_by_group(monkeypatch):
    limits = []
    monkeypatch.setattr(
        "stagewise._selection.groups._test",
        lambda *given: (limits.append(given[3].time_limit), (0.5, 999))[1],
    )
    rows = "1st choice,2nd choice,region\n" + "a,b,north\nb,a,south\n" * 10
    sw.by_group(sw.read(io.StringIO(rows)), "region", len, time_limit=1000)
    assert limits == [pytest.approx(1000, rel=0.1)]
