//! Tables as the fields of `stagewise._io.sources.cells.Cells`.

use numpy::{IntoPyArray, PyArrayMethods};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyTuple};
use stagewise_cells::{CellsError, Grid};
use stagewise_permutations::Stop;

use crate::errors::bad_input;
use crate::workers;

#[pyfunction]
pub fn split_cells<'py>(
    py: Python<'py>,
    text: &str,
    separator: u8,
    quoting: bool,
) -> PyResult<Bound<'py, PyTuple>> {
    fields(py, |stop| stagewise_cells::split(text, separator, quoting, stop))
}

#[pyfunction]
pub fn sheet_cells<'py>(
    py: Python<'py>,
    bytes: &[u8],
    name: &str,
) -> PyResult<Bound<'py, PyTuple>> {
    fields(py, |stop| stagewise_cells::read_sheet(bytes, name, stop))
}

#[pyfunction]
pub fn sheets_with_cells(py: Python<'_>, bytes: &[u8]) -> PyResult<Vec<(String, bool)>> {
    py.detach(|| stagewise_cells::sheets_with_cells(bytes)).map_err(bad_input)
}

fn fields<'py>(
    py: Python<'py>,
    read: impl FnOnce(&Stop) -> Result<Grid, CellsError> + Send,
) -> PyResult<Bound<'py, PyTuple>> {
    let grid = workers::finish(py, 1, |stop| Ok(read(stop)))?.map_err(bad_input)?;
    (
        grid.cells.into_pyarray(py).reshape([grid.lines.len(), grid.width])?,
        grid.lines.into_pyarray(py),
        PyBytes::new(py, grid.pool.as_bytes()),
        grid.bounds.into_pyarray(py),
        grid.numbers.into_pyarray(py),
    )
        .into_pyobject(py)
}
