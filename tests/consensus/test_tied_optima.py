"""Equally good orderings are settled by the evidence, and what is left open is said."""

import itertools
import json
import warnings

import numpy as np
import pytest
from marks import with_gaps
from oracles import cost_of, random_ballots, tournament
from paths import TESTS

import stagewise as sw

CLAIMS = TESTS / "inputs" / "claims"


def few_matches(rng, n):
    pairs = [rng.choice(n, 2, replace=False).tolist() for _ in range(rng.integers(n, 4 * n))]
    return sw.Rankings.from_pairs(pairs)


def renamed(data, rng):
    """The same ballots under other names, and each new name's old one."""
    new = dict(zip(data.items, rng.permutation(len(data.items)).tolist(), strict=True))
    ballots = [[new[item] for item in ballot] for ballot in data]
    old = {name: item for item, name in new.items()}
    return sw.Rankings.from_orderings(ballots, data.weights, data.unranked), old


@with_gaps
@pytest.mark.parametrize("method", ["exact", "local", "borda", "greedy", "pivot"])
def test_a_name_decides_only_where_the_evidence_is_equal(method):
    rng, tried = np.random.default_rng(0), 0
    for _ in range(150):
        data = few_matches(rng, int(rng.integers(4, 12)))
        wins = data.pairwise()
        records = list(zip(wins.sum(axis=1).tolist(), wins.sum(axis=0).tolist(), strict=True))
        level = [won for won, lost in records if won == lost]
        if len(set(records)) < len(records) or len(level) > 1:
            continue
        tried, (other, old) = tried + 1, renamed(data, rng)
        order = sw.consensus(data, method).order
        assert [old[name] for name in sw.consensus(other, method).order] == order
    assert tried > 20


@with_gaps
@pytest.mark.parametrize(
    "name", ["mallows", "gmm", "gmm-reverse", "gmm-any-order", "plackett-luce"]
)
@pytest.mark.filterwarnings("ignore:theta is|the stage order|the likelihood has no")
def test_a_fitted_centre_does_not_follow_the_names(name):
    from stagewise._registry import model_class

    rng, tried = np.random.default_rng(1), 0
    for _ in range(60):
        data = sw.Rankings.from_orderings([rng.permutation(5).tolist() for _ in range(4)])
        if len(set(data.mean_ranks())) == 5:
            tried, (other, old) = tried + 1, renamed(data, rng)
            center = model_class(name)().fit(data).center_
            assert [old[item] for item in model_class(name)().fit(other).center_] == center
    assert tried > 10


@pytest.mark.parametrize("scale", [1, 0.1, np.pi])
def test_a_tied_winner_is_told_exactly_when_enumeration_finds_one(scale, recwarn):
    warnings.simplefilter("always")
    rng, outcomes = np.random.default_rng(2), []
    for trial in range(240):
        n = int(rng.integers(3, 7))
        ballots = random_ballots(rng, n, 5) if trial % 2 else list(few_matches(rng, n))
        weights = np.where(np.arange(len(ballots)) % 2, scale, 1)
        data = sw.Rankings.from_orderings(ballots, weights, "ignore")
        wins = data.pairwise()
        compared = np.flatnonzero((wins + wins.T).any(axis=0)).tolist()
        if not compared:
            continue
        costs = {order: cost_of(wins, list(order)) for order in itertools.permutations(compared)}
        least = min(costs.values())
        winners = {data.items[order[0]] for order, cost in costs.items() if cost < least + 1e-9}
        recwarn.clear()
        best = sw.consensus(data)
        is_told = any("the winner is tied" in str(notice.message) for notice in recwarn)
        assert is_told == bool(best.tied_winners) == (len(winners) > 1)
        assert {best.order[0], *best.tied_winners} <= winners
        assert best.unique is False or not is_told
        outcomes.append(is_told)
    assert 30 < sum(outcomes) < len(outcomes) - 30


@with_gaps
def test_a_tie_that_no_single_move_reaches_is_found():
    found = 0
    for seed in range(600):
        wins = (
            tournament(9, seed) % 3 * (np.random.default_rng(seed).random((9, 9)) < 0.2 + seed % 2)
        )
        if not (wins + wins.T).any(axis=0).all():
            continue
        data = sw.Rankings.from_matrix(wins)
        winners = {item for item, (top, _) in sw.rank_ranges(data).ranges.items() if top == 1}
        best = sw.consensus(data)
        assert bool(best.tied_winners) == (len(winners) > 1)
        assert set(best.tied_winners) < winners
        for rival in best.tied_winners:
            others = [item for item in best.order if item != rival]
            found += cost_of(wins, [rival, *others]) > best.cost
    assert found > 5


@pytest.mark.parametrize("command", [["consensus"], ["consensus", "--all"], ["fit", "mallows"]])
def test_the_commands_say_that_the_winner_is_tied(cli, command):
    done = cli(*command, CLAIMS / "tied-winner.txt", "--json")
    assert "notice: the winner is tied" in done.stderr
    assert json.loads(done.stdout)["unique"] is False


@pytest.mark.parametrize(
    "command", [["consensus"], ["bootstrap"], ["fit", "mallows"], ["fit", "bradley-terry"]]
)
@pytest.mark.parametrize(
    ("arguments", "notice"),
    [
        (["disconnected.csv"], "2 groups that never met"),
        (["no-scores.csv", "--best", "high"], "nobody ranked 'untested'"),
    ],
)
def test_the_commands_say_what_was_never_compared(cli, command, arguments, notice):
    assert notice in cli(*command, *arguments, cwd=CLAIMS).stderr


def test_an_item_that_only_ties_is_named():
    data = sw.Rankings.from_pairs([("a", "b"), {"b", "c"}])
    with pytest.warns(sw.Notice, match="no ballot puts 'c' above or below"):
        assert sw.consensus(data).order == ["a", "b", "c"]


@pytest.mark.filterwarnings("ignore:the winner is tied")
def test_groups_that_only_draws_link_are_named():
    data = sw.Rankings.from_pairs([("a", "b"), ("c", "d"), {"b", "c"}, {"a", "d"}])
    with pytest.warns(sw.Notice, match="2 groups that never met, or only tied"):
        sw.consensus(data)


def test_a_rival_inside_a_cycle_below_the_winner_is_found():
    with pytest.warns(sw.Notice, match="the winner is tied"):
        best = sw.consensus(sw.Rankings.from_pairs(map(tuple, ["cb", "bd", "da", "da", "ab"])))
    assert {best.order[0], *best.tied_winners} == {"c", "d"}


@with_gaps
def test_a_better_record_comes_first_and_one_win_is_not_a_record(cli):
    order = sw.consensus(sw.read(CLAIMS / "one-baseline.csv")).order
    assert order.index("b_wins_40pct") < order.index("a_wins_2pct")
    data = sw.read(CLAIMS / "one-match.csv")
    assert sw.consensus(data).order[0] == "Ash"
    for command in (["consensus"], ["fit", "plackett-luce"]):
        assert "Appearances" in cli(*command, CLAIMS / "one-match.csv").stdout
        assert "Appearances" not in cli(*command, CLAIMS / "tied-winner.txt").stdout
    found = json.loads(cli("consensus", CLAIMS / "one-match.csv", "--json").stdout)
    assert found["appearances"] == [sum(item in game for game in data) for item in found["order"]]


@pytest.mark.filterwarnings("ignore:theta is|the stage order|the likelihood has no")
@pytest.mark.parametrize(
    "kind",
    [
        sw.Mallows,
        sw.GeneralizedMallows,
        sw.ReverseMallows,
        sw.PositionalMallows,
        sw.InfiniteMallows,
        sw.PlackettLuce,
        sw.BradleyTerry,
        sw.Thurstone,
        sw.MallowsBradleyTerry,
        sw.BabingtonSmith,
    ],
)
def test_a_fit_with_twin_winners_is_not_unique(kind, tmp_path):
    halves = {"abcd": 9, "abdc": 3, "acbd": 2, "cabd": 1, "adcb": 1, "dcab": 1}
    ballots = [*halves, *(ballot.translate({97: "b", 98: "a"}) for ballot in halves)]
    data = sw.Rankings.from_orderings(map(list, ballots), [*halves.values()] * 2)
    with pytest.warns(sw.Notice, match="the winner is tied: '[ab]', at least, could come first"):
        model = kind().fit(data)
    model.save(tmp_path / "model.json")
    assert model.unique_ is sw.load(tmp_path / "model.json").unique_ is False
    assert kind().fit(data[: len(halves)]).unique_ is not False


def test_a_clear_centre_is_unique():
    data = sw.Mallows.from_parameters(list("abcde"), 1).sample(500, random_state=0)
    assert sw.Mallows().fit(data).unique_ is sw.PlackettLuce().fit(data).unique_ is True
    assert sw.Mallows(center=list("abcde")).fit(data).unique_ is None
