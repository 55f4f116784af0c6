//! Nesting upper bounds on the permanent, each a product over rows.
//!
//! Nesting means that the bounds of the subproblems, one per row that may take the first column and
//! weighted by that entry, add up to at most the bound of the whole matrix.

use std::f64::consts::E;

use stagewise_permutations::Stop;

use crate::square::Square;

/// One row's factor in a bound.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RowBound {
    /// A function of the row's sum, for entries of at most 1 (Huber and Law, 2008).
    HuberLaw,
    /// A weighted sum of the sorted row (Harviainen and Koivisto, 2023). It is never larger.
    Sorted,
}

/// The weights of a row's largest, second largest, ... entries in [`RowBound::Sorted`].
fn sorted_weights(n: usize) -> Vec<f64> {
    let mut g = E;
    let next = |_| {
        let step = 1.0 + 0.5 / g + 0.6 / (g * g);
        g += step;
        step / E
    };
    std::iter::once(1.0).chain((1..n).map(next)).collect()
}

impl RowBound {
    /// Scales and orders a square so that the bound is tight. The distribution stays the same.
    pub(crate) fn prepare(self, square: &mut Square, stop: &Stop) {
        square.balance(stop);
        if self == Self::Sorted {
            // Putting the most concentrated columns first is a third faster, as measured.
            let n = square.n;
            let purity = |column: usize| {
                square.weights.iter().skip(column).step_by(n).map(|w| w * w).sum::<f64>()
            };
            let mut order: Vec<(f64, usize)> =
                (0..n).map(|column| (purity(column), column)).collect();
            order.sort_by(|a, b| b.0.total_cmp(&a.0));
            square
                .reorder_columns(&order.into_iter().map(|(_, column)| column).collect::<Vec<_>>());
        }
        square.divide_rows(|row| row.iter().copied().fold(0.0, f64::max));
    }

    /// Entry `[j * n + i]` is row `i`'s factor over the columns from `j` on, for `j` up to `n`.
    pub(crate) fn factors(self, square: &Square) -> Vec<f64> {
        let n = square.n;
        let (mut factors, by_rank) = (vec![0.0; (n + 1) * n], sorted_weights(n));
        for (row, weights) in square.weights.chunks_exact(n).enumerate() {
            let (mut sum, mut sorted) = (0.0, Vec::new());
            for column in (0..=n).rev() {
                let entry = weights.get(column).copied().unwrap_or(0.0);
                factors[column * n + row] = if self == Self::HuberLaw {
                    sum += entry;
                    if sum >= 1.0 {
                        (sum + sum.ln() / 2.0 + E - 1.0) / E
                    } else {
                        (1.0 + (E - 1.0) * sum) / E
                    }
                } else {
                    sorted.insert(sorted.partition_point(|&larger| larger > entry), entry);
                    sorted.iter().zip(&by_rank).map(|(entry, weight)| entry * weight).sum()
                };
            }
        }
        factors
    }
}
