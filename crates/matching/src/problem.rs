//! The matching problem, its results and its errors.

use stagewise_permutations::Stopped;

/// The column reported for an unmatched row.
pub const UNMATCHED: i32 = -1;

/// A distribution over matchings. Transpose it first if it has more rows than columns.
#[derive(Debug, Clone, Copy)]
pub struct Problem<'a> {
    /// The number of rows, at most `columns`.
    pub rows: usize,
    /// The number of columns. Those that no row takes stay free, with weight 1.
    pub columns: usize,
    /// Row by row. None is NaN or `+inf`.
    pub log_weights: &'a [f64],
    /// Whether a row may stay unmatched too, with weight 1.
    pub unmatched: bool,
}

impl Problem<'_> {
    /// Whether every matching is a permutation.
    pub(crate) fn is_perfect(&self) -> bool {
        self.rows == self.columns && !self.unmatched
    }
}

/// The log normalising constant and its gradient in the log weights.
#[derive(Debug, Clone, PartialEq)]
pub struct Marginals {
    /// The logarithm of the total weight of the matchings.
    pub log_z: f64,
    /// Each edge's probability, row by row.
    pub edges: Vec<f64>,
}

/// Why there is no answer.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum MatchingError {
    /// These rows violate Hall's condition: they outnumber their allowed columns.
    #[error("rows {0:?} cannot all be matched")]
    NoMatching(Vec<usize>),
    /// The method cannot take an irreducible block of this size.
    #[error("a block of size {0} is past this method's limit")]
    TooLarge(usize),
    /// A sampler could not finish within its budget, or was stopped.
    #[error("{accepted} of {passes} passes were accepted")]
    Budget {
        /// The passes that gave a sample.
        accepted: u64,
        /// The passes made.
        passes: u64,
        /// The logarithm of the acceptance rate that the Bethe approximation predicts.
        predicted_log_rate: f64,
    },
    /// The work was stopped.
    #[error(transparent)]
    Stopped(#[from] Stopped),
}
