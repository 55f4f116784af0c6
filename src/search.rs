//! An exact search that Python drives in stretches, to store it or to share it out.

use std::time::Duration;

use numpy::{PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use stagewise_kemeny::{Cost, Item, Margins, Progress, Settings, Ticket, TieBreak};
use stagewise_permutations::Stop;

use crate::arrays::row_major;
use crate::consensus::{Figures, Solved, figures};
use crate::errors::bad_input;
use crate::workers::{self, Budget, EarlyStop, Finished};

#[pyclass]
pub struct Search {
    margins: Margins,
    floor: Cost,
    tolerance: f64,
    tie_break: TieBreak,
    search: stagewise_kemeny::Search,
    progress: Progress,
}

fn pause_after(seconds: f64) -> Stop {
    Stop::after(Duration::try_from_secs_f64(seconds.max(0.0)).ok())
}

#[pymethods]
impl Search {
    /// A new search or a stored one, and why its start was hurried, if it was.
    #[staticmethod]
    fn begin(
        wins: PyReadonlyArray2<'_, Cost>,
        favoured: Vec<Item>,
        tolerance: f64,
        stored: Option<&[u8]>,
        budget: Budget,
    ) -> PyResult<(Self, Option<EarlyStop>)> {
        let (py, n, wins) = (wins.py(), wins.shape()[0], row_major(&wins)?);
        let (stop, progress) = (budget.stop(), Progress::default());
        let tie_break = TieBreak::new(&favoured);
        let begin = || {
            let (margins, floor) = Margins::from_wins(n, wins).map_err(bad_input)?;
            let search = match stored {
                Some(bytes) => {
                    stagewise_kemeny::Search::load(&margins, bytes).map_err(bad_input)?
                }
                None => stagewise_kemeny::Search::new(&margins, budget.seed, &tie_break, &stop),
            };
            PyResult::Ok(Self { margins, floor, tolerance, tie_break, search, progress })
        };
        let Finished { value, stopped } =
            workers::run(py, budget.threads, &stop, |_| Ok(()), begin)?;
        Ok((value?, stopped))
    }

    /// Works for about `seconds`, and says why it stopped sooner, if it did.
    fn run(
        &mut self,
        py: Python<'_>,
        seconds: f64,
        budget: Budget,
        report: Py<PyAny>,
    ) -> PyResult<Option<EarlyStop>> {
        let Self { floor, tolerance, ref progress, ref mut search, .. } = *self;
        let (settings, stop) = (Settings { tolerance, ..Settings::default() }, budget.stop());
        let poll = |py: Python<'_>| {
            progress.read().map_or(Ok(()), |now| report.call1(py, figures(floor, now)).map(drop))
        };
        let work = || search.run(&settings, &stop, &pause_after(seconds), progress);
        Ok(workers::run(py, budget.threads, &stop, poll, work)?.stopped)
    }

    fn is_open(&self) -> bool {
        self.search.is_open()
    }

    fn open_nodes(&self) -> usize {
        self.search.open_nodes()
    }

    fn figures(&self) -> Figures {
        figures(self.floor, self.search.solution().standing)
    }

    fn solved(&self, py: Python<'_>, budget: Budget) -> Solved {
        let Self { margins, floor, tolerance, tie_break, search, progress } = self;
        py.detach(|| {
            let mut best = search.solution();
            // A search that is already finished gives the same answer under any time limit.
            let stop = if search.is_open() { budget.stop() } else { Stop::default() };
            tie_break.settle(margins, &mut best.order, &stop);
            Solved::new(margins, *floor, best, *tolerance, progress)
        })
    }

    fn save(&self, py: Python<'_>) -> Vec<u8> {
        py.detach(|| self.search.save())
    }

    fn lend(&mut self, py: Python<'_>, borrowers: usize) -> Option<(Ticket, Vec<u8>)> {
        py.detach(|| self.search.lend(borrowers))
    }

    fn take_back(&mut self, py: Python<'_>, ticket: Ticket, bytes: Option<&[u8]>) -> PyResult<()> {
        py.detach(|| self.search.take_back(ticket, bytes)).map_err(bad_input)
    }
}

/// What is left of a loan after about `seconds`. An exception from `tick` is raised.
#[pyfunction]
pub fn work_off(
    py: Python<'_>,
    loan: &[u8],
    tolerance: f64,
    seconds: f64,
    budget: Budget,
    tick: Py<PyAny>,
) -> PyResult<Vec<u8>> {
    let stop = budget.stop();
    let work = || stagewise_kemeny::work_off(loan, tolerance, &stop, &pause_after(seconds));
    let poll = |py: Python<'_>| tick.call0(py).map(drop);
    workers::run(py, budget.threads, &stop, poll, work)?.unless_interrupted()?.map_err(bad_input)
}
