//! The matching problem and its errors.

use stagewise_permutations::Stopped;

use crate::graph::Graph;

/// Stands for no edge, or for no node.
pub const NONE: u32 = u32::MAX;

/// A distribution over matchings, with fewer than [`NONE`] edges and nodes.
#[derive(Debug, Clone, Copy)]
pub struct Problem<'a> {
    /// The number of rows.
    pub rows: usize,
    /// The number of columns.
    pub columns: usize,
    /// One for each edge. None is NaN or `+inf`.
    pub log_weights: &'a [f64],
    /// Each edge's row and column, with no pair twice. `None` for a whole matrix, row by row.
    pub ends: Option<(&'a [u32], &'a [u32])>,
    /// Whether any node may stay single, with weight 1. Otherwise only those of the larger side may.
    pub unmatched: bool,
}

impl Problem<'_> {
    /// The row of an edge.
    pub(crate) fn row_of(&self, edge: u32) -> usize {
        self.ends
            .map_or_else(|| edge as usize / self.columns, |ends| ends.0[edge as usize] as usize)
    }

    /// The allowed edges and their log weights. If one side must be matched, it becomes the rows.
    pub(crate) fn graph(&self) -> Graph {
        let is_tall = self.rows > self.columns && !self.unmatched;
        let (rows, columns) =
            if is_tall { (self.columns, self.rows) } else { (self.rows, self.columns) };
        let skips = |count, may_skip| vec![if may_skip { 0.0 } else { f64::NEG_INFINITY }; count];
        let row_skips = skips(rows, self.unmatched);
        let column_skips = skips(columns, self.unmatched || rows < columns);
        let allowed = |(row, column): (u32, u32), (edge, &weight): (u32, &f64)| {
            let (row, column) = if is_tall { (column, row) } else { (row, column) };
            (weight > f64::NEG_INFINITY).then_some((row, column, weight, edge))
        };
        let edges = (0..).zip(self.log_weights);
        if let Some((rows, columns)) = self.ends {
            let ends = rows.iter().copied().zip(columns.iter().copied());
            let edges = ends.zip(edges).filter_map(|(ends, edge)| allowed(ends, edge));
            return Graph::new(row_skips, column_skips, edges);
        }
        let width = self.columns as u32;
        let edges = (0..self.rows as u32).flat_map(|row| {
            (0..width).filter_map(move |column| {
                let edge = row * width + column;
                allowed((row, column), (edge, &self.log_weights[edge as usize]))
            })
        });
        Graph::new(row_skips, column_skips, edges)
    }
}

/// Why there is no answer.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum MatchingError {
    /// These nodes of the smaller side violate Hall's condition: they outnumber their partners.
    #[error("rows {0:?} cannot all be matched")]
    NoMatching(Vec<usize>),
    /// The method cannot take an irreducible block with this many nodes on its two sides.
    #[error("a block of {0} by {1} is past this method's limit")]
    TooLarge(usize, usize),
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
