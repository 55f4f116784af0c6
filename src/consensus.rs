//! The consensus of a matrix of wins.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::time::Duration;

use numpy::PyReadonlyArray2;
use pyo3::exceptions::{PyOSError, PyValueError};
use pyo3::prelude::*;
use stagewise_kemeny::{
    Cost, Counted, Index, Method, Progress, Settings, Solution, Standing, branch_and_cut,
};
use stagewise_permutations::Stop;

use crate::arrays::row_major;
use crate::problem::Problem;
use crate::workers::{self, Budget, EarlyStop};

/// How long ties are still settled after a stop.
pub const GRACE: Duration = Duration::from_millis(200);

/// A problem of this few items is first tried on the calling thread, for about as long as it takes
/// to start threads a few times over. Most are solved by then.
const FEW_ITEMS: usize = 64;
const FIRST_TRY: Duration = Duration::from_micros(400);

/// The cost, the lower bound and the nodes.
pub type Figures = (Cost, Cost, u64);

/// `floor` is what every ordering pays.
pub fn figures(floor: Cost, standing: Standing) -> Figures {
    (floor + standing.excess, floor + standing.bound, standing.nodes)
}

/// The entries of `_core.Solved`.
#[derive(IntoPyObject)]
pub struct Solved {
    order: Vec<Index>,
    pub figures: Figures,
    unique: Option<bool>,
    history: Vec<(f64, Figures)>,
    is_too_large: bool,
    winner_beats_all: bool,
}

impl Solved {
    pub fn new(
        counted: &Counted,
        best: Solution,
        tolerance: f64,
        stop: &Stop,
        progress: &Progress,
    ) -> Self {
        let (Counted { problem, floor, favoured, compared }, mut order) = (counted, best.order);
        // Items in no comparison cost the same anywhere, and must not look like winners.
        if *compared < order.len() {
            let mut is_idle = vec![false; order.len()];
            favoured[*compared..].iter().for_each(|&item| is_idle[item as usize] = true);
            order.sort_by_key(|&item| is_idle[item as usize]);
        }
        let Standing { excess, bound, .. } = best.standing;
        let is_proved = (excess - bound) as f64 <= tolerance * excess as f64;
        let moments = progress.history().into_iter();
        Self {
            figures: figures(*floor, best.standing),
            unique: is_proved.then(|| problem.is_unique(&order, excess, stop)).flatten(),
            history: moments.map(|(seconds, then)| (seconds, figures(*floor, then))).collect(),
            is_too_large: best.is_too_large,
            winner_beats_all: problem.beats_all(order[0]),
            order,
        }
    }
}

/// The record of one search, for its certificate.
#[pyclass(frozen)]
pub struct ProofLog(pub branch_and_cut::ProofLog);

#[pymethods]
impl ProofLog {
    #[new]
    fn new(folder: PathBuf) -> Self {
        Self(branch_and_cut::ProofLog::new(&folder))
    }

    fn version(&self) -> u32 {
        self.0.version()
    }

    /// Writes a file of the steps between two given lines.
    fn write(&self, py: Python<'_>, path: PathBuf, first: &str, last: &str) -> PyResult<()> {
        py.detach(|| {
            let mut out = BufWriter::with_capacity(1 << 16, File::create(path)?);
            writeln!(out, "{first}")?;
            self.0.write(&mut out)?;
            writeln!(out, "{last}")?;
            out.flush()
        })
        .map_err(|error| PyOSError::new_err((error.raw_os_error(), error.to_string())))
    }
}

pub fn method_named(name: &str) -> PyResult<Method> {
    Ok(match name {
        "exact" => Method::Exact,
        "local" => Method::Local,
        "borda" => Method::Borda,
        "greedy" => Method::Greedy,
        "pivot" => Method::Pivot,
        other => return Err(PyValueError::new_err(format!("unknown method {other}"))),
    })
}

/// What was found, and the cause of any early stop.
#[pyfunction]
pub fn solve(
    problem: PyRef<'_, Problem>,
    ballots: Option<PyReadonlyArray2<'_, Index>>,
    method: &str,
    budget: Budget,
    tolerance: f64,
    report: Py<PyAny>,
    proof_log: Option<PyRef<'_, ProofLog>>,
) -> PyResult<(Solved, Option<EarlyStop>)> {
    let (py, counted, stop) = (problem.py(), &problem.0, budget.stop());
    let settings = Settings {
        method: method_named(method)?,
        seed: budget.seed,
        tolerance,
        ballots: ballots.as_ref().map(row_major).transpose()?.unwrap_or_default(),
        favoured: &counted.favoured,
        proof_log: proof_log.as_ref().map(|proof_log| &proof_log.0),
        grace: GRACE,
        sizes: budget.sizes(),
    };
    let search = |stop: &Stop, progress: &Progress| {
        let best = stagewise_kemeny::solve(&counted.problem, &settings, stop, progress);
        Solved::new(counted, best, tolerance, stop, progress)
    };
    let has_time = stop.time_left().is_none_or(|left| left > FIRST_TRY);
    if counted.problem.n() <= FEW_ITEMS && has_time && settings.proof_log.is_none() {
        let soon = Stop::after(Some(FIRST_TRY));
        let solved = workers::inline(py, || search(&soon, &Progress::default()));
        if !soon.was_heeded() {
            return Ok((solved, None));
        }
    }
    let progress = Progress::default();
    let poll = |py: Python<'_>| match progress.read() {
        Some(standing) => report.call1(py, figures(counted.floor, standing)).map(drop),
        None => Ok(()),
    };
    let finished = workers::run(py, budget.threads, &stop, poll, || search(&stop, &progress))?;
    Ok((finished.value, finished.stopped))
}
