//! `stagewise._core`: each function converts its arguments, calls a crate and converts back.

#![cfg(feature = "python")]

mod arrays;
mod ballots;
mod consensus;
mod errors;
mod text;
mod workers;

#[pyo3::pymodule]
mod _core {
    #[pymodule_export]
    use crate::ballots::{count_wins, first_repeat};
    #[pymodule_export]
    use crate::consensus::solve;
    #[pymodule_export]
    use crate::text::decode_text;

    #[pymodule_export]
    const MAX_MATRIX_ITEMS: usize = stagewise_search::MAX_ITEMS;
    #[pymodule_export]
    const MAX_TOTAL: i64 = stagewise_search::MAX_TOTAL;
    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
