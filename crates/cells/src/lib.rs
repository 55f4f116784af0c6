//! Delimited text and workbooks as grids of cells.
//!
//! A grid stores each distinct text once, so what is asked of a text, such as whether it is a rank,
//! is asked once however many ballots hold it.

mod delimited;
mod grid;
mod texts;
mod workbook;

pub use delimited::split;
pub use grid::{CellsError, Grid, MAX_CELLS};
pub use workbook::{read_sheet, sheets_with_cells};
