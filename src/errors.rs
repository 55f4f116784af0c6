//! The one place where the crates' errors become exceptions.

use pyo3::prelude::*;
use stagewise_matching::MatchingError;

pyo3::import_exception!(stagewise._runtime.errors, InputError);

/// For errors whose messages are written for users.
pub fn bad_input(error: impl std::error::Error) -> PyErr {
    InputError::new_err(error.to_string())
}

pyo3::create_exception!(
    stagewise._core,
    MatchingFailure,
    pyo3::exceptions::PyException,
    "A problem's index, the kind of failure and its details, for Python to word in the user's terms."
);

/// Rust knows neither which side the user calls rows nor what the problem is called.
pub fn matching_failure((problem, error): (usize, MatchingError)) -> PyErr {
    match error {
        MatchingError::NoMatching(rows) => MatchingFailure::new_err((problem, "no matching", rows)),
        MatchingError::TooLarge(rows, columns) => {
            MatchingFailure::new_err((problem, "too large", (rows, columns)))
        }
        MatchingError::Budget { accepted, passes, predicted_log_rate } => {
            MatchingFailure::new_err((problem, "budget", (accepted, passes, predicted_log_rate)))
        }
        MatchingError::Stopped(_) => MatchingFailure::new_err((problem, "time", 0)),
    }
}
