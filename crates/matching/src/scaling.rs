//! Scaling log weights by assignment duals, so that they can be exponentiated safely.

use stagewise_permutations::Stop;

use crate::{MatchingError, Problem};

/// The same distribution with every weight at most 1, and the best matching's weight exactly 1.
///
/// The total is then at least 1, so sums of products cannot overflow, and whatever underflows is
/// too small to matter.
#[derive(Debug, Clone)]
pub struct Scaled {
    pub rows: usize,
    pub columns: usize,
    /// Row by row.
    pub weights: Vec<f64>,
    /// The weight of leaving each row unmatched.
    pub row_skips: Vec<f64>,
    /// The weight of leaving each column free.
    pub column_skips: Vec<f64>,
    /// The logarithm of the factor taken out of every matching's weight.
    pub log_scale: f64,
    /// Each row's column in the best matching; `columns + row` if it has none.
    pub best: Vec<usize>,
}

impl Scaled {
    /// Scales by the dual of the assignment problem. O(rows² × columns).
    pub fn new(problem: &Problem, stop: &Stop) -> Result<Self, MatchingError> {
        let Problem { rows, columns, log_weights, unmatched } = *problem;
        assert!(rows <= columns && log_weights.len() == rows * columns);
        let Assignment { mut row_prices, mut column_prices, best } =
            Assignment::solve(problem, stop)?;
        for (price, private) in row_prices.iter_mut().zip(column_prices.drain(columns..)) {
            *price += private;
        }
        let mut weights = Vec::with_capacity(log_weights.len());
        for (row, (row_price, &own)) in row_prices.iter().zip(&best).enumerate() {
            let prices = log_weights[row * columns..][..columns].iter().zip(&column_prices);
            weights
                .extend(prices.map(|(weight, price)| (weight - row_price - price).min(0.0).exp()));
            // With huge log weights, rounding alone could make the best matching vanish.
            if own < columns {
                weights[row * columns + own] = 1.0;
            }
        }
        let skip = |allowed: bool, price: &f64| if allowed { (-price).min(0.0).exp() } else { 0.0 };
        let row_skips = (row_prices.iter().zip(&best))
            .map(|(price, &own)| if own < columns { skip(unmatched, price) } else { 1.0 })
            .collect();
        let column_skips =
            column_prices.iter().map(|price| skip(!problem.is_perfect(), price)).collect();
        let matched = best.iter().enumerate().filter(|&(_, &own)| own < columns);
        let log_scale = matched.map(|(row, own)| log_weights[row * columns + own]).sum();
        Ok(Self { rows, columns, weights, row_skips, column_skips, log_scale, best })
    }
}

/// A maximum-weight matching and its dual prices. A row's and a column's prices add up to at least
/// their edge's log weight, with equality on the matching.
/// Where rows may stay unmatched, each has a private column of log weight 0 after the real ones.
struct Assignment {
    row_prices: Vec<f64>,
    /// Never negative, and 0 for a free column.
    column_prices: Vec<f64>,
    best: Vec<usize>,
}

impl Assignment {
    /// Solves the assignment problem by shortest augmenting paths.
    fn solve(problem: &Problem, stop: &Stop) -> Result<Self, MatchingError> {
        const FREE: usize = usize::MAX;
        let Problem { rows, columns, log_weights, unmatched } = *problem;
        let width = columns + if unmatched { rows } else { 0 };
        let (mut row_prices, mut column_prices) = (vec![0.0; rows], vec![0.0; width]);
        let (mut best, mut owner) = (vec![FREE; rows], vec![FREE; width]);
        // For each column, the length of the shortest path to it and the row before it there.
        let mut paths = vec![(0.0, FREE); width];
        let mut unreached: Vec<usize> = Vec::with_capacity(width);
        let mut reached: Vec<usize> = Vec::with_capacity(rows);
        for start in 0..rows {
            if start % 16 == 15 {
                stop.check()?;
            }
            paths.fill((f64::INFINITY, FREE));
            unreached.clear();
            unreached.extend(0..width);
            reached.clear();
            let (mut row, mut length) = (start, 0.0);
            let mut column = loop {
                let mut nearest = (f64::INFINITY, true, FREE);
                for (index, &column) in unreached.iter().enumerate() {
                    let log_weight = match column.checked_sub(columns) {
                        None => log_weights[row * columns + column],
                        Some(private) if private == row => 0.0,
                        Some(_) => f64::NEG_INFINITY,
                    };
                    let through = length + row_prices[row] + column_prices[column] - log_weight;
                    if through < paths[column].0 {
                        paths[column] = (through, row);
                    }
                    // Ties go to a free column, which ends the search soonest.
                    let (distance, is_taken) = (paths[column].0, owner[column] != FREE);
                    if (distance, is_taken) < (nearest.0, nearest.1) {
                        nearest = (distance, is_taken, index);
                    }
                }
                if nearest.0 == f64::INFINITY {
                    let mut stuck: Vec<usize> =
                        reached.iter().map(|&column| owner[column]).collect();
                    stuck.push(start);
                    stuck.sort_unstable();
                    return Err(MatchingError::NoMatching(stuck));
                }
                let column = unreached.swap_remove(nearest.2);
                length = nearest.0;
                if owner[column] == FREE {
                    break column;
                }
                reached.push(column);
                row = owner[column];
            };
            row_prices[start] -= length;
            for &column in &reached {
                column_prices[column] += length - paths[column].0;
                row_prices[owner[column]] -= length - paths[column].0;
            }
            while column != FREE {
                owner[column] = paths[column].1;
                column = std::mem::replace(&mut best[paths[column].1], column);
            }
        }
        Ok(Self { row_prices, column_prices, best })
    }
}
