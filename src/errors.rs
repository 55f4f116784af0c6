//! The one place where the crates' errors become exceptions.

use pyo3::prelude::*;

pyo3::import_exception!(stagewise._errors, InputError);

/// The crates fail only on bad input, and their messages are written for users.
pub fn bad_input(error: impl std::error::Error) -> PyErr {
    InputError::new_err(error.to_string())
}
