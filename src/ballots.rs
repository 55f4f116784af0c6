//! Checking and counting ballots.

use numpy::{Element, IntoPyArray, PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;
use stagewise_codes::{BallotError, Ballots, Stop, Unranked, Weight};

use crate::arrays::row_major;
use crate::errors::bad_input;
use crate::workers;

/// The arrays of `stagewise._ballots.Ballots`.
#[derive(FromPyObject)]
pub struct BallotArrays<'py> {
    n_items: usize,
    entries: PyReadonlyArray1<'py, u32>,
    offsets: PyReadonlyArray1<'py, i64>,
    tied: PyReadonlyArray1<'py, bool>,
}

impl BallotArrays<'_> {
    fn check(&self) -> PyResult<Result<Ballots<'_>, BallotError>> {
        let (entries, offsets) = (row_major(&self.entries)?, row_major(&self.offsets)?);
        Ok(Ballots::new(self.n_items, entries, offsets, row_major(&self.tied)?))
    }

    pub fn view(&self) -> PyResult<Ballots<'_>> {
        self.check()?.map_err(bad_input)
    }
}

#[derive(FromPyObject)]
pub enum Weights<'py> {
    Whole(PyReadonlyArray1<'py, i64>),
    Real(PyReadonlyArray1<'py, f64>),
}

/// The first ballot that lists an item twice, and that item.
#[pyfunction]
pub fn first_repeat(ballots: BallotArrays<'_>) -> PyResult<Option<(usize, u32)>> {
    match ballots.check()? {
        Err(BallotError::RepeatedItem { ballot, item }) => Ok(Some((ballot, item))),
        checked => checked.map(|_| None).map_err(bad_input),
    }
}

/// The matrix of pairwise wins, with the type of the weights.
#[pyfunction]
pub fn count_wins<'py>(
    ballots: BallotArrays<'py>,
    weights: Weights<'py>,
    unranked_last: bool,
    threads: usize,
) -> PyResult<Bound<'py, PyAny>> {
    let unranked = if unranked_last { Unranked::Last } else { Unranked::Ignore };
    match weights {
        Weights::Whole(weights) => count(&ballots.view()?, &weights, unranked, threads),
        Weights::Real(weights) => count(&ballots.view()?, &weights, unranked, threads),
    }
}

fn count<'py, W: Weight + Element>(
    ballots: &Ballots,
    weights: &PyReadonlyArray1<'py, W>,
    unranked: Unranked,
    threads: usize,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, weights, stop) = (weights.py(), row_major(weights)?, Stop::default());
    let work = || stagewise_codes::count_wins(ballots, weights, unranked, &stop);
    let wins =
        workers::run(py, threads, &stop, |_| Ok(()), work)?.or_raise()?.map_err(bad_input)?;
    Ok(wins.into_pyarray(py).reshape([ballots.n_items(); 2])?.into_any())
}
