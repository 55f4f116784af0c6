//! The consensus of a matrix of wins.

use std::sync::OnceLock;

use numpy::{PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use stagewise_search::{Cost, Item, Margins, Method, Progress, Settings, Standing};

use crate::arrays::row_major;
use crate::errors::bad_input;
use crate::workers::{self, Request};

/// The cost, the lower bound and the nodes.
type Figures = (Cost, Cost, u64);

/// The ordering, its figures, and the exception that stopped the search, if one did.
#[pyfunction]
pub fn solve(
    wins: PyReadonlyArray2<'_, Cost>,
    ballots: PyReadonlyArray2<'_, Item>,
    method: &str,
    request: Request,
    tolerance: f64,
    report: Py<PyAny>,
) -> PyResult<(Vec<Item>, Figures, Option<PyErr>)> {
    let method = match method {
        "exact" => Method::Exact,
        "local" => Method::Local,
        "borda" => Method::Borda,
        "greedy" => Method::Greedy,
        "pivot" => Method::Pivot,
        other => return Err(PyValueError::new_err(format!("unknown method {other}"))),
    };
    let settings =
        Settings { method, seed: request.seed, tolerance, ballots: row_major(&ballots)? };
    let (py, n, wins) = (wins.py(), wins.shape()[0], row_major(&wins)?);
    let stop = request.stop();
    let (progress, known_floor) = (Progress::default(), OnceLock::new());
    let figures = |floor: Cost, at: Standing| (floor + at.excess, floor + at.bound, at.nodes);

    let poll = |py: Python<'_>| match known_floor.get().zip(progress.read()) {
        Some((&floor, standing)) => report.call1(py, figures(floor, standing)).map(drop),
        None => Ok(()),
    };
    let finished = workers::run(py, request.threads, &stop, poll, || {
        Margins::from_wins(n, wins).map(|(margins, floor)| {
            known_floor.get_or_init(|| floor);
            (stagewise_search::solve(&margins, &settings, &stop, &progress), floor)
        })
    })?;
    let (solution, floor) = finished.value.map_err(bad_input)?;
    Ok((solution.order, figures(floor, solution.standing), finished.raised))
}
