//! The Mallows models under other distances than Kendall's.

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use rayon::prelude::*;
use stagewise_likelihoods::distances::{Cayley, Metric, Ulam, median, spearman, tableaux};

use crate::arrays::row_major;
use crate::workers::{self, Budget, EarlyStop};

type Entries<'py> = Bound<'py, PyArray1<u32>>;

/// Each ordering's distance from the identity: Ulam's, or else Cayley's.
#[pyfunction]
pub fn edit_distances<'py>(
    rows: PyReadonlyArray2<'py, u32>,
    is_ulam: bool,
    threads: usize,
) -> PyResult<Entries<'py>> {
    let (py, orderings) = (rows.py(), row_major(&rows)?.par_chunks(rows.shape()[1]));
    let distance = if is_ulam { Ulam::distance } else { Cayley::distance };
    let found: Vec<u32> = workers::finish(py, threads, |_| Ok(orderings.map(distance).collect()))?;
    Ok(found.into_pyarray(py))
}

/// The ordering; its total distance, the lower bound and the nodes; whether it is known to be the
/// only one or not; and the cause of any early stop.
type Found = (Vec<u32>, (f64, f64, u64), Option<bool>, Option<EarlyStop>);

/// The ordering of least total distance to the weighted rows: Ulam's, or else Cayley's.
#[pyfunction]
pub fn search_median(
    rows: PyReadonlyArray2<'_, u8>,
    weights: Vec<f64>,
    is_ulam: bool,
    starts: Vec<Vec<u8>>,
    slack: f64,
    budget: Budget,
    tick: Py<PyAny>,
) -> PyResult<Found> {
    let (py, n, rows, stop) = (rows.py(), rows.shape()[1], row_major(&rows)?, budget.stop());
    let search = || match is_ulam {
        true => median(&Ulam::new(n, rows, weights), &starts, slack, budget.seed, &stop),
        false => {
            median(&Cayley::new(n, rows.to_vec(), weights), &starts, slack, budget.seed, &stop)
        }
    };
    let finished = workers::run(py, budget.threads, &stop, |py| tick.call0(py).map(drop), search)?;
    let best = finished.value;
    let unique = (best.is_tied || best.is_finished).then_some(!best.is_tied);
    let order = best.order.into_iter().map(u32::from).collect();
    Ok((order, (best.cost, best.bound, best.nodes), unique, finished.stopped))
}

/// The number of orderings at each of Ulam's distances.
#[pyfunction]
pub fn ulam_counts(py: Python<'_>, n: usize) -> PyResult<Vec<f64>> {
    workers::finish(py, 0, |stop| tableaux::counts(n, stop))
}

/// For each of Ulam's distances, so many uniform orderings.
#[pyfunction]
pub fn sample_ulam(py: Python<'_>, sizes: Vec<usize>, budget: Budget) -> PyResult<Entries<'_>> {
    let draw = |stop: &_| tableaux::sample(&sizes, budget.seed, stop);
    Ok(workers::finish(py, budget.threads, draw)?.into_pyarray(py))
}

/// For each theta, one chain's estimates of the mean and the variance of Spearman's distance.
#[pyfunction]
pub fn spearman_moments(
    py: Python<'_>,
    n: usize,
    thetas: Vec<f64>,
    sweeps: usize,
    budget: Budget,
) -> PyResult<Vec<(f64, f64)>> {
    workers::finish_in_time(py, &budget, |stop| spearman::moments(n, &thetas, sweeps, stop))
}

/// Orderings from Markov chains under Spearman's distance.
#[pyfunction]
pub fn sample_spearman(
    py: Python<'_>,
    n: usize,
    theta: f64,
    size: usize,
    budget: Budget,
) -> PyResult<Entries<'_>> {
    let draw = |stop: &_| spearman::sample(n, theta, size, budget.seed, stop);
    Ok(workers::finish(py, budget.threads, draw)?.into_pyarray(py))
}
