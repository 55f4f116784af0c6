//! Tied optima and rivals. Each matrix of wins is numbered by an optimal ordering.

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use stagewise_kemeny::{Cost, Item, Margins, optima};
use stagewise_permutations::Stop;

use crate::arrays::row_major;
use crate::errors::bad_input;
use crate::workers::{self, Budget, EarlyStop};

/// What was found, and the cause of any early stop.
type Answer<T> = PyResult<(T, Option<EarlyStop>)>;

fn study<T: Send>(
    wins: &PyReadonlyArray2<'_, Cost>,
    budget: &Budget,
    tick: &Py<PyAny>,
    work: impl FnOnce(&Margins, &Stop) -> T + Send,
) -> Answer<T> {
    let (py, n, wins, stop) = (wins.py(), wins.shape()[0], row_major(wins)?, budget.stop());
    let poll = |py: Python<'_>| tick.call0(py).map(drop);
    let finished = workers::run(py, budget.threads, &stop, poll, || {
        Margins::from_wins(n, wins).map(|(margins, _)| work(&margins, &stop))
    })?;
    Ok((finished.value.map_err(bad_input)?, finished.stopped))
}

/// The orderings end to end, whether they are all, and whether the list is cut short.
#[pyfunction]
pub fn list_optima<'py>(
    wins: PyReadonlyArray2<'py, Cost>,
    limit: usize,
    budget: Budget,
    tick: Py<PyAny>,
) -> Answer<(Bound<'py, PyArray1<Item>>, bool, bool)> {
    let (listing, stopped) =
        study(&wins, &budget, &tick, |margins, stop| optima::list(margins, limit, stop))?;
    let orders = listing.orders.concat().into_pyarray(wins.py());
    Ok(((orders, listing.complete, listing.stopped), stopped))
}

/// Each item's best and worst place, from 0, and whether they are proved.
#[pyfunction]
pub fn optimal_places(
    wins: PyReadonlyArray2<'_, Cost>,
    budget: Budget,
    tick: Py<PyAny>,
) -> Answer<(Vec<[usize; 2]>, bool)> {
    study(&wins, &budget, &tick, |margins, stop| {
        let places = optima::places(margins, stop);
        (places.ranges, places.complete)
    })
}

/// The cheapest ordering with another top, its extra cost, and whether it is proved.
#[pyfunction]
pub fn cheapest_rival(
    wins: PyReadonlyArray2<'_, Cost>,
    top: usize,
    ordered: bool,
    budget: Budget,
    tick: Py<PyAny>,
) -> Answer<(Vec<Item>, Cost, bool)> {
    study(&wins, &budget, &tick, |margins, stop| {
        let rival = optima::rival(margins, top, ordered, stop);
        (rival.order, rival.extra, rival.proved)
    })
}

/// Some items that start other optima, or `None` if it is not settled whether any does.
#[pyfunction]
pub fn other_winners(
    wins: PyReadonlyArray2<'_, Cost>,
    budget: Budget,
    tick: Py<PyAny>,
) -> Answer<Option<Vec<Item>>> {
    study(&wins, &budget, &tick, optima::other_winners)
}
