"""Tied optima, constraints and margins, against enumeration."""

import itertools
import json

import numpy as np
import pytest
from marks import with_gaps
from oracles import all_costs, cost_of, random_ballots, tournament

import stagewise as sw

CYCLE_AND_A_BYSTANDER = [[0, 1, 0, 0], [0, 0, 1, 0], [1, 0, 0, 0], [0, 0, 0, 0]]


def instance(seed):
    """Rankings of the items 0 to n - 1, and each ordering's cost in whole numbers."""
    rng = np.random.default_rng(seed)
    n, voters = int(rng.integers(2, 8)), int(rng.integers(1, 7))
    if seed % 4 == 0:
        wins = tournament(n, seed) * (rng.random((n, n)) < 0.8)
        data = sw.Rankings.from_matrix(wins)
    else:
        complete = [rng.permutation(n).tolist() for _ in range(voters // 2 * 2 + 2)]
        ballots = complete if seed % 4 == 1 else random_ballots(rng, n, voters)
        unranked = "ignore" if seed % 4 == 2 else "last"
        data = sw.Rankings.from_orderings(ballots, None, unranked, items=range(n))
    return data, all_costs(data.pairwise())


def cheapest(costs):
    least = min(costs.values())
    return least, {order for order, cost in costs.items() if cost == least}


def ranges_of(orders):
    places = np.argsort(list(orders), axis=1) + 1
    return dict(
        enumerate(zip(places.min(axis=0).tolist(), places.max(axis=0).tolist(), strict=True))
    )


@pytest.mark.parametrize("block", range(8))
@with_gaps
def test_optima_and_rank_ranges_equal_enumeration(block):
    for seed in range(40 * block, 40 * block + 40):
        data, costs = instance(seed)
        _, optima = cheapest(costs)
        found = sw.all_optima(data, len(optima))
        assert (sorted(map(tuple, found.orders)), found.complete) == (sorted(optima), True)
        assert found.orders[0] == found.best.order == sw.consensus(data).order
        assert found.best.unique == (len(optima) == 1)
        assert sw.consensus(data).unique in (None, len(optima) == 1)
        places = sw.rank_ranges(data)
        assert (places.ranges, places.complete) == (ranges_of(optima), True)
        if len(optima) > 1:
            short = sw.all_optima(data, len(optima) - 1)
            assert (len(set(map(tuple, short.orders)) & optima), short.complete) == (
                len(optima) - 1,
                False,
            )
            assert (short.best.unique, short.has_more) == (False, True)


@pytest.mark.parametrize("block", range(4))
def test_rank_ranges_are_exact_among_too_many_optima_to_list(block):
    # Six tied losers multiply the optima by 720, and leave the other items' places alone.
    for seed in range(40 * block, 40 * block + 40):
        data, costs = instance(seed)
        n = len(data.items)
        wins = np.zeros((n + 6, n + 6), np.int64)
        wins[:n, :n], wins[:n, n:] = data.pairwise(), 1
        expected = ranges_of(cheapest(costs)[1]) | dict.fromkeys(range(n, n + 6), (n + 1, n + 6))
        places = sw.rank_ranges(sw.Rankings.from_matrix(wins))
        assert (places.ranges, places.complete) == (expected, True)


def test_a_cycle_and_an_uncompared_item_have_twelve_optima():
    found = sw.all_optima(sw.Rankings.from_matrix(CYCLE_AND_A_BYSTANDER))
    assert (len(set(map(tuple, found.orders))), found.complete) == (12, True)


def test_the_ordinary_result_says_what_it_knows_of_ties():
    assert sw.linear_ordering(CYCLE_AND_A_BYSTANDER).unique is False
    assert sw.linear_ordering(np.array(CYCLE_AND_A_BYSTANDER)[:3, :3]).unique is False
    assert sw.consensus([[1, 2, 3]]).unique is True
    assert sw.linear_ordering(tournament(40, 0), "borda").unique is None


def test_real_weights_that_add_up_to_a_tie_are_tied():
    data = sw.Rankings.from_orderings([["a", "b"], ["a", "b"], ["b", "a"]], [0.1, 0.2, 0.3])
    assert len(sw.all_optima(data).orders) == 2
    assert sw.margin(data).extra_cost == 0


@pytest.mark.parametrize("seed", range(20))
def test_ties_in_the_structure_survive_any_real_weights(seed):
    rng = np.random.default_rng(seed)
    ballots, counts = random_ballots(rng, 6, 4), rng.integers(2**40, 2**41, 4)
    whole, real = (
        sw.Rankings.from_orderings(ballots, weights, "ignore", items=range(6))
        for weights in (counts, counts / np.pi)
    )
    costs = all_costs(whole.pairwise())
    least, optima = cheapest(costs)
    found = sw.all_optima(real, 720)
    assert (set(map(tuple, found.orders)), found.complete) == (optima, True)
    assert sw.rank_ranges(real).ranges == ranges_of(optima)
    obeying = min(cost for order, cost in costs.items() if order[0] == 5)
    extra = sw.what_if(real, first=5).extra_cost
    assert extra == pytest.approx((obeying - least) / np.pi, abs=2**12)


@pytest.mark.parametrize("block", range(4))
def test_constrained_optima_equal_enumeration(block):
    for seed in range(50 * block, 50 * block + 50):
        (data, costs), rng = instance(seed), np.random.default_rng(seed)
        allowed = rng.permutation(n := len(data.items)).tolist()
        pairs = list(itertools.combinations(allowed, 2))
        before = [pairs[at] for at in rng.integers(0, len(pairs), rng.integers(0, 4))]
        first, last = (item if rng.random() < 0.4 else None for item in (allowed[0], allowed[-1]))
        obeying = {
            order: cost
            for order, cost in costs.items()
            if all(order.index(a) < order.index(b) for a, b in before)
            and first in (None, order[0])
            and last in (None, order[n - 1])
        }
        (least, optima), options = (
            cheapest(obeying),
            {"before": before, "first": first, "last": last},
        )
        found = sw.what_if(data, **options)
        assert tuple(found.best.order) in optima
        assert (found.best.cost, found.best.lower_bound, found.proved) == (least, least, True)
        assert found.extra_cost == least - min(costs.values())
        assert found.best.unique in (None, len(optima) == 1)
        assert set(map(tuple, sw.all_optima(data, 5040, **options).orders)) == optima
        assert sw.rank_ranges(data, **options).ranges == ranges_of(optima)


@pytest.mark.parametrize("block", range(6))
def test_margins_equal_enumeration(block):
    for seed in range(30 * block, 30 * block + 30):
        rng = np.random.default_rng(seed)
        n = int(rng.integers(3, 8))
        data, costs = instance(seed)
        if seed % 2:
            wins = tournament(n, seed) * rng.integers(10, 30, (n, n))
            data, costs = sw.Rankings.from_matrix(wins), all_costs(wins)
        for top, kind in itertools.product(range(1, len(data.items)), [set, list]):
            found = sw.margin(data, top, ordered=kind is list)
            kept = kind(found.best.order[:top])
            least, rivals = cheapest({o: c for o, c in costs.items() if kind(o[:top]) != kept})
            assert (found.extra_cost, found.proved) == (least - found.best.cost, True)
            assert tuple(found.rival) in rivals


@pytest.mark.parametrize("seed", range(3))
def test_the_margin_of_a_branching_problem_is_its_cheapest_other_winner(seed):
    data = sw.Rankings.from_matrix(
        tournament(20, seed) * np.random.default_rng(0).integers(50, 99, (20, 20))
    )
    found = sw.margin(data)
    others = [sw.what_if(data, first=item).extra_cost for item in found.best.order[1:]]
    assert found.extra_cost == min(others)


def test_answers_do_not_depend_on_the_threads():
    data = sw.Rankings.from_matrix(tournament(24, 5))
    for limit in (3, 1000):
        assert (
            sw.all_optima(data, limit, n_jobs=1).orders
            == sw.all_optima(data, limit, n_jobs=4).orders
        )
    assert sw.margin(data, 5, n_jobs=1).rival == sw.margin(data, 5, n_jobs=4).rival


@pytest.mark.parametrize("time_limit", [0, 0.05])
def test_without_a_proof_nothing_is_called_optimal_and_constraints_still_hold(time_limit):
    wins = tournament(90, 0)
    data = sw.Rankings.from_matrix(wins)
    with pytest.warns(sw.NotProvedWarning):  # noqa: PT031
        optima = sw.all_optima(data, time_limit=time_limit)
        places = sw.rank_ranges(data, time_limit=time_limit)
        margin = sw.margin(data, time_limit=time_limit)
        found = sw.what_if(data, before=[range(1, 50)], first=70, last=0, time_limit=time_limit)
    assert (optima.orders, optima.complete, places.ranges, places.complete) == (
        [],
        False,
        {},
        False,
    )
    assert (margin.extra_cost, margin.proved, found.proved) == (None, False, False)
    order = found.best.order
    assert [item for item in order if item < 50 or item == 70] == [70, *range(1, 50), 0]
    assert (order[0], order[-1], found.best.cost) == (70, 0, cost_of(wins, order))
    assert found.extra_cost >= 0


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        ({"before": [["a", "b", "c"], ["c", "a"]]}, "cycle: 'a' before 'b' before 'c' before 'a'$"),
        ({"before": [["b", "b"]]}, "cycle: 'b' before 'b'$"),
        ({"before": [["b", "c"]], "first": "c"}, "'b' before 'c'.*, since 'c' is first"),
        ({"first": "a", "last": "a"}, "cycle: 'a' before every other item before 'a'"),
        ({"first": "z"}, "'z' is not an item; they are 'a', 'b' and 'c'"),
        ({"before": ("a", "b")}, "each constraint in before must be a list, not 'a'"),
        ({"before": [["a"]]}, "two items or more"),
    ],
)
def test_constraints_that_cannot_hold_are_explained(constraints, message):
    with pytest.raises(sw.InputError, match=message):
        sw.what_if([["a", "b", "c"]], **constraints)


def test_ordinary_real_weights_keep_their_proof_over_many_items():
    rng = np.random.default_rng(0)
    ballots = np.argsort(np.arange(1000) + rng.normal(0, 2, (21, 1000)))
    data = sw.Rankings.from_orderings(ballots, rng.uniform(0.5, 1.5, 21))
    assert sw.all_optima(data).complete
    assert sw.what_if(data, first=500).proved


@pytest.mark.filterwarnings("ignore::stagewise.Notice")
def test_a_weight_too_light_to_count_leaves_no_false_tie_or_cost(tmp_path):
    data = sw.Rankings.from_pairs([("a", "b"), ("c", "a")], [1e19, 0.5], items=list("cab"))
    with pytest.warns(sw.NotProvedWarning, match="too wide a range"):
        optima, margin = sw.all_optima(data), sw.margin(data, 2)
    assert (optima.orders, optima.complete, margin.proved) == ([], False, False)
    assert optima.best.unique is None
    assert optima.best.cost == 0.5 * (optima.best.order != list("cab"))
    best = sw.consensus(data, certificate=tmp_path / "proof")
    assert sw.verify(data, tmp_path / "proof").cost == best.cost
    with pytest.warns(sw.Notice, match="lose up to 100%"):
        sw.bootstrap(data)


def test_impossible_questions_are_refused():
    with pytest.raises(sw.InputError, match="no ordering of 2 items has another top 2"):
        sw.margin([[1, 2]], 2)
    with pytest.raises(sw.LimitError, match="25,000,000 or less"):
        sw.all_optima([[1, 2]], 10**9)
    with pytest.raises(sw.InputError, match="1 or more"):
        sw.all_optima([[1, 2]], 0)


def test_the_command_answers_every_question_in_one_object(cli, write, tmp_path):
    file = write("a > b > c > d\nb > a > c > d\n", "votes.txt")
    flags = ["--all", "--rank-ranges", "--margin", 2, "--certificate", tmp_path / "proof", "--json"]
    found = json.loads(cli("consensus", file, *flags, "--distances", tmp_path / "far.csv").stdout)
    assert sorted(found["orders"]) == [list("abcd"), list("bacd")]
    assert (found["complete"], found["unique"]) == (True, False)
    assert found["rank_ranges"] == [[1, 2], [1, 2], [3, 3], [4, 4]]
    assert [margin["extra_cost"] for margin in found["margins"]] == [0, 2, 0]
    assert sw.verify(sw.read(file), tmp_path / "proof").order == found["order"]
    rows = [line.split(",") for line in (tmp_path / "far.csv").read_text().splitlines()]
    assert rows[0] == ["ballot", "count", "distance", "pairs", "ordering"]
    assert sorted(row[2:4] for row in rows[1:]) == [["0", "6"], ["1", "6"]]

    found = json.loads(cli("consensus", file, "--first", "c", "--before", "b, a", "--json").stdout)
    assert (found["order"], found["cost"], found["extra_cost"]) == (list("cbad"), 5, 4)
    assert "one of several" in cli("consensus", file).stdout
    assert not json.loads(cli("consensus", file, "--all", "--limit", 1, "--json").stdout)[
        "complete"
    ]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--first", "a", "--first", "b"], "form a cycle"),
        (["--limit", "3"], "--limit needs --all"),
        (["--all", "--method", "borda"], "need the method exact"),
        (["--last", "a", "--certificate", "proof"], "takes no constraints"),
        (["--certificate", "votes.txt"], "would overwrite the input"),
        (["--certificate", "out", "--distances", "out"], "the same file"),
    ],
)
def test_flags_that_do_not_fit_exit_2(cli, write, tmp_path, flags, message):
    done = cli("consensus", write("a > b > c\n", "votes.txt"), *flags, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_the_potatoes_have_six_optima(real_data):
    found = sw.all_optima(sw.read(real_data / "studies/potato.soc"))
    assert (found.best.cost, len(found.orders), found.complete) == (164, 6, True)
