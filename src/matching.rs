//! Permanents, marginals, samples and best matchings, for many problems at once.

use std::time::Duration;

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use rand::Rng;
use rayon::prelude::*;
use stagewise_matching::{Effort, MatchingError, Method, NONE, Problem};
use stagewise_permutations::Stop;
use stagewise_permutations::random::stream;

use crate::arrays::row_major;
use crate::errors::matching_failure;
use crate::workers::{self, Budget};

/// A job with at most this many edges first gets this long on the calling thread, since starting
/// other threads takes longer than most such jobs.
const BRIEF: (usize, Duration) = (20_000, Duration::from_millis(1));

const METHODS: [(&str, Method); 6] = [
    ("exact", Method::Exact),
    ("huber-law", Method::HuberLaw),
    ("deep-rejection", Method::DeepRejection),
    ("mcmc", Method::Mcmc),
    ("bethe", Method::Bethe),
    ("auto", Method::Auto),
];

type Array<'py, T> = Bound<'py, PyArray1<T>>;

/// Each edge's row and column, and where each problem's edges start, followed by their number.
type Edges<'py> =
    (PyReadonlyArray1<'py, u32>, PyReadonlyArray1<'py, u32>, PyReadonlyArray1<'py, i64>);

/// The fields of `stagewise._matching.effort.Effort`.
type Spending = (String, f64, f64, f64, f64, usize, f64, usize);

/// The fields of `stagewise._matching.batch.Batch`.
#[derive(FromPyObject)]
pub struct Batch<'py> {
    /// The rows and columns of each problem.
    shapes: PyReadonlyArray2<'py, i64>,
    /// `None` for whole matrices, end to end.
    edges: Option<Edges<'py>>,
    unmatched: bool,
    budget: Budget,
    /// Called at intervals, to show that the work goes on.
    tick: Py<PyAny>,
}

impl Batch<'_> {
    fn problems<'a>(&'a self, mut log_weights: &'a [f64]) -> PyResult<Vec<Problem<'a>>> {
        let edges = match &self.edges {
            Some((rows, columns, starts)) => {
                Some((row_major(rows)?, row_major(columns)?, row_major(starts)?))
            }
            None => None,
        };
        let problem = |(index, shape): (usize, &[i64])| {
            let (rows, columns) = (shape[0] as usize, shape[1] as usize);
            let ends = edges.map(|(rows, columns, starts)| {
                let span = starts[index] as usize..starts[index + 1] as usize;
                (&rows[span.clone()], &columns[span])
            });
            let log_weights = log_weights
                .split_off(..ends.map_or(rows * columns, |ends| ends.0.len()))
                .ok_or_else(|| PyValueError::new_err("too few weights"))?;
            Ok(Problem { rows, columns, log_weights, ends, unmatched: self.unmatched })
        };
        row_major(&self.shapes)?.chunks_exact(2).enumerate().map(problem).collect()
    }

    /// Works on the problems in parallel. The first failure is raised with its problem's index.
    fn run<T: Send>(
        &self,
        log_weights: &PyReadonlyArray1<'_, f64>,
        spending: Option<Spending>,
        work: impl Fn(&Problem, &Effort, &Stop) -> Result<T, MatchingError> + Sync,
    ) -> PyResult<Vec<T>> {
        let (py, log_weights) = (log_weights.py(), row_major(log_weights)?);
        let (problems, seed) = (self.problems(log_weights)?, self.budget.seed);
        // Only an exact answer is the same however soon its time limit falls.
        let is_brief = spending.is_none() && log_weights.len() <= BRIEF.0;
        let effort = spending.map_or(Ok(Effort::EXACT), effort)?;
        let each = |index: usize, stop: &Stop| {
            let effort = Effort { seed: stream(seed, index as u64).next_u64(), ..effort };
            let checked = if index % 64 == 63 { stop.check() } else { Ok(()) };
            (checked.map_err(MatchingError::from))
                .and_then(|()| work(&problems[index], &effort, stop))
                .map_err(|error| (index, error))
        };
        if is_brief {
            let stop = Stop::after(Some(BRIEF.1));
            let all = || (0..problems.len()).map(|index| each(index, &stop)).collect();
            let results: Result<_, _> = workers::inline(py, all);
            if !stop.was_heeded() {
                return results.map_err(matching_failure);
            }
        }
        let (stop, tick) = (self.budget.stop(), &self.tick);
        let all = || (0..problems.len()).into_par_iter().map(|index| each(index, &stop)).collect();
        let poll = |py: Python<'_>| tick.call0(py).map(drop);
        let results: Vec<_> =
            workers::run(py, self.budget.threads, &stop, poll, all)?.unless_interrupted()?;
        results.into_iter().collect::<Result<_, _>>().map_err(matching_failure)
    }
}

fn effort(spending: Spending) -> PyResult<Effort> {
    let (name, exact_each, exact, sampling, chain, size, error, iterations) = spending;
    let (_, method) = (METHODS.into_iter().find(|known| known.0 == name))
        .ok_or_else(|| PyValueError::new_err(format!("unknown method {name}")))?;
    Ok(Effort { method, exact_each, exact, sampling, chain, size, error, iterations, seed: 0 })
}

fn roughest(methods: impl Iterator<Item = Method>) -> &'static str {
    let method = methods.max();
    METHODS.iter().find(|known| Some(known.1) == method).unwrap_or(&METHODS[0]).0
}

/// Each problem's log permanent and its error, and the roughest method.
#[pyfunction]
pub fn log_permanents<'py>(
    batch: Batch<'py>,
    log_weights: PyReadonlyArray1<'py, f64>,
    effort: Option<Spending>,
) -> PyResult<(Array<'py, f64>, Array<'py, f64>, &'static str)> {
    let found = batch.run(&log_weights, effort, stagewise_matching::log_permanent)?;
    let py = log_weights.py();
    Ok((
        PyArray1::from_iter(py, found.iter().map(|each| each.value)),
        PyArray1::from_iter(py, found.iter().map(|each| each.error)),
        roughest(found.iter().map(|each| each.method)),
    ))
}

/// The fields of `stagewise._matching.batch.Marginals`.
type Marginals<'py> =
    (Array<'py, f64>, Array<'py, f64>, Option<Array<'py, f64>>, &'static str, usize);

/// Each problem's log permanent, and all the marginals end to end.
#[pyfunction]
pub fn edge_marginals<'py>(
    batch: Batch<'py>,
    log_weights: PyReadonlyArray1<'py, f64>,
    effort: Option<Spending>,
) -> PyResult<Marginals<'py>> {
    let found = batch.run(&log_weights, effort, stagewise_matching::marginals)?;
    let (py, count) = (log_weights.py(), log_weights.len()?);
    let has_errors = found.iter().any(|each| !each.errors.is_empty());
    let (mut edges, mut errors) = (Vec::with_capacity(count), Vec::new());
    for each in &found {
        edges.extend(&each.edges);
        errors.extend(&each.errors);
        errors.resize(if has_errors { edges.len() } else { 0 }, 0.0);
    }
    Ok((
        PyArray1::from_iter(py, found.iter().map(|each| each.log_z)),
        edges.into_pyarray(py),
        has_errors.then(|| errors.into_pyarray(py)),
        roughest(found.iter().map(|each| each.method)),
        found.iter().map(|each| each.unmixed).sum(),
    ))
}

/// The most work of a block that can be exact, if all such blocks together may take `total`.
#[pyfunction]
pub fn affordable_work(
    batch: Batch<'_>,
    log_weights: PyReadonlyArray1<'_, f64>,
    total: f64,
) -> PyResult<f64> {
    let each =
        |problem: &Problem, _: &Effort, stop: &Stop| stagewise_matching::exact_work(problem, stop);
    Ok(stagewise_matching::affordable(batch.run(&log_weights, None, each)?.concat(), total))
}

/// For each draw, the edge of every row of every problem, as an index into all edges or else -1.
/// Then the roughest method, and the number of nodes that have not mixed.
#[pyfunction]
pub fn sample_matchings<'py>(
    batch: Batch<'py>,
    log_weights: PyReadonlyArray1<'py, f64>,
    effort: Spending,
) -> PyResult<(Array<'py, i32>, &'static str, usize)> {
    let size = effort.5;
    let found = batch.run(&log_weights, Some(effort), |problem, effort, stop| {
        Ok((stagewise_matching::sample(problem, effort, stop)?, problem.log_weights.len()))
    })?;
    let mut edges = Vec::with_capacity(found.iter().map(|each| each.0.edges.len()).sum());
    for draw in 0..size {
        let mut first = 0;
        for (samples, count) in &found {
            let rows = samples.edges.len() / size;
            edges.extend(numbered_from(first, &samples.edges[draw * rows..][..rows]));
            first += count;
        }
    }
    Ok((
        edges.into_pyarray(log_weights.py()),
        roughest(found.iter().map(|each| each.0.method)),
        found.iter().map(|each| each.0.unmixed).sum(),
    ))
}

/// Up to `count` matchings of each problem, best first, as each row's edge; and their log weights.
#[pyfunction]
pub fn best_matchings<'py>(
    batch: Batch<'py>,
    log_weights: PyReadonlyArray1<'py, f64>,
    count: usize,
) -> PyResult<(Array<'py, i32>, Array<'py, f64>)> {
    let found = batch.run(&log_weights, None, |problem, _, stop| {
        Ok((stagewise_matching::best(problem, count, stop)?, problem.log_weights.len()))
    })?;
    let (mut edges, mut totals, mut first) = (Vec::new(), Vec::new(), 0);
    for ((own, log_weights), count) in found {
        edges.extend(numbered_from(first, &own));
        totals.extend(log_weights);
        first += count;
    }
    Ok((edges.into_pyarray(log_weights.py()), totals.into_pyarray(log_weights.py())))
}

fn numbered_from(first: usize, edges: &[u32]) -> impl Iterator<Item = i32> {
    edges.iter().map(move |&edge| if edge == NONE { -1 } else { (first + edge as usize) as i32 })
}
