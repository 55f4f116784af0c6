//! The centres of models with a theta for each stage.

use std::sync::Mutex;

use numpy::{PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArray3};
use pyo3::prelude::*;
use stagewise_codes::Stop;
use stagewise_search::Item;
use stagewise_search::stages::{
    AnyTarget, EitherEnd, Entropy, FixedTheta, FreeTheta, NotFirst, Profile, StageSolution,
    StageStanding, best_for_positions, shortest_path,
};

use crate::arrays::row_major;
use crate::workers::{self, Request};

/// The centre; its cost, the lower bound and the nodes; and the exception that stopped the search.
type Found = (Vec<Item>, (f64, f64, u64), Option<PyErr>);

/// The best centre of the generalized Mallows model for the matrix `q`.
#[pyfunction]
pub fn search_gmm(
    q: PyReadonlyArray2<'_, f64>,
    theta: Option<PyReadonlyArray1<'_, f64>>,
    start: Vec<Item>,
    request: Request,
    report: Py<PyAny>,
) -> PyResult<Found> {
    let (py, n, q) = (q.py(), start.len(), row_major(&q)?);
    let theta = theta.as_ref().map(row_major).transpose()?;
    search(py, &request, report, |stop, report| match theta {
        Some(theta) => shortest_path(&FixedTheta::new(n, q, theta), start, stop, report),
        None => shortest_path(&FreeTheta::new(n, q), start, stop, report),
    })
}

/// The best stage order of the skew-merged model for the matrix Q, or of the signed one for its own.
/// Here and below, a `barred` item may not come first.
#[pyfunction]
pub fn search_either_end(
    shares: PyReadonlyArray2<'_, f64>,
    is_signed: bool,
    barred: Option<Item>,
    start: Vec<Item>,
    request: Request,
    report: Py<PyAny>,
) -> PyResult<Found> {
    let (py, n, shares) = (shares.py(), start.len(), row_major(&shares)?);
    let cost = if is_signed { EitherEnd::signed } else { EitherEnd::skew_merged };
    search(py, &request, report, |stop, report| {
        shortest_path(&NotFirst { cost: cost(n, shares), barred }, start, stop, report)
    })
}

/// The best stage order for complete orderings, with any target or else a free distribution a stage.
#[pyfunction]
pub fn search_places(
    orderings: PyReadonlyArray1<'_, u32>,
    shares: PyReadonlyArray1<'_, f64>,
    is_free: bool,
    barred: Option<Item>,
    start: Vec<Item>,
    request: Request,
    report: Py<PyAny>,
) -> PyResult<Found> {
    let (py, n) = (shares.py(), start.len());
    let (orderings, shares) = (row_major(&orderings)?, row_major(&shares)?);
    search(py, &request, report, |stop, report| {
        if is_free {
            let cost = Entropy::new(n, orderings, shares);
            shortest_path(&NotFirst { cost, barred }, start, stop, report)
        } else {
            let cost = AnyTarget::new(n, orderings, shares);
            shortest_path(&NotFirst { cost, barred }, start, stop, report)
        }
    })
}

/// The best centre with a theta for each ballot position, for few items.
#[pyfunction]
pub fn search_positions(
    shares: PyReadonlyArray3<'_, f64>,
    reach: Vec<f64>,
    start: Vec<Item>,
    request: Request,
    report: Py<PyAny>,
) -> PyResult<Found> {
    let (py, shares) = (shares.py(), row_major(&shares)?);
    search(py, &request, report, |stop, _| best_for_positions(shares, &reach, start, stop))
}

/// The searches' own value of a stage's least cost, for a test to hold against the likelihoods.
#[pyfunction]
pub fn stage_costs(choices: usize, target: usize, means: Vec<f64>) -> Vec<f64> {
    let profile = Profile::around(choices, target);
    means.into_iter().map(|mean| profile.at(mean)).collect()
}

fn search(
    py: Python<'_>,
    request: &Request,
    report: Py<PyAny>,
    work: impl FnOnce(&Stop, &dyn Fn(StageStanding)) -> StageSolution + Send,
) -> PyResult<Found> {
    let (stop, latest) = (request.stop(), Mutex::new(None));
    let figures = |at: StageStanding| (at.cost, at.bound, at.nodes);
    let poll = |py: Python<'_>| {
        let standing = latest.lock().ok().and_then(|latest| *latest);
        standing.map_or(Ok(()), |standing| report.call1(py, figures(standing)).map(drop))
    };
    let record = |standing| latest.lock().iter_mut().for_each(|latest| **latest = Some(standing));
    let finished = workers::run(py, request.threads, &stop, poll, || work(&stop, &record))?;
    Ok((finished.value.order, figures(finished.value.standing), finished.raised))
}
