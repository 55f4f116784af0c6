"""The number of components, chosen on samples whose truth is known."""

import json
import math

import numpy as np
import pytest
from paths import TESTS

import stagewise as sw

CLAIMS = TESTS / "inputs" / "claims"
ITEMS = list("abcdefghij")


def chosen(data, model="mallows", **options):
    mixture = sw.Mixture(model, "auto", max_components=2, n_init=4, n_jobs=1, **options)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("stagewise._models.mixture.mixture.notify", lambda *_: None)
        return len(mixture.fit(data).components_)


@pytest.mark.parametrize("size", [100, 1000])
@pytest.mark.parametrize("theta", [0, 0.3, 1])
def test_one_population_is_one_component(theta, size):
    truth = sw.Mallows.from_parameters(ITEMS, theta)
    assert sum(chosen(truth.sample(size, seed)) == 1 for seed in range(10)) >= 9


@pytest.mark.parametrize(
    ("other", "theta", "size"),
    [("jihgfedcba", 0.3, 100), ("fghijabcde", 0.5, 100), ("bacdefghji", 2, 1000)],
)
def test_two_camps_are_two_components(other, theta, size):
    camps = [sw.Mallows.from_parameters(list(center), theta) for center in (ITEMS, other)]
    truth = sw.Mixture.from_parameters(camps, [0.6, 0.4])
    assert sum(chosen(truth.sample(size, seed)) == 2 for seed in range(10)) >= 9


def test_held_out_likelihood_needs_a_clear_gain_for_another_component():
    samples = (sw.Mallows.from_parameters(ITEMS[:6], 0.5).sample(100, seed) for seed in range(6))
    assert [chosen(data, criterion="held-out", folds=3) for data in samples] == [1] * 6


def test_the_command_finds_one_population_and_shows_the_figure_that_chose_it(cli):
    arguments = ["fit", "mallows", CLAIMS / "one-population.soc", "--components", "auto"]
    arguments += ["--max-components", 3, "--starts", 6]
    found = json.loads(cli(*arguments, "--json").stdout)
    assert found["n_components"] == 1
    for row in found["selection"]:
        parameters = 2 * row["n_components"] - 1
        assert row["bic"] == pytest.approx(parameters * np.log(100) - 2 * row["log_likelihood"])
    assert found["extended_bic"] == pytest.approx(found["bic"] + 2 * math.lgamma(11))
    assert "Extended BIC" in cli(*arguments).stdout


def test_on_pure_noise_the_bic_that_is_shown_prefers_the_uniform_model():
    names = ["mallows", "gmm", "gmm-skew-merged", "gmm-any-order", "plackett-luce", "mallows x2"]
    result = sw.compare(sw.read(CLAIMS / "random-ballots.txt"), names, folds=2)
    assert min(result.models, key=lambda row: row.bic).model != "uniform"
    assert min(result.models, key=lambda row: row.extended_bic).model == "uniform"
    assert all(f"{row.extended_bic:.3f}" in repr(result) for row in result.models)


def test_a_centre_that_is_held_is_not_charged_for():
    data = sw.Mallows.from_parameters(ITEMS, 1).sample(50, 0)
    model = sw.Mallows(center=ITEMS).fit(data)
    assert model.extended_bic(data) == model.bic(data)
