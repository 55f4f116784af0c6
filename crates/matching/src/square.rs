//! Reduction of any matching problem to the permanents of independent square blocks.

use stagewise_permutations::Stop;

use crate::MatchingError;
use crate::scaling::Scaled;

/// The largest padded matrix.
const MAX_PADDED_SIZE: usize = 4000;

const MOST_BALANCING_ITERATIONS: usize = 200;

/// A square matrix in which every positive entry lies in some perfect matching.
#[derive(Debug, Clone)]
pub struct Block {
    /// Row by row.
    pub weights: Vec<f64>,
    /// The indices of the block's rows and columns in the padded problem.
    pub rows: Vec<usize>,
    pub columns: Vec<usize>,
    /// The logarithm of the factor taken out of every matching's weight.
    pub log_scale: f64,
}

/// Splits a problem into blocks. Its total weight is the product of their permanents, times the
/// exponentials of their `log_scale` and of the number returned.
///
/// Each row that may stay unmatched gets a private column. Identical dummy rows then make the
/// matrix square and take the columns left over, in a number of ways that is the same for every
/// matching.
pub fn blocks(scaled: &Scaled) -> Result<(Vec<Block>, f64), MatchingError> {
    let Scaled { rows, columns, .. } = *scaled;
    let n = columns + if scaled.row_skips.iter().any(|&skip| skip > 0.0) { rows } else { 0 };
    if n > MAX_PADDED_SIZE {
        return Err(MatchingError::TooLarge(n));
    }
    let weight = |row: usize, column: usize| match (row < rows, column < columns) {
        (true, true) => scaled.weights[row * columns + column],
        (true, false) if column == columns + row => scaled.row_skips[row],
        (true, false) => 0.0,
        (false, true) => scaled.column_skips[column],
        (false, false) => 1.0,
    };
    let mut own = scaled.best.clone();
    own.extend((0..n).filter(|column| !scaled.best.contains(column)));

    // An edge lies in a perfect matching if it is on an alternating cycle of the best one.
    let block = |rows: Vec<usize>| {
        let columns: Vec<usize> = rows.iter().map(|&row| own[row]).collect();
        let weights =
            rows.iter().flat_map(|&row| columns.iter().map(move |&column| weight(row, column)));
        Block { weights: weights.collect(), rows, columns, log_scale: 0.0 }
    };
    let blocks =
        strong_components(n, |a, b| weight(a, own[b]) > 0.0).into_iter().map(block).collect();
    let log_fillings: f64 = (1..=n - rows).map(|count| (count as f64).ln()).sum();
    Ok((blocks, scaled.log_scale - log_fillings))
}

/// Kosaraju's algorithm, O(n²).
fn strong_components(n: usize, has_arc: impl Fn(usize, usize) -> bool) -> Vec<Vec<usize>> {
    let (mut is_open, mut finished, mut path) = (vec![false; n], Vec::new(), Vec::new());
    for root in 0..n {
        if !std::mem::replace(&mut is_open[root], true) {
            path.push((root, 0));
        }
        while let Some((node, from)) = path.pop() {
            match (from..n).find(|&next| !is_open[next] && has_arc(node, next)) {
                Some(next) => {
                    is_open[next] = true;
                    path.extend([(node, next + 1), (next, 0)]);
                }
                None => finished.push(node),
            }
        }
    }
    let mut components = Vec::new();
    for root in finished.into_iter().rev() {
        if std::mem::take(&mut is_open[root]) {
            let (mut members, mut done) = (vec![root], 0);
            while let Some(&node) = members.get(done) {
                members.extend(
                    (0..n).filter(|&other| {
                        has_arc(other, node) && std::mem::take(&mut is_open[other])
                    }),
                );
                done += 1;
            }
            components.push(members);
        }
    }
    components
}

impl Block {
    /// The number of rows.
    pub fn n(&self) -> usize {
        self.rows.len()
    }

    /// Divides each row by a function of it.
    pub fn divide_rows(&mut self, divisor: impl Fn(&[f64]) -> f64) {
        for row in self.weights.chunks_exact_mut(self.rows.len()) {
            let divisor = divisor(row);
            row.iter_mut().for_each(|weight| *weight /= divisor);
            self.log_scale += divisor.ln();
        }
    }

    /// Divides each column by its entry of `divisors`.
    pub fn divide_columns(&mut self, divisors: &[f64]) {
        for row in self.weights.chunks_exact_mut(divisors.len()) {
            row.iter_mut().zip(divisors).for_each(|(weight, divisor)| *weight /= divisor);
        }
        self.log_scale += divisors.iter().map(|divisor| divisor.ln()).sum::<f64>();
    }

    /// Sinkhorn's scaling, until rows and columns all sum to about 1. Any scaling is valid.
    pub fn balance(&mut self, stop: &Stop) {
        for _ in 0..MOST_BALANCING_ITERATIONS {
            self.divide_rows(|row| row.iter().sum());
            let mut sums = vec![0.0; self.n()];
            for row in self.weights.chunks_exact(sums.len()) {
                sums.iter_mut().zip(row).for_each(|(sum, weight)| *sum += weight);
            }
            self.divide_columns(&sums);
            if sums.iter().all(|sum| (sum - 1.0).abs() < 1e-3) || stop.is_due() {
                break;
            }
        }
    }

    /// Puts the columns in the given order.
    pub fn reorder_columns(&mut self, order: &[usize]) {
        let rows = self.weights.chunks_exact(order.len());
        self.weights = rows.flat_map(|row| order.iter().map(|&column| row[column])).collect();
        self.columns = order.iter().map(|&column| self.columns[column]).collect();
    }
}
