"""Every search and optimiser says why it stopped."""

import dataclasses
import json
import signal

import interface
import numpy as np
import pytest
from oracles import as_lolib, tournament
from paths import ROOT, TESTS

import stagewise as sw
from stagewise._models.stage_order.search import search_class
from stagewise._registry import estimators, model_class
from stagewise._runtime.budget import Budget
from stagewise._runtime.progress import listening

pytestmark = pytest.mark.filterwarnings("ignore::stagewise.Notice")

VOTES = ROOT / "examples/flavours.soc"
HOPELESS = tournament(120, 0)
NOISE = sw.Mallows.from_parameters(range(150), 0).sample(31, 0)

SEARCHES = [sw.consensus, sw.all_optima, sw.rank_ranges, sw.margin, sw.what_if]


def press_ctrl_c(_):
    signal.raise_signal(signal.SIGINT)


@pytest.mark.parametrize("search", SEARCHES)
def test_a_search_is_optimal_out_of_time_or_interrupted(search):
    assert search(sw.read(VOTES)).status is sw.Status.OPTIMAL
    with pytest.warns(sw.NotProvedWarning, match="time limit"):
        assert search(NOISE, time_limit=0).status is sw.Status.TIME_LIMIT
    with listening(press_ctrl_c), pytest.raises(sw.Interrupted) as caught:
        search(NOISE)
    assert caught.value.result.status is sw.Status.INTERRUPTED


def test_an_unproved_search_that_had_its_time_is_a_heuristic():
    assert sw.linear_ordering(HOPELESS, "borda").status == "heuristic"
    assert sw.linear_ordering(HOPELESS * np.pi, "greedy").status == "heuristic"
    assert sw.linear_ordering([[0, 1], [0, 0]], "borda", time_limit=0).status == "optimal"
    assert sw.all_optima([[1, 2, 3], [3, 2, 1]], limit=2).status == "iteration_limit"


def test_a_search_with_a_checkpoint_stops_for_the_time_that_its_save_needs(tmp_path):
    best = sw.linear_ordering(HOPELESS, time_limit=0.1, checkpoint=tmp_path / "search")
    assert best.status == "time_limit"


@pytest.mark.parametrize("name", estimators())
def test_a_finished_fit_has_its_kinds_status(name, tmp_path):
    model = interface.fitted(name)
    proved = "optimal" if hasattr(model, "log_likelihood_bound_") else "converged"
    special = {"mixture": "local_optimum", "infinite-gmm": "local_optimum", "kde": "heuristic"}
    assert model.status_ is sw.Status(special.get(name, proved))
    model.save(tmp_path / "model.json")
    assert sw.load(tmp_path / "model.json").status_ is model.status_


@pytest.mark.parametrize(
    "name", ["mallows", "gmm", "gmm-positions", "gmm-skew-merged", "full", "plackett-luce"]
)
def test_a_fit_that_is_cut_short_says_by_what(name):
    with pytest.warns(sw.NotProvedWarning, match="time limit of 0 s"):
        assert model_class(name)(time_limit=0).fit(NOISE).status_ == "time_limit"
    with listening(press_ctrl_c), pytest.raises(KeyboardInterrupt) as caught:
        model_class(name)().fit(NOISE)
    # This one shows its progress before it has any answer.
    if name != "gmm-positions":
        assert caught.value.result.status_ == "interrupted"


@pytest.mark.parametrize(
    "model", [sw.PlackettLuce(max_iter=1), sw.Mixture(max_iter=1, n_init=1)], ids=repr
)
def test_a_limit_of_iterations_is_not_blamed_on_the_time(model):
    with pytest.warns(sw.NotProvedWarning, match="max_iter, 1") as warned:
        assert model.fit(sw.read(VOTES)).status_ == "iteration_limit"
    assert not any("time limit" in str(each.message) for each in warned)


def test_a_search_without_a_bound_is_stopped_by_its_memory():
    data, budget = sw.Mallows.from_parameters(range(27), 0).sample(20, 0), Budget.begin(None, 1, 0)
    found = search_class("full", data, list(range(27)), budget, lambda _: None)
    assert found.status == "memory_limit"


def test_a_likelihood_without_a_maximum_has_not_converged():
    assert sw.PlackettLuce().fit([[1, 2, 3], [2, 1, 3]]).status_ == "iteration_limit"


def test_uncertainty_and_comparisons_have_a_status():
    data = sw.read(VOTES)
    assert sw.bootstrap(data).status == sw.posterior(data).status == "optimal"
    assert sw.bootstrap(data, 10**7, time_limit=0.2).status == "time_limit"
    assert sw.posterior(data, "mcmc").status == "converged"
    assert sw.posterior(data, "mcmc", draws=8).status == "iteration_limit"
    result = sw.compare(data, ["mallows", "thurstone"])
    assert (
        {row.status for row in result.models}
        == {"optimal", result.status}
        == {"optimal", "converged"}
    )
    assert sw.compare(data, time_limit=0).status == "time_limit"


def test_the_commands_give_the_status_in_json(cli, write):
    for arguments, status in [
        (["consensus", VOTES], "optimal"),
        (["consensus", write(as_lolib(HOPELESS), "matrix"), "--time-limit", 0], "time_limit"),
        (["bootstrap", VOTES], "optimal"),
        (["fit", "mallows x2", VOTES, "--starts", 1], "local_optimum"),
        (["fit", "thurstone", VOTES], "converged"),
    ]:
        assert json.loads(cli(*arguments, "--json").stdout)["status"] == status


def test_a_stored_model_without_a_status_gets_the_one_that_it_implies():
    assert sw.load(TESTS / "stored/model-v1.json").status_ is sw.Status.OPTIMAL
    models = map(sw.load, (TESTS / "stored/families-v1").glob("*.json"))
    assert {model.status_ for model in models} == {"optimal", "converged", "local_optimum", None}


def test_an_error_in_a_progress_function_is_raised_and_is_no_status():
    with pytest.raises(ZeroDivisionError):
        sw.linear_ordering(HOPELESS, progress=lambda *_: 1 / 0)


def test_a_budget_cannot_be_changed():
    budget = Budget.begin(10, 1, 0)
    with pytest.raises(dataclasses.FrozenInstanceError):
        budget.seed = 1
    assert (budget.less(10).expired, budget.share(0).expired, budget.expired) == (True, True, False)
