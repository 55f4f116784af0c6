"""The consensus with ties, against enumeration, published values and forged proofs."""

import itertools
import json
import signal
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import LinearConstraint, milp

import stagewise as sw

pytestmark = pytest.mark.filterwarnings("ignore::stagewise.Notice")

LIKERT = "count,tea,coffee,juice,water\n6,1,1,2,3\n1,1,2,3,4\n2,2,1,3,3\n1,2,2,1,3\n"


@cache
def weak_orders(n):
    every = itertools.product(range(n), repeat=n)
    return np.array([levels for levels in every if len(set(levels)) == max(levels) + 1])


def signs(levels):
    return np.sign(levels[..., :, None] - levels[..., None, :])


def distances(levels, ranks, weights, unranked):
    """From each weak order to all the ballots, by the definition."""
    is_listed = ~np.isnan(ranks)
    both = np.logical_or if unranked == "last" else np.logical_and
    is_compared = both(is_listed[:, :, None], is_listed[:, None, :])
    gaps = np.abs(signs(levels)[:, None] - signs(np.nan_to_num(ranks, nan=1e9)))
    return (gaps * is_compared).sum(axis=(2, 3)) @ weights / 2


def ballots(seed, n, voters=None, grades=None):
    rng = np.random.default_rng(seed)
    voters = voters or rng.integers(1, 8)
    grades = grades or [2, 3, 5, 1000][seed % 4]
    ranks = rng.integers(1, grades + 1, (voters, n)).astype(float)
    ranks[:, 1:][rng.random((voters, n - 1)) < 0.3 * (seed % 3 == 0)] = np.nan
    weights = [np.ones(voters, int), rng.integers(1, 10**6, voters), rng.random(voters)][
        seed % 5 % 3
    ]
    unranked = ["last", "ignore"][seed % 2]
    data = sw.Rankings.from_scores(-ranks, items=range(n), weights=weights, unranked=unranked)
    return data, (ranks, weights, unranked)


def tournament(seed, n):
    """One game for each pair, with few draws. Its relaxation is far weaker than that of ratings."""
    rng, ends = np.random.default_rng(seed), np.column_stack(np.triu_indices(n, 1))
    ranks, weights = np.full((len(ends), n), np.nan), np.ones(len(ends), int)
    ranks[np.arange(len(ends))[:, None], ends] = rng.integers(0, 30, ends.shape)
    return sw.Rankings.from_scores(-ranks, items=range(n)), (ranks, weights, "ignore")


def levels_of(tiers):
    return np.array(
        [at for _, at in sorted((i, at) for at, tier in enumerate(tiers) for i in tier)]
    )


def test_the_optimum_and_all_its_equals_are_those_of_enumeration(tmp_path):
    for seed in range(300):
        data, facts = ballots(seed, n := 1 + seed % 13 % 6)
        costs = distances(weak_orders(n), *facts)
        best = sw.tied_consensus(data, certificate=tmp_path / "proof")
        assert (best.optimal, best.cost) == (True, pytest.approx(costs.min()))
        assert best.lower_bound <= costs.min() * (1 + 1e-12)
        assert distances(levels_of(best.tiers)[None], *facts) == pytest.approx(best.cost)
        proof = sw.verify(data, tmp_path / "proof")
        assert (proof.tiers, proof.cost, proof.optimal) == (
            best.tiers,
            pytest.approx(best.cost),
            True,
        )
        optima = {tuple(levels) for levels in weak_orders(n)[costs <= costs.min() * (1 + 1e-12)]}
        assert best.unique is None or len(optima) > 1
        listed = sw.tied_consensus(data, all=True, limit=20)
        found = {tuple(levels_of(tiers)) for tiers in listed.orders}
        assert (found <= optima, len(found), len(listed.orders)) == (
            True,
            *[min(len(optima), 20)] * 2,
        )
        assert (listed.complete, listed.unique) == (len(optima) <= 20, len(optima) == 1)


def by_integer_program(ranks, weights, unranked):
    n = ranks.shape[1]
    cells, tie = np.eye(n * n).reshape(n, n, -1), np.zeros((1, n), int)
    prices = np.zeros((n, n))
    for a, b in itertools.permutations(range(n), 2):
        pair = ranks[:, [a, b]], weights, unranked
        prices[a, b] = np.subtract(*distances(np.array([[0, 1], [0, 0]]), *pair))
    rows = [
        cells[a, c] - cells[a, b] - cells[b, c] for a, b, c in itertools.permutations(range(n), 3)
    ]
    pairs = [cells[a, b] + cells[b, a] for a, b in itertools.combinations(range(n), 2)]
    rules = [LinearConstraint(np.array(rows), ub=0), LinearConstraint(np.array(pairs), ub=1)]
    found = milp(
        prices.ravel(), integrality=1, bounds=(0, 1), constraints=rules, options={"mip_rel_gap": 0}
    )
    return found.fun + distances(tie, ranks, weights, unranked)[0]


def test_searches_that_branch_equal_an_integer_program_and_verify(tmp_path):
    branched = 0
    for seed in (0, 2, 18, 50):
        data, facts = tournament(seed, 14)
        best = sw.tied_consensus(data, certificate=tmp_path / "proof")
        assert (best.optimal, best.cost) == (True, pytest.approx(by_integer_program(*facts)))
        assert sw.verify(data, tmp_path / "proof").optimal
        branched += best.nodes > 1
    assert branched >= 3


def test_published_values(real_data):
    data = sw.read(real_data / "studies/emd.csv", unranked="ignore")
    best = sw.tied_consensus(data, all=True)
    assert (round(best.tau_x, 6), best.optimal, best.complete) == (0.165561, True, True)
    assert [tiers[:3] for tiers in best.orders] == [[["D"], ["J"], ["E", "K"]]] * 3


def test_an_even_vote_is_a_tie_and_the_middle_of_a_best_worst_task_is_none():
    assert sw.tied_consensus([["a", "b", "c"], ["b", "a", "c"]]).tiers == [["a", "b"], ["c"]]
    tasks = pd.DataFrame([list("abcdad")] * 5 + [list("abcdbd")])
    tasks.columns = ["item 1", "item 2", "item 3", "item 4", "best", "worst"]
    best = sw.tied_consensus(sw.read(tasks))
    assert (best.tiers, best.cost) == ([["a"], ["b"], ["c"], ["d"]], 2)


@pytest.fixture(scope="module")
def hard():
    return tournament(0, 24)[0]


def test_any_number_of_threads_gives_the_same_search(hard):
    one, three = (sw.tied_consensus(hard, n_jobs=jobs) for jobs in (1, 3))
    assert (one.tiers, one.nodes) == (three.tiers, three.nodes)
    assert one.nodes > 3


def test_a_stopped_search_keeps_a_bound_that_verifies(tmp_path):
    data, path = tournament(0, 90)[0], tmp_path / "proof"
    for limit in (0, 0.3):
        with pytest.warns(sw.NotProvedWarning, match="time limit"):
            best = sw.tied_consensus(data, time_limit=limit, certificate=path, all=True)
        assert (best.status, best.orders, best.complete) == ("time_limit", [], False)
        assert best.lower_bound == sw.verify(data, path).lower_bound < best.cost
    with pytest.raises(sw.Interrupted) as caught:
        sw.tied_consensus(data, progress=lambda *_: signal.raise_signal(signal.SIGINT))
    assert sorted(itertools.chain(*caught.value.result.tiers)) == list(range(90))


def test_a_forged_certificate_is_refused(hard, tmp_path):
    best = sw.tied_consensus(hard, certificate=(path := tmp_path / "proof"))
    claim, part, *steps = map(json.loads, path.read_text().splitlines())
    first, second, *rest = claim["tiers"]
    close = next(at for at, step in enumerate(steps) if step["step"] == "close")
    branch = next(at for at, step in enumerate(steps) if step["step"] == "branch")
    sw.consensus(hard, certificate=tmp_path / "strict")
    strict = list(map(json.loads, (tmp_path / "strict").read_text().splitlines()))

    def changed(at, **values):
        return [claim, part, *steps[:at], steps[at] | values, *steps[at + 1 :]]

    worse = [*rest, second, first]
    cost = distances(
        levels_of([list(map(int, tier)) for tier in worse])[None], *tournament(0, 24)[1]
    )
    assert cost[0] > best.cost
    dearer = claim | {"tiers": worse, "cost": int(cost[0])}
    for lines in [
        [claim | {"tiers": worse}, part, *steps],
        [dearer, part, *steps],
        [dearer, part | {"bound": part["bound"] + int(cost[0]) - best.cost}, *steps],
        [claim | {"tiers": [first, *rest]}, part, *steps],
        [claim, part, *steps[:-1], part, *steps],
        [claim, part | {"unit": 1009}, *steps],
        [claim, part, *steps[:close], *steps[close + 1 :]],
        [claim, part, *steps[:branch], *steps[branch + 1 :]],
        changed(close, triangles=""),
        changed(close, triangles=steps[close]["triangles"] + " 0 1 2 -1"),
        changed(close, triangles=steps[close]["triangles"] + " 0 1 0 1"),
    ]:
        path.write_text("".join(json.dumps(line) + "\n" for line in lines))
        with pytest.raises(sw.VerificationError):
            sw.verify(hard, path)
    # The proof for strict orderings says nothing of weak orders where ballots state ties.
    path.write_text("".join(json.dumps(line) + "\n" for line in [claim, *strict[1:]]))
    with pytest.raises(sw.InputError):
        sw.verify(hard, path)


def test_the_command_prints_writes_and_verifies_tiers(cli, write, tmp_path):
    file, proof, out = write(LIKERT, "likert.csv"), tmp_path / "proof", tmp_path / "out.csv"
    for _ in range(2):
        done = cli("consensus", file, "--allow-ties", "--certificate", proof, "-o", out)
        assert done.stdout.startswith(
            "tea = coffee > juice > water\n\nCost 9, tau_x 0.850000: proved"
        )
    assert pd.read_csv(out)["rank"].tolist() == [1, 1, 3, 4]
    assert (
        "tea = coffee > juice > water\n\nVerified: cost 9, optimal"
        in cli("verify", file, proof).stdout
    )
    found = json.loads(cli("consensus", file, "--allow-ties", "--all", "--json").stdout)
    assert found["orders"] == [found["tiers"]] == [[["tea", "coffee"], ["juice"], ["water"]]]


@pytest.mark.parametrize(
    "words",
    [
        "--method borda",
        "--top 2",
        "--rank-ranges",
        "--margin 1",
        "--first a",
        "--by x",
        "--checkpoint c",
    ],
)
def test_flags_that_do_not_combine_are_refused_by_name(cli, words):
    done = cli("consensus", "absent.csv", "--allow-ties", *words.split())
    assert f"{words.split()[0]} does not combine with --allow-ties" in done.stderr


def test_too_many_items_are_refused():
    with pytest.raises(sw.LimitError, match="limit of 2,000 for a consensus with ties"):
        sw.tied_consensus([range(2001)])
