//! The centres of models with a theta for each stage.

use std::sync::Mutex;

use numpy::{PyReadonlyArray1, PyReadonlyArray3, PyReadonlyArrayDyn};
use pyo3::prelude::*;
use stagewise_kemeny::Item;
use stagewise_permutations::Stop;
use stagewise_subset_search::{
    Profile, StageData, StageSolution, StageStanding, best_for_positions, search_by_name,
};

use crate::arrays::row_major;
use crate::workers::{self, Budget, EarlyStop};

/// The centre; its cost, the lower bound and the nodes; and the cause of any early stop.
type Found = (Vec<Item>, (f64, f64, u64), Option<EarlyStop>);

/// The best order under one of the stage costs that [`search_by_name`] knows.
#[pyfunction]
#[pyo3(signature = (cost, shares, start, budget, report, *, theta=None, orderings=None, barred=None))]
#[expect(clippy::too_many_arguments, reason = "the last three are Python's keywords")]
pub fn search_stages(
    cost: &str,
    shares: PyReadonlyArrayDyn<'_, f64>,
    start: Vec<Item>,
    budget: Budget,
    report: Py<PyAny>,
    theta: Option<PyReadonlyArray1<'_, f64>>,
    orderings: Option<PyReadonlyArray1<'_, u32>>,
    barred: Option<Item>,
) -> PyResult<Found> {
    let data = StageData {
        shares: row_major(&shares)?,
        theta: theta.as_ref().map(row_major).transpose()?,
        orderings: orderings.as_ref().map(row_major).transpose()?.unwrap_or_default(),
        barred,
    };
    search(shares.py(), &budget, report, |stop, report| {
        search_by_name(cost, &data, start, stop, report)
    })
}

/// The best centre with a theta for each ballot position, for few items.
#[pyfunction]
pub fn search_positions(
    shares: PyReadonlyArray3<'_, f64>,
    reach: Vec<f64>,
    start: Vec<Item>,
    budget: Budget,
    report: Py<PyAny>,
) -> PyResult<Found> {
    let (py, shares) = (shares.py(), row_major(&shares)?);
    search(py, &budget, report, |stop, _| best_for_positions(shares, &reach, start, stop))
}

/// The searches' own value of a stage's least cost, for a test to hold against the likelihoods.
#[pyfunction]
pub fn stage_costs(choices: usize, target: usize, means: Vec<f64>) -> Vec<f64> {
    let profile = Profile::around(choices, target);
    means.into_iter().map(|mean| profile.at(mean)).collect()
}

fn search(
    py: Python<'_>,
    budget: &Budget,
    report: Py<PyAny>,
    work: impl FnOnce(&Stop, &dyn Fn(StageStanding)) -> StageSolution + Send,
) -> PyResult<Found> {
    let (stop, latest) = (budget.stop(), Mutex::new(None));
    let figures = |at: StageStanding| (at.cost, at.bound, at.nodes);
    let poll = |py: Python<'_>| {
        let standing = latest.lock().ok().and_then(|latest| *latest);
        standing.map_or(Ok(()), |standing| report.call1(py, figures(standing)).map(drop))
    };
    let record = |standing| latest.lock().iter_mut().for_each(|latest| **latest = Some(standing));
    let finished = workers::run(py, budget.threads, &stop, poll, || work(&stop, &record))?;
    Ok((finished.value.order, figures(finished.value.standing), finished.stopped))
}
