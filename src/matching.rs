//! Permanents, marginals and samples, for many problems at once.

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use rand::Rng;
use rayon::prelude::*;
use stagewise_matching::{MatchingError, Problem, RowBound, Sampler};
use stagewise_permutations::Stop;
use stagewise_permutations::random::stream;

use crate::arrays::row_major;
use crate::errors::matching_failure;
use crate::workers::{self, Budget};

/// The fields of `stagewise._matching.batch.Job`.
#[derive(FromPyObject)]
pub struct Job<'py> {
    /// The matrices, end to end.
    log_weights: PyReadonlyArray1<'py, f64>,
    /// The rows and columns of each.
    shapes: PyReadonlyArray2<'py, i64>,
    unmatched: bool,
    budget: Budget,
    /// Called at intervals, to show that the work goes on.
    tick: Py<PyAny>,
}

impl Job<'_> {
    /// Works on the problems in parallel. The first failure is raised with its problem's index.
    fn run<T: Send>(
        &self,
        work: impl Fn(usize, &Problem, &Stop) -> Result<T, MatchingError> + Sync,
    ) -> PyResult<Vec<T>> {
        let (mut rest, mut problems) = (row_major(&self.log_weights)?, Vec::new());
        for shape in row_major(&self.shapes)?.chunks_exact(2) {
            let (rows, columns) = (shape[0] as usize, shape[1] as usize);
            let log_weights = rest
                .split_off(..rows * columns)
                .ok_or_else(|| PyValueError::new_err("too few weights"))?;
            problems.push(Problem { rows, columns, log_weights, unmatched: self.unmatched });
        }
        let (stop, tick) = (self.budget.stop(), &self.tick);
        let each = |(at, problem)| {
            let checked = if at % 64 == 63 { stop.check() } else { Ok(()) };
            checked
                .map_err(MatchingError::from)
                .and_then(|()| work(at, problem, &stop))
                .map_err(|error| (at, error))
        };
        let all = || problems.par_iter().enumerate().map(each).collect::<Vec<_>>();
        let finished = workers::run(
            self.log_weights.py(),
            self.budget.threads,
            &stop,
            |py| tick.call0(py).map(drop),
            all,
        )?;
        let results = finished.unless_interrupted()?;
        results.into_iter().collect::<Result<_, _>>().map_err(matching_failure)
    }
}

type Floats<'py> = Bound<'py, PyArray1<f64>>;

/// Each problem's exact log permanent.
#[pyfunction]
pub fn log_permanents(job: Job<'_>) -> PyResult<Vec<f64>> {
    job.run(|_, problem, stop| stagewise_matching::log_permanent(problem, stop))
}

/// Each problem's log permanent, and all the marginals end to end: exact, or Bethe's.
#[pyfunction]
pub fn edge_marginals(
    job: Job<'_>,
    bethe_rounds: Option<usize>,
) -> PyResult<(Floats<'_>, Floats<'_>)> {
    let found = job.run(|_, problem, stop| match bethe_rounds {
        Some(rounds) => stagewise_matching::bethe(problem, rounds, stop),
        None => stagewise_matching::marginals(problem, stop),
    })?;
    let py = job.log_weights.py();
    let log_z: Vec<f64> = found.iter().map(|each| each.log_z).collect();
    let edges: Vec<f64> = found.into_iter().flat_map(|each| each.edges).collect();
    Ok((log_z.into_pyarray(py), edges.into_pyarray(py)))
}

/// The Bethe approximation's lower and upper bound on each log permanent.
#[pyfunction]
pub fn bethe_bounds(job: Job<'_>) -> PyResult<Vec<(f64, f64)>> {
    job.run(|_, problem, stop| stagewise_matching::bethe_bounds(problem, stop))
}

/// Huber and Law's bound on each log permanent, for a test to hold against the permanent.
#[pyfunction]
pub fn huber_law_bounds(job: Job<'_>) -> PyResult<Vec<f64>> {
    job.run(|_, problem, stop| {
        stagewise_matching::log_upper_bound(problem, RowBound::HuberLaw, stop)
    })
}

/// One problem's draws, its estimated log permanent and that estimate's variance.
type Drawn<'py> = (Bound<'py, PyArray1<i32>>, f64, f64);

/// `size` draws from each problem, each within `budget`.
#[pyfunction]
pub fn sample_matchings<'py>(
    job: Job<'py>,
    method: &str,
    size: usize,
    budget: u64,
) -> PyResult<Vec<Drawn<'py>>> {
    let sampler = match method {
        "auto" => Sampler::Auto,
        "exact" => Sampler::Subsets,
        "huber-law" => Sampler::HuberLaw,
        "deep-rejection" => Sampler::DeepRejection,
        other => return Err(PyValueError::new_err(format!("unknown sampler {other}"))),
    };
    let (py, seed) = (job.log_weights.py(), job.budget.seed);
    let drawn = job.run(|at, problem, stop| {
        stagewise_matching::sample(
            problem,
            sampler,
            size,
            stream(seed, at as u64).next_u64(),
            budget,
            stop,
        )
    })?;
    Ok(drawn
        .into_iter()
        .map(|each| (each.columns.into_pyarray(py), each.log_z, each.variance))
        .collect())
}
