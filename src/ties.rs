//! The consensus with ties.

use numpy::{PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use stagewise_kemeny::ties::{self, Levels, Prices};
use stagewise_kemeny::{Cost, Progress};

use crate::arrays::row_major;
use crate::consensus::{Figures, ProofLog, figures};
use crate::workers::{self, Budget, EarlyStop};

/// For each pair, how much more it costs to put one item strictly first than to tie them.
#[pyclass(frozen)]
pub struct TiePrices(Prices);

#[pymethods]
impl TiePrices {
    #[new]
    fn new(apart: PyReadonlyArray2<'_, Cost>) -> PyResult<Self> {
        Ok(Self(Prices::new(apart.shape()[0], row_major(&apart)?.to_vec())))
    }

    /// Each item's tier; the cost, the bound and the nodes; and the cause of any early stop.
    fn solve(
        &self,
        floor: Cost,
        budget: Budget,
        tolerance: f64,
        report: Bound<'_, PyAny>,
        proof_log: Option<PyRef<'_, ProofLog>>,
    ) -> PyResult<(Levels, Figures, Option<EarlyStop>)> {
        let (py, report, stop, progress) =
            (report.py(), report.unbind(), budget.stop(), Progress::default());
        let proof_log = proof_log.as_ref().map(|proof_log| &proof_log.0);
        let poll = |py: Python<'_>| match progress.read() {
            Some(standing) => report.call1(py, figures(floor, standing)).map(drop),
            None => Ok(()),
        };
        let search = || ties::solve(&self.0, tolerance, proof_log, &stop, &progress);
        let finished = workers::run(py, budget.threads, &stop, poll, search)?;
        Ok((finished.value.0, figures(floor, finished.value.1), finished.stopped))
    }

    /// The cheapest way to cut an ordering into tiers.
    fn tiers_along(&self, order: Vec<usize>) -> Levels {
        ties::tiers_along(&self.0, &order)
    }

    fn has_equal_neighbour(&self, levels: Levels) -> bool {
        ties::has_equal_neighbour(&self.0, &levels)
    }

    /// The optima, whether those are all, and the cause of any early stop.
    fn all_optima(
        &self,
        best: Levels,
        limit: usize,
        budget: Budget,
        tick: Bound<'_, PyAny>,
    ) -> PyResult<(Vec<Levels>, bool, Option<EarlyStop>)> {
        let (py, tick, stop) = (tick.py(), tick.unbind(), budget.stop());
        let list = || ties::all_optima(&self.0, &best, limit, &stop);
        let finished =
            workers::run(py, budget.threads, &stop, |py| tick.call0(py).map(drop), list)?;
        Ok((finished.value.0, finished.value.1, finished.stopped))
    }
}
