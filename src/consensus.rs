//! The consensus of a matrix of wins.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::sync::OnceLock;

use numpy::{PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::exceptions::{PyOSError, PyValueError};
use pyo3::prelude::*;
use stagewise_kemeny::{
    Cost, Item, Margins, Method, Progress, Settings, Solution, Standing, branch_and_cut, optima,
};

use crate::arrays::row_major;
use crate::errors::bad_input;
use crate::workers::{self, Budget, EarlyStop};

/// The cost, the lower bound and the nodes.
pub type Figures = (Cost, Cost, u64);

/// `floor` is what every ordering pays.
pub fn figures(floor: Cost, standing: Standing) -> Figures {
    (floor + standing.excess, floor + standing.bound, standing.nodes)
}

/// The entries of `_core.Solved`.
#[derive(IntoPyObject)]
pub struct Solved {
    order: Vec<Item>,
    figures: Figures,
    unique: Option<bool>,
    history: Vec<(f64, Figures)>,
}

impl Solved {
    pub fn new(
        margins: &Margins,
        floor: Cost,
        best: Solution,
        tolerance: f64,
        progress: &Progress,
    ) -> Self {
        let Standing { excess, bound, .. } = best.standing;
        let is_proved = (excess - bound) as f64 <= tolerance * excess as f64;
        let moments = progress.history().into_iter();
        Self {
            figures: figures(floor, best.standing),
            unique: is_proved.then(|| optima::is_unique(margins, &best.order, excess)).flatten(),
            history: moments.map(|(seconds, then)| (seconds, figures(floor, then))).collect(),
            order: best.order,
        }
    }
}

/// The record of one search, for its certificate.
#[pyclass(frozen)]
pub struct ProofLog(branch_and_cut::ProofLog);

#[pymethods]
impl ProofLog {
    #[new]
    fn new(folder: PathBuf) -> Self {
        Self(branch_and_cut::ProofLog::new(&folder))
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

#[derive(FromPyObject)]
pub enum Wins<'py> {
    Whole(PyReadonlyArray2<'py, Cost>),
    Real(PyReadonlyArray2<'py, f64>),
}

/// The items by their shrunk share of wins, and how many of them are in any comparison.
#[pyfunction]
pub fn by_share_of_wins(py: Python<'_>, wins: Wins<'_>) -> PyResult<(Vec<Item>, usize)> {
    Ok(match &wins {
        Wins::Whole(wins) => {
            let (n, wins) = (wins.shape()[0], row_major(wins)?);
            py.detach(|| stagewise_kemeny::by_share_of_wins(n, wins, |count| count as f64))
        }
        Wins::Real(wins) => {
            let (n, wins) = (wins.shape()[0], row_major(wins)?);
            py.detach(|| stagewise_kemeny::by_share_of_wins(n, wins, |weight| weight))
        }
    })
}

/// What was found, and the cause of any early stop.
#[pyfunction]
#[expect(clippy::too_many_arguments, reason = "they are the fields of `Settings`, and its inputs")]
pub fn solve(
    wins: PyReadonlyArray2<'_, Cost>,
    favoured: Vec<Item>,
    ballots: PyReadonlyArray2<'_, Item>,
    method: &str,
    budget: Budget,
    tolerance: f64,
    report: Py<PyAny>,
    proof_log: Option<PyRef<'_, ProofLog>>,
) -> PyResult<(Solved, Option<EarlyStop>)> {
    let method = match method {
        "exact" => Method::Exact,
        "local" => Method::Local,
        "borda" => Method::Borda,
        "greedy" => Method::Greedy,
        "pivot" => Method::Pivot,
        other => return Err(PyValueError::new_err(format!("unknown method {other}"))),
    };
    let (ballots, proof_log) =
        (row_major(&ballots)?, proof_log.as_ref().map(|proof_log| &proof_log.0));
    let (seed, favoured) = (budget.seed, &favoured[..]);
    let settings = Settings { method, seed, tolerance, ballots, favoured, proof_log };
    let (py, n, wins) = (wins.py(), wins.shape()[0], row_major(&wins)?);
    let stop = budget.stop();
    let (progress, known_floor) = (Progress::default(), OnceLock::new());

    let poll = |py: Python<'_>| match known_floor.get().zip(progress.read()) {
        Some((&floor, standing)) => report.call1(py, figures(floor, standing)).map(drop),
        None => Ok(()),
    };
    let finished = workers::run(py, budget.threads, &stop, poll, || {
        Margins::from_wins(n, wins).map(|(margins, floor)| {
            known_floor.get_or_init(|| floor);
            let best = stagewise_kemeny::solve(&margins, &settings, &stop, &progress);
            Solved::new(&margins, floor, best, tolerance, &progress)
        })
    })?;
    Ok((finished.value.map_err(bad_input)?, finished.stopped))
}
